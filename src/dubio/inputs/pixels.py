"""Decoding an image file of any depth and colour model."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from PIL import Image
from PIL.ExifTags import Base as Tag
from tifffile import EXTRASAMPLE, PHOTOMETRIC, TiffFile

from dubio.base.arrays import Array
from dubio.base.errors import InputError

MAX_PIXELS = 80_000_000

_TAGS = (Tag.Orientation, Tag.PhotometricInterpretation, Tag.BitsPerSample, Tag.ExtraSamples)
_FLIPPED_AXES = {2: (1,), 3: (0, 1), 4: (0,), 6: (1,), 7: (0, 1), 8: (0,)}  # By orientation; 5 to 8 transpose first.


def decode(path: Path, *, upright: bool = True) -> Array:
    """(height, width, 1 or 3) values at the file's own depth, upright, with any transparency laid on white."""
    try:
        with path.open("rb") as file:
            pixels, tags = _read_tiff(path) if file.read(2) in (b"II", b"MM") else _read(path)
    except InputError:
        raise
    except Exception as error:  # Each codec has errors of its own for a damaged file.
        raise InputError(f"{path} cannot be read as an image: {error}") from error
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        raise InputError(f"{path} has NaN or infinite pixels.")
    pixels = _as_shown(pixels.reshape(*pixels.shape[:2], -1), tags)
    turn = tags[Tag.Orientation] if upright else 1
    return np.flip(pixels.swapaxes(0, 1) if turn in range(5, 9) else pixels, _FLIPPED_AXES.get(turn, ()))


def _read(path: Path) -> tuple[Array, Mapping[int, Any]]:
    """Grey, RGB or CMYK samples with any alpha, and the tags that have yet to be applied."""
    with path.open("rb") as file, Image.open(file) as image:
        _check_size(path, *image.size)
        # Pillow would cut 16-bit colour to its top byte, which leaves little of a 12-bit camera's picture.
        if image.format == "PNG" and ";16" in str(image.tile[0].args):
            pixels = imagecodecs.png_decode(content := path.read_bytes())
            # To look for Exif data after the pixels, Pillow would decode those again.
            exif = image.getexif() if b"eXIf" in content else Image.Image.getexif(image)
        else:
            clear = image.has_transparency_data
            as_stored = image.mode in ("L", "I", "F", "I;16", "RGB") and not clear
            pixels = np.asarray(image if as_stored else image.convert("RGBA" if clear else "RGB"))
            exif = image.getexif()
        return pixels, {Tag.Orientation: exif.get(Tag.Orientation)}


def _read_tiff(path: Path) -> tuple[Array, Mapping[int, Any]]:
    """As `_read`, for the depths, layouts and codecs that Pillow lacks."""
    with TiffFile(path) as file:
        series, page = file.series[0], file.series[0].keyframe
        _check_size(path, page.imagewidth, page.imagelength)
        planes = series.size // (page.imagewidth * page.imagelength)
        inks = page.photometric == PHOTOMETRIC.SEPARATED and page.dtype != np.uint8
        for_pillow = (page.photometric > PHOTOMETRIC.RGB and not inks) or page.bitspersample in (1, 2, 4)
        if for_pillow and planes == page.samplesperpixel:
            return _read(path)
        colours = planes - (page.extrasamples in ((EXTRASAMPLE.ASSOCALPHA,), (EXTRASAMPLE.UNASSALPHA,)))
        is_stack = planes > 1 and not set(series.axes) <= set("YXSC")
        if for_pillow or is_stack or not (planes == 4 if inks else colours in (1, 3)):
            raise InputError(f"{path} has {planes} planes or channels. Save one grey or RGB image to a file.")
        pixels = np.moveaxis(series.asarray(), (series.axes.index("Y"), series.axes.index("X")), (0, 1))
        return pixels, {tag: page.tags.valueof(int(tag)) for tag in _TAGS}


def _check_size(path: Path, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(
            f"{path} is {width:,} × {height:,} pixels, and the limit for one sample is {MAX_PIXELS:,}. "
            "Save larger ones as tiled TIFF, and use dubio slide."
        )


def _as_shown(pixels: Array, tags: Mapping[int, Any]) -> Array:
    """The colours with black at the bottom of their range, laid on white."""
    model = tags.get(Tag.PhotometricInterpretation)
    if pixels.shape[2] in (1, 3) and model != PHOTOMETRIC.MINISWHITE:
        return pixels
    colours = 4 if model == PHOTOMETRIC.SEPARATED else 1 if pixels.shape[2] < 3 else 3
    colour, alpha = pixels[..., :colours], pixels[..., colours:]
    kind, bits = pixels.dtype.kind, np.ravel(tags.get(Tag.BitsPerSample) or 8 * pixels.itemsize)[0].item()
    white = 1 if kind == "f" else 2 ** (bits - (kind == "i")) - 1
    premultiplied = tags.get(Tag.ExtraSamples) == (EXTRASAMPLE.ASSOCALPHA,)
    if model in (PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.SEPARATED):
        colour = ~colour if kind == "i" else (alpha if premultiplied else white) - colour
    if model == PHOTOMETRIC.SEPARATED:
        colour = (colour[..., :3] * (colour[..., 3:] / white)).astype(pixels.dtype)
    if not alpha.size:
        return colour
    opacity = alpha.astype(np.float32) / white
    mixed = (colour if premultiplied else colour * opacity) + white * (1 - opacity)
    return np.asarray(mixed if kind == "f" else mixed.round().clip(max=white), dtype=pixels.dtype)
