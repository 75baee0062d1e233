"""Decoding an image file of any depth and colour model."""

from pathlib import Path

import imagecodecs
import numpy as np
import tifffile
from PIL import Image, ImageOps

from dubio.base.arrays import Array
from dubio.base.errors import InputError

MAX_PIXELS = 80_000_000

_TIFF_MODELS = (tifffile.PHOTOMETRIC.MINISBLACK, tifffile.PHOTOMETRIC.RGB)
_PNG_16_BIT = (b"\x89PNG", b"\x10")


def decode(path: Path) -> Array:
    """(height, width, 1 or 3) values at the file's own depth, upright, with any transparency laid on white."""
    try:
        with path.open("rb") as file:
            head = file.read(25)
        pixels = _decode_tiff(path) if head[:2] in (b"II", b"MM") else _decode_plain(path, head)
    except InputError:
        raise
    except Exception as error:  # Each codec has errors of its own for a damaged file.
        raise InputError(f"{path} cannot be read as an image: {error}") from error
    pixels = pixels.reshape(*pixels.shape[:2], -1)
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        raise InputError(f"{path} has NaN or infinite pixels.")
    return _on_white(pixels) if pixels.shape[2] in (2, 4) else pixels


def _decode_tiff(path: Path) -> Array:
    with tifffile.TiffFile(path) as file:
        series = file.series[0]
        page = series.keyframe
        _check_size(path, page.imagewidth, page.imagelength)
        planes = series.size // (page.imagewidth * page.imagelength)
        if page.dtype == bool or page.photometric not in _TIFF_MODELS:
            return _decode_plain(path, b"")
        has_alpha = planes in (2, 4) and set(page.extrasamples) & {1, 2}
        if not (planes == 1 or has_alpha or (planes == 3 and set(series.axes) <= set("YXSC"))):
            raise InputError(f"{path} has {planes} planes or channels. Save one grey or RGB image to a file.")
        return np.moveaxis(series.asarray(), (series.axes.index("Y"), series.axes.index("X")), (0, 1))


def _decode_plain(path: Path, head: bytes) -> Array:
    with Image.open(path) as image:
        _check_size(path, *image.size)
        # Pillow would cut 16-bit colour to its top byte, which leaves little of a 12-bit camera's picture.
        if (head[:4], head[24:]) == _PNG_16_BIT:
            return np.asarray(imagecodecs.png_decode(path.read_bytes()))
        upright = ImageOps.exif_transpose(image)
    if upright.mode in ("L", "I", "F", "I;16") and not upright.has_transparency_data:
        return np.asarray(upright)
    return np.asarray(upright.convert("RGBA" if upright.has_transparency_data else "RGB"))


def _check_size(path: Path, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(
            f"{path} is {width:,} × {height:,} pixels, and the limit for one sample is {MAX_PIXELS:,}. "
            "Save larger ones as tiled TIFF, and use dubio slide."
        )


def _on_white(pixels: Array) -> Array:
    colour, alpha = pixels[..., :-1], pixels[..., -1:]
    white = np.iinfo(pixels.dtype).max if pixels.dtype.kind in "iu" else 1
    opacity = alpha.astype(np.float32) / white
    mixed = colour * opacity + white * (1 - opacity)
    return np.asarray(mixed if pixels.dtype.kind == "f" else mixed.round(), dtype=pixels.dtype)
