"""A slide's outlines as one region for each class, and what they say of each tile."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import shapely
from shapely import Geometry

from dubio.base.arrays import FloatArray
from dubio.base.errors import InputError
from dubio.slides.grid import Grid
from dubio.slides.outlines.formats import read_shapes
from dubio.slides.outlines.naming import EXCLUDE, IGNORE, UNLABELLED, Naming
from dubio.slides.outlines.shape import Shape
from dubio.slides.polygons import polygons_of
from dubio.tables.names import name_key

_LEAST_ON_SLIDE = 0.5
_LEAST_ON_TISSUE = 0.02


@dataclass(frozen=True, eq=False)
class Outlines:
    """Regions that do not overlap, in level-0 pixels.

    Attributes
    ----------
    regions
        The area of each class.
    background
        The class of healthy tissue.
    unlabelled
        The area of which nothing is said.
    taken
        The names of the outlines that took the slide's label.
    blank
        Whether nothing was drawn at all, not even what is ignored.
    """

    regions: Mapping[str, Geometry]
    background: str
    unlabelled: Geometry = field(default_factory=shapely.Polygon)
    taken: tuple[str, ...] = ()
    blank: bool = True

    @cached_property
    def lesions(self) -> Geometry:
        """All that is outlined as other than background."""
        return shapely.union_all([area for name, area in self.regions.items() if name != self.background])

    def shares(self, grid: Grid, classes: Sequence[str], *, outside: bool) -> FloatArray:
        """(tiles, classes) soft labels: the share of each tile that each class covers.

        If `outside`, what no outline covers is background. A tile that is mostly unlabelled gets a row of zeros.
        """
        position = {name_key(name): index for index, name in enumerate(classes)}
        shares = np.zeros((len(grid), len(classes)))
        for name, region in self.regions.items():
            shares[:, position[name_key(name)]] += _covered(region, grid)
        if outside:
            rest = 1 - shares.sum(axis=1) - _covered(self.unlabelled, grid)
            shares[:, position[name_key(self.background)]] += np.where(rest > 1e-9, rest, 0)
        total = shares.sum(axis=1, keepdims=True)
        return np.where(total >= 0.5, shares / total.clip(min=0.5), 0)

    def lesion_shares(self, grid: Grid) -> FloatArray:
        """The share of each tile that lesions cover."""
        return _covered(self.lesions, grid)

    def depths(self, grid: Grid) -> FloatArray:
        """How far each tile's centre is inside the lesions, in tiles: negative outside, NaN if they have no edge."""
        # Where an outline merely runs along the border of the scan, nobody has judged where the lesion ends.
        inner = shapely.box(*grid.slide.bounds).buffer(-2)
        rings = [shapely.boundary(part) & inner for part in polygons_of(self.lesions)]
        points, line = shapely.get_coordinates(shapely.get_parts(np.array(rings, object)), return_index=True)
        joined = line[1:] == line[:-1]
        if not joined.any():
            return np.full(len(grid), np.nan)
        edges = shapely.STRtree(shapely.linestrings(np.stack([points[:-1][joined], points[1:][joined]], axis=1)))
        _, distances = edges.query_nearest(shapely.points(grid.centres), return_distance=True, all_matches=False)
        return np.asarray(
            np.where(shapely.contains_xy(self.lesions, *grid.centres.T), distances, -distances) / grid.side
        )


def read_outlines(path: Path, grid: Grid, naming: Naming, label: str = "") -> Outlines:
    """The outlines in a file, checked against the slide and its tissue. Unnamed ones take the slide's `label`."""
    named = [(shape, naming.meaning(shape, label, path)) for shape in read_shapes(path, grid.slide)]
    areas = _flattened([(shape, meaning) for shape, meaning in named if meaning != IGNORE])
    unlabelled = areas.pop(UNLABELLED, shapely.Polygon())
    if areas:
        _check_placed(shapely.union_all(list(areas.values())), grid, path)
    foreign = {shape.name for shape, meaning in named if meaning == label and name_key(shape.name) != name_key(label)}
    return Outlines(
        areas, naming.background, unlabelled, tuple(sorted(foreign - {"", *naming.rename})), blank=not named
    )


def _flattened(named: list[tuple[Shape, str]]) -> dict[str, Geometry]:
    """Each meaning's area. Of two outlines the smaller wins, and an exclusion spares only islands inside it."""
    pieces = [(part, meaning, shape.layer) for shape, meaning in named for part in polygons_of(shape.geometry)]
    pieces.sort(key=lambda piece: -piece[0].area)
    tree = shapely.STRtree([piece[0] for piece in pieces])
    kept: dict[str, list[Geometry]] = defaultdict(list)
    for index, (area, meaning, layer) in enumerate(pieces):
        if meaning == EXCLUDE:
            continue
        above = []
        for other in tree.query(area):
            other_area, other_meaning, other_layer = pieces[other]
            if other_meaning == EXCLUDE:
                wins = other_layer == layer and not other_area.contains(area)
            else:
                wins = other > index and other_meaning != meaning
            above += [other_area] * bool(wins)
        kept[meaning] += polygons_of(area - shapely.union_all(above))
    return {meaning: shapely.union_all(parts) for meaning, parts in kept.items() if parts}


def _check_placed(drawn: Geometry, grid: Grid, path: Path) -> None:
    slide = grid.slide
    on_slide = (drawn & shapely.box(*slide.bounds)).area
    advice = "Check that the two files belong together, and that the outlines are in pixels at full resolution."
    if on_slide < _LEAST_ON_SLIDE * drawn.area:
        left, top, right, bottom = drawn.bounds
        raise InputError(
            f"The outlines in {path} miss the slide: they span x {left:,.0f} to {right:,.0f} and y {top:,.0f} to "
            f"{bottom:,.0f}, and {slide.path.name} is {slide.width:,} × {slide.height:,} pixels. {advice}"
        )
    if _covered(drawn, grid).sum() * grid.side**2 < _LEAST_ON_TISSUE * on_slide:
        raise InputError(f"The outlines in {path} miss the tissue of {slide.path.name}: they lie on glass. {advice}")


def _covered(region: Geometry, grid: Grid) -> FloatArray:
    """The share of each tile's scanned part that lies in a region."""
    bounds = grid.slide.bounds
    low, high = np.maximum(grid.corners, bounds[:2]), np.minimum(grid.corners + grid.side, bounds[2:])
    boxes = shapely.box(*low.T, *high.T)
    tree = shapely.STRtree(boxes)
    areas = np.zeros(len(grid))
    for part in polygons_of(region):
        within = tree.query(part, "contains")
        crossed = np.setdiff1d(tree.query(part, "intersects"), within)
        areas[within] += shapely.area(boxes[within])
        areas[crossed] += shapely.area(shapely.intersection(boxes[crossed], part))
    return np.asarray(areas / shapely.area(boxes))
