"""Open slides, kept at hand: a shuffled batch holds tiles of many, and opening one takes far longer than a tile."""

from collections import OrderedDict
from pathlib import Path
from threading import Lock

import numpy as np
import openslide
from PIL import Image

from dubio.inputs.pixels import decode

_MOST_OPEN = 256
_MOST_DECODED_PIXELS = 2**27
_SHARED_CACHE_BYTES = 2**26


class Handles:
    """The slides that were used last, within bounds on their number and on their memory."""

    def __init__(self) -> None:
        self._open: OrderedDict[tuple[Path, str], openslide.AbstractSlide] = OrderedDict()
        self._blocks = openslide.OpenSlideCache(_SHARED_CACHE_BYTES)
        self._lock = Lock()

    def get(self, path: Path, key: str) -> openslide.AbstractSlide:
        """The open slide. `key` stands for its content, so that a file which has changed is opened again."""
        with self._lock:
            if (path, key) not in self._open:
                self._open[path, key] = self._opened(path)
                while len(self._open) > _MOST_OPEN or self._decoded_pixels() > _MOST_DECODED_PIXELS:
                    self._open.popitem(last=False)
            self._open.move_to_end((path, key))
            return self._open[path, key]

    def forget(self, path: Path, key: str) -> None:
        """Drop a handle. After one error, OpenSlide's fails every call."""
        with self._lock:
            self._open.pop((path, key), None)

    def _decoded_pixels(self) -> int:
        """Those of the plain images, but for the newest, which must stay however large it is."""
        sizes = [each.dimensions for each in list(self._open.values())[:-1] if isinstance(each, openslide.ImageSlide)]
        return sum(width * height for width, height in sizes)

    def _opened(self, path: Path) -> openslide.AbstractSlide:
        if openslide.OpenSlide.detect_format(path):
            slide = openslide.OpenSlide(path)
            slide.set_cache(self._blocks)
            return slide
        # A TIFF's outlines and masks go by its stored pixels, as they do when OpenSlide reads a tiled one.
        pixels = decode(path, upright=path.suffix.lower() not in (".tif", ".tiff"))
        if pixels.dtype != np.uint8:
            # Cameras of 12 or 14 bits write 16-bit files. In brightfield, the brightest pixel is white.
            pixels = (pixels * np.float32(255 / max(pixels.max(), 1))).round().clip(0, 255).astype(np.uint8)
        return openslide.ImageSlide(Image.fromarray(pixels.squeeze(2) if pixels.shape[2] == 1 else pixels))
