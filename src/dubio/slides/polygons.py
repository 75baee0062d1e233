"""Polygons from the cells of a raster."""

import numpy as np
import shapely
from shapely import Geometry

from dubio.base.arrays import IntArray


def merged_cells(cells: IntArray, width: float, height: float) -> Geometry:
    """The union of (n, 2) columns and rows in reading order, each a rectangle of that size.

    Examples
    --------
    >>> merged_cells(np.array([[0, 0], [1, 0], [1, 1]]), 10, 10).area
    300.0
    """
    if not len(cells):
        return shapely.Polygon()
    breaks = np.flatnonzero((np.diff(cells, axis=0) != (1, 0)).any(axis=1))
    starts, ends = cells[np.r_[0, breaks + 1]], cells[np.r_[breaks, -1]] + 1
    runs = shapely.box(*(starts * (width, height)).T, *(ends * (width, height)).T)
    return shapely.simplify(shapely.union_all(runs), 0)


def polygons_of(geometry: Geometry) -> list[Geometry]:
    """A geometry's polygons, without the points and lines that an overlay may leave."""
    parts = shapely.get_parts(shapely.get_parts(geometry))
    return [part for part in parts if part.geom_type == "Polygon" and not part.is_empty]
