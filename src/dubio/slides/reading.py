"""Slides of every format, read in pieces of bounded size."""

import math
import os
from dataclasses import dataclass
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import openslide
from PIL import Image

from dubio.base.arrays import Array
from dubio.base.cache import fingerprint
from dubio.base.errors import InputError
from dubio.base.files import require_file
from dubio.slides.handles import Handles

Box = tuple[int, int, int, int]
"""Left, top, right and bottom, in level-0 pixels."""

_HANDLES = Handles()
_WHITE = (255, 255, 255)
_PIECE_PIXELS = 2048
_MOST_COARSENING = 1.5
_IDENTITY_BYTES = 2**20
# Image editors stamp 72 to 1200 dots an inch on any file. Only a finer figure can be a microscope's.
_COARSEST_RECORDED_MPP = 20.0
_MOST_STRETCH = 0.05
_UM_PER_INCH = 25_400


class UnknownResolutionError(InputError):
    """Neither a slide's file nor the user says how large its pixels are."""


class DamagedSlideError(InputError):
    """A slide opens, but a part of it cannot be decoded. Its `path` says which."""

    path: Path


@dataclass(frozen=True)
class Slide:
    """A slide's file and what is known of it. It holds no open handle, so it can go to another process.

    Attributes
    ----------
    width, height
        In pixels of level 0, the finest.
    mpp
        The µm that such a pixel spans.
    bounds
        The scanned part of the plane. QuPath counts coordinates from its top left corner.
    key
        A fingerprint of the content.
    """

    path: Path
    width: int
    height: int
    mpp: float
    bounds: Box
    key: str

    @property
    def identity(self) -> str:
        """A digest of the file's size, start and end, by which a copy of it is known on any machine."""
        size = self.path.stat().st_size
        with self.path.open("rb") as file:
            start = file.read(_IDENTITY_BYTES)
            file.seek(max(0, size - _IDENTITY_BYTES))
            return fingerprint(size, np.frombuffer(start + file.read(), np.uint8))

    def read(self, box: Box, width: int, height: int) -> Array:
        """A region as (height, width, 3) bytes. What was not scanned is white."""
        source = _HANDLES.get(self.path, self.key)
        left, top, right, bottom = box
        scale_x, scale_y = (right - left) / width, (bottom - top) / height
        # A level's stated factor is seldom whole: 4.0003 must still serve a request for 4.
        level = source.get_best_level_for_downsample(min(scale_x, scale_y) * 1.01)
        step = max(1, int(_PIECE_PIXELS * source.level_downsamples[level] / max(scale_x, scale_y)))
        pixels = np.empty((height, width, 3), np.uint8)
        for (y0, y1), (x0, x1) in product(_spans(height, step), _spans(width, step)):
            corner = (left + round(x0 * scale_x), top + round(y0 * scale_y))
            extent = ((x1 - x0) * scale_x, (y1 - y0) * scale_y)
            pixels[y0:y1, x0:x1] = self._piece(source, level, corner, extent, (x1 - x0, y1 - y0))
        return pixels

    def overview(self, longest_side: int) -> Array:
        """The scanned part, shrunk if need be: further, if that spares decoding a much finer level."""
        width, height = self.bounds[2] - self.bounds[0], self.bounds[3] - self.bounds[1]
        factor, stored = max(width, height) / longest_side, _HANDLES.get(self.path, self.key).level_downsamples
        factor = max(1, factor, *(each for each in stored if each <= factor * _MOST_COARSENING))
        return self.read(self.bounds, max(1, round(width / factor)), max(1, round(height / factor)))

    def _piece(
        self,
        source: openslide.AbstractSlide,
        level: int,
        corner: tuple[int, int],
        extent: tuple[float, float],
        size: tuple[int, int],
    ) -> Array:
        width, height = (max(1, round(length / source.level_downsamples[level])) for length in extent)
        try:
            region = source.read_region(corner, level, (width, height))
        except openslide.OpenSlideError as error:
            _HANDLES.forget(self.path, self.key)
            damage = DamagedSlideError(f"{self.path} is damaged near x = {corner[0]}, y = {corner[1]}: {error}.")
            damage.path = self.path
            raise damage from error
        piece = Image.new("RGB", region.size, _WHITE)
        piece.paste(region, mask=region)
        return np.asarray(piece.resize(size, Image.Resampling.BILINEAR, reducing_gap=2))


def open_slide(path: Path, mpp: float | None = None) -> Slide:
    """A slide that OpenSlide opens, or a plain image. `mpp` wins over the resolution that the file records."""
    require_file(path, "a slide")
    try:
        key = slide_key(path)
        source = _HANDLES.get(path, key)
    except (OSError, openslide.OpenSlideError) as error:
        raise InputError(f"{path} cannot be read as a slide: {error}.") from error
    mpp = mpp or _recorded_mpp(path, source)
    if mpp is None:
        raise UnknownResolutionError(
            f"{path} does not record its resolution. Add an mpp column, or give --slide-mpp (0.25 is usual at 40x)."
        )
    width, height = source.dimensions
    whole = {"x": 0, "y": 0, "width": width, "height": height}
    x, y, across, down = (int(source.properties.get(f"openslide.bounds-{name}", whole[name])) for name in whole)
    return Slide(path, width, height, mpp, (x, y, x + across, y + down), key)


def slide_key(path: Path) -> str:
    """A fingerprint of a slide's content, or nothing if the file may not be read."""
    return fingerprint(path, _companions(path)) if os.access(path, os.R_OK) else ""


def _companions(path: Path) -> list[tuple[str, int, int]]:
    """The name, size and change time of the other files over which some formats spread a slide."""
    folder = {"mirax": path.with_suffix(""), "dicom": path.parent}.get(openslide.OpenSlide.detect_format(path) or "")
    files = sorted(file for file in folder.iterdir() if file.suffix.lower() in {".dat", ".dcm"}) if folder else []
    return [(file.name, file.stat().st_size, file.stat().st_ctime_ns) for file in files]


def _recorded_mpp(path: Path, source: openslide.AbstractSlide) -> float | None:
    try:
        if isinstance(source, openslide.OpenSlide):
            mpp = float(source.properties.get(openslide.PROPERTY_NAME_MPP_X, math.nan))
            down = float(source.properties.get(openslide.PROPERTY_NAME_MPP_Y, mpp))
        else:
            with Image.open(path) as image:
                mpp, down = (_UM_PER_INCH / float(dots) for dots in image.info["dpi"])
    except (OSError, KeyError, ValueError, ZeroDivisionError, Image.DecompressionBombError):
        return None
    if not 0 < mpp <= _COARSEST_RECORDED_MPP:
        return None
    if not math.isclose(mpp, down, rel_tol=_MOST_STRETCH):
        raise InputError(
            f"{path} records pixels of {mpp:.3g} × {down:.3g} µm, and dubio needs square ones. Resample it or, if the "
            "record is wrong, add an mpp column."
        )
    return mpp


def _spans(length: int, step: int) -> list[tuple[int, int]]:
    return list(pairwise([*range(0, length, step), length]))
