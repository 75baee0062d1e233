"""Images, decoded batch by batch so that they need not fit in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from dubio.base.arrays import Array, FloatArray, IntArray
from dubio.base.cache import cached_rows
from dubio.base.progress import track
from dubio.base.threads import in_threads
from dubio.inputs.copies import group_copies, make_thumbnail
from dubio.inputs.files import FileSamples, read_each
from dubio.inputs.pixels import decode
from dubio.inputs.samples import Preview
from dubio.tables import Table

USUAL_SIDE = 224
_WORTH_CACHING = 500  # Fewer images are searched for copies in about a second.


@dataclass(frozen=True)
class ImagePreprocessing:
    """How an image becomes a square of 8-bit RGB.

    Attributes
    ----------
    side
        Each image is scaled to this many pixels each way. Nothing is cropped.
    window
        The values that become black and white in images of more than 8 bits. It is one for the whole data set,
        so that brightness keeps its meaning. None stands for the range of the image's own type.
    """

    side: int
    window: tuple[float, float] | None = None
    kind: str = field(default="images", kw_only=True)


class Images(FileSamples):
    """Image files, loaded as (n, side, side, 3) bytes. `thumbnails` spare `copies` decoding them again."""

    preprocessing: ImagePreprocessing

    def __init__(
        self, paths: Sequence[Path], preprocessing: ImagePreprocessing, thumbnails: Sequence[Array] = ()
    ) -> None:
        super().__init__(paths)
        self.preprocessing = preprocessing
        self._thumbnails = thumbnails

    @cached_property
    def copies(self) -> IntArray:
        """A code from 0 that identical files and near copies share."""
        # In the order of their digests, so that the order of the table's rows changes nothing.
        _, distinct, file_of = np.unique(self.identities, return_index=True, return_inverse=True)

        def search() -> FloatArray:
            thumbnails = self._thumbnails or list(
                track(in_threads(_thumbnail, self.paths), "Reading images", len(self))
            )
            return group_copies([thumbnails[row] for row in distinct]).astype(np.float32)

        if len(distinct) < _WORTH_CACHING:
            groups = search()
        else:
            (groups,) = cached_rows(("copies", self.keys(distinct)), ["all"], lambda row: [(row, search()[None])])
        self._thumbnails = ()
        return np.unique(groups, return_inverse=True)[1][file_of]

    def load(self, indices: IntArray, draws: FloatArray | None = None) -> Array:
        """The images as squares."""
        return np.stack(list(in_threads(self._square, [self.paths[index] for index in indices])))

    def preview(self, index: int) -> Preview:
        """The image at its own size."""
        return Preview("image", np.asarray(self._picture(self.paths[index]).convert("RGB")))

    def _square(self, path: Path) -> Array:
        side = self.preprocessing.side
        return np.asarray(self._picture(path).resize((side, side), Image.Resampling.BICUBIC).convert("RGB"))

    def _picture(self, path: Path) -> Image.Image:
        pixels = decode(path)
        if pixels.dtype != np.uint8:
            black, white = self.preprocessing.window or (0, _full_scale(pixels))
            pixels = ((pixels.astype(np.float32) - black) * (255 / (white - black))).round().clip(0, 255)
        return Image.fromarray(pixels.astype(np.uint8).squeeze(2) if pixels.shape[2] == 1 else pixels.astype(np.uint8))


def read_images(
    paths: Sequence[Path], table: Table, side: int | None = None, like: ImagePreprocessing | None = None
) -> Images:
    """Check that every file decodes, and settle the preprocessing unless `like` gives it."""
    if like is not None:
        read_each(lambda path: decode(path).shape, paths, table, "images")
        return Images(paths, like)
    own_sides, own_ranges, thumbnails = zip(*read_each(_survey, paths, table, "images"), strict=True)
    side = side or min(round(np.median(own_sides)), USUAL_SIDE)
    ranges = np.array([values for values in own_ranges if values is not None])
    if not len(ranges):
        return Images(paths, ImagePreprocessing(side), thumbnails)
    black, white = float(ranges.min()), float(ranges.max())
    if len(ranges) < len(paths) and black >= 0:
        # Beside 8-bit images, stretching would make the deep ones look different: use their bit depth.
        black, white = 0.0, next((2.0**bits - 1 for bits in (1, 8, 10, 12, 14, 16) if white < 2**bits), white)
    return Images(paths, ImagePreprocessing(side, (black, white if white > black else black + 1)), thumbnails)


def _survey(path: Path) -> tuple[float, tuple[float, float] | None, Array]:
    """The side of a square of the same area; for a deep image, its range without stray pixels; and a thumbnail."""
    pixels = decode(path)
    side = (pixels.shape[0] * pixels.shape[1]) ** 0.5
    if pixels.dtype == np.uint8:
        return side, None, make_thumbnail(pixels)
    low, high = np.percentile(pixels, [0.01, 99.99], method="nearest")
    return side, (float(low), float(high)), make_thumbnail(pixels)


def _thumbnail(path: Path) -> Array:
    return make_thumbnail(decode(path))


def _full_scale(pixels: Array) -> float:
    return 1 if pixels.dtype.kind == "f" else np.iinfo(pixels.dtype).max
