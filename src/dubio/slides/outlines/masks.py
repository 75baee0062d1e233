"""Outlines from a mask image, which covers the whole slide at any scale."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image
from shapely import affinity

from dubio.base.arrays import Array
from dubio.base.errors import InputError
from dubio.slides.outlines.shape import Shape
from dubio.slides.polygons import merged_cells
from dubio.slides.reading import Slide

MAX_PIXELS = 2**29
MAX_VALUES = 256

_TRACED_SIDE = 4096


def read_mask(path: Path, slide: Slide) -> Iterator[Shape]:
    """A shape for each value but 0, named by its number or, in a colour image, as #rrggbb."""
    pixels = _pixels(path)
    left, top, right, bottom = _covered(path, slide, *pixels.shape[:2])
    step = math.ceil(max(pixels.shape[:2]) / _TRACED_SIDE)
    width, height = (right - left) / pixels.shape[1] * step, (bottom - top) / pixels.shape[0] * step
    values, form = _values(pixels[step // 2 :: step, step // 2 :: step])
    distinct = np.unique(values[values != 0])
    if len(distinct) > MAX_VALUES:
        raise InputError(f"{path} has {len(distinct):,} different values, so it is no mask. Give each class one.")
    for value in distinct:
        area = merged_cells(np.argwhere(values == value)[:, ::-1], width, height)
        yield Shape(affinity.translate(area, left, top), form.format(int(value)), yields=len(distinct) == 1)


def _pixels(path: Path) -> Array:
    """The stored values: a palette's indices, not its colours."""
    if path.suffix.lower() in (".tif", ".tiff"):
        with tifffile.TiffFile(path) as tiff:
            levels = tiff.series[0].levels
            level = ([each for each in levels if max(each.shape) >= _TRACED_SIDE] or levels[:1])[-1]
            if level.size > MAX_PIXELS:
                raise InputError(f"{path} has over {MAX_PIXELS:,} pixels. Save the mask at a smaller scale.")
            return level.asarray()
    try:
        with Image.open(path) as image:
            # JPEG smears every edge into many values, so such a mask can only be black and white.
            return np.asarray(image.convert("L")) > 127 if image.format == "JPEG" else np.asarray(image)
    except Image.DecompressionBombError as error:
        raise InputError(f"{path} has too many pixels. Save the mask at a smaller scale.") from error


def _covered(path: Path, slide: Slide, height: int, width: int) -> tuple[int, int, int, int]:
    """The whole plane or its scanned part, whichever has the mask's proportions."""
    for left, top, right, bottom in ((0, 0, slide.width, slide.height), slide.bounds):
        if abs(height - width * (bottom - top) / (right - left)) <= max(2, 0.02 * height):
            return left, top, right, bottom
    raise InputError(
        f"{path} is {width} × {height} pixels and {slide.path.name} is {slide.width} × {slide.height}. "
        "A mask must cover the whole slide: check that the two belong together."
    )


def _values(pixels: Array) -> tuple[Array, str]:
    """One number a pixel, 0 outside, and the format of its name."""
    if pixels.ndim == 2:
        if (pixels != np.round(pixels)).any():
            raise ValueError("a mask's values must be whole numbers")
        return pixels, "{}"
    if pixels.shape[2] in (2, 4):
        pixels = pixels[..., :-1] * (pixels[..., -1:] > 0)
    if (pixels == pixels[..., :1]).all():
        return pixels[..., 0], "{}"
    colours = pixels.astype(np.int32) @ np.array([2**16, 2**8, 1])
    return colours if (colours == 0).any() else np.where(colours == 0xFFFFFF, 0, colours), "#{:06x}"
