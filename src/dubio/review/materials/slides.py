"""One slide of a map: its pixels at any zoom, its layers, and its outlines with answers painted in."""

import io
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import shapely
from PIL import Image
from shapely import Geometry

from dubio.base.arrays import FloatArray, IntArray
from dubio.base.errors import InputError
from dubio.review.materials.views import Json, image_view
from dubio.slides.outlines import read_shapes
from dubio.slides.outlines.naming import UNLABELLED
from dubio.slides.polygons import polygons_of
from dubio.slides.reading import Slide, open_slide
from dubio.slides.table import Entry

Regions = dict[str, Geometry]

_PIECE = 256
_MOST_LEVELS = 24
_LARGE_PIXELS, _SMALL_PIXELS = 1344, 360
# How many tiles show on each side of the one in question.
_LARGE_MARGIN, _SMALL_MARGIN = 1.5, 0.5


@dataclass(frozen=True, eq=False)
class SlideView:
    """The slide is opened only when something is asked of it.

    Attributes
    ----------
    folder, stem
        Where its outlines are, and what they are called.
    rows, corners, side
        Its tiles' positions among all the items, their top left corners and their side, in level-0 pixels.
    opinion
        The model's probabilities on its tiles by class, the background first.
    """

    entry: Entry
    folder: Path
    stem: str
    rows: IntArray
    corners: IntArray
    side: int
    opinion: Mapping[str, FloatArray]

    @cached_property
    def slide(self) -> Slide:
        """The file."""
        return open_slide(self.entry.path, self.entry.mpp)

    @cached_property
    def identity(self) -> str:
        """That of the file, with the size of its tiles."""
        return f"{self.slide.identity}/{self.side}"

    def corner(self, index: int) -> tuple[int, int]:
        """That of the item at a position."""
        x, y = self.corners[self.rows.searchsorted(index)].tolist()
        return x, y

    def tile(self, index: int, *, small: bool) -> Json:
        """A tile in its surroundings."""
        (x, y), margin = self.corner(index), round(self.side * (_SMALL_MARGIN if small else _LARGE_MARGIN))
        extent = self.side + 2 * margin
        side = min(extent, _SMALL_PIXELS if small else _LARGE_PIXELS)
        pixels = self.slide.read((x - margin, y - margin, x - margin + extent, y - margin + extent), side, side)
        return image_view(pixels, small=small) | {"frame": self.side / extent, "widthUm": extent * self.slide.mpp}

    def piece(self, level: int, column: int, row: int) -> bytes:
        """A JPEG square of the scanned part, which each level shrinks by half again."""
        left, top, right, bottom = self.slide.bounds
        extent = _PIECE << min(max(level, 0), _MOST_LEVELS)
        x, y = left + column * extent, top + row * extent
        if not (left <= x < right and top <= y < bottom and level >= 0 and extent <= self._whole_extent):
            raise InputError("That lies outside the slide.")
        # Cut at the slide's edge, since a far corner of a coarse level would be gigapixels of nothing.
        width, height = (-(-min(extent, length) * _PIECE // extent) for length in (right - x, bottom - y))
        pixels = self.slide.read((x, y, x + (width << level), y + (height << level)), width, height)
        Image.fromarray(pixels).save(buffer := io.BytesIO(), "JPEG", quality=88)
        return buffer.getvalue()

    def plan(self) -> Json:
        """Its size, and where its tiles lie."""
        x, y = self.corners.T.tolist()
        levels = (self._whole_extent // _PIECE).bit_length()
        sizes = {"bounds": self.slide.bounds, "mpp": self.slide.mpp, "side": self.side, "piece": _PIECE}
        return sizes | {"levels": levels, "tiles": {"id": self.rows.tolist(), "x": x, "y": y}}

    def layers(self) -> Json:
        """The heat map, as each tile's likeliest lesion and the chance of any; and the outlines, as rings."""
        names, probabilities = list(self.opinion), np.column_stack(list(self.opinion.values()))
        heat = {
            "classes": names[1:],
            "lesion": probabilities[:, 1:].argmax(axis=1).tolist(),
            "chance": (1 - probabilities[:, 0]).round(2).tolist(),
        }
        return {"heat": heat, "rough": _rings(self.regions("outlined")), "rectified": _rings(self.regions("rectified"))}

    def regions(self, kind: str) -> Regions:
        """The area of each class in one of the map's folders of outlines, if the slide has a file there."""
        path = self.folder / kind / f"{self.stem}.geojson"
        parts = defaultdict(list)
        for shape in read_shapes(path, self.slide) if path.is_file() else ():
            parts[shape.name].append(shape.geometry)
        return {name: shapely.union_all(own) for name, own in parts.items()}

    def unknown(self) -> Regions:
        """Outlines that say nothing of any of the slide."""
        return {UNLABELLED: shapely.box(*self.slide.bounds)}

    def painted(self, regions: Regions, answers: Iterable[tuple[int, Mapping[str, float]]]) -> Regions:
        """The regions with each answered tile given to its class.

        A tile's soft label is the share of it that each class covers, so a doubtful answer splits it into strips.
        """
        strips: dict[str, list[Geometry]] = defaultdict(list)
        for index, shares in answers:
            x, y = self.corner(index)
            edges = (x + self.side * np.cumsum([0, *shares.values()])).round(3)
            for name, left, right in zip(shares, edges[:-1], edges[1:], strict=True):
                strips[name].append(shapely.box(left, y, right, y + self.side))
        answered = {name: shapely.union_all(own) for name, own in strips.items()}
        covered, empty = shapely.union_all(list(answered.values())), shapely.Polygon()
        rest = {name: area.difference(covered) if answered else area for name, area in regions.items()}
        merged = {name: rest.get(name, empty) | answered.get(name, empty) for name in rest | answered}
        return {name: area for name, area in merged.items() if not area.is_empty}

    @cached_property
    def _whole_extent(self) -> int:
        """The side of the smallest piece that holds the whole slide."""
        left, top, right, bottom = self.slide.bounds
        return max(_PIECE, 1 << (max(right - left, bottom - top) - 1).bit_length())


def _rings(regions: Regions) -> list[tuple[str, list[list[float]]]]:
    return [
        (name, [shapely.get_coordinates(ring).round(1).ravel().tolist() for ring in shapely.get_rings(parts)])
        for name, area in regions.items()
        if len(parts := np.array(polygons_of(shapely.simplify(area, 0.5)), object))
    ]
