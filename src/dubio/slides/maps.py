"""A slide's predicted tiles, as regions, areas and a grade."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import shapely
from shapely import Geometry

from dubio.base.arrays import BoolArray, FloatArray, IntArray
from dubio.results.decision import Decision
from dubio.slides.grid import Grid
from dubio.slides.outlines import Outlines
from dubio.slides.polygons import merged_cells, polygons_of
from dubio.tables.names import name_key

LEAST_LESION_SHARE = 0.01

_LEAST_REGION_TILES = 3


@dataclass(frozen=True, eq=False)
class SlideMap:
    """(tiles, classes) probabilities on a grid. The first class is the background."""

    grid: Grid
    classes: tuple[str, ...]
    probabilities: FloatArray
    decision: Decision = field(default_factory=Decision)

    @cached_property
    def lesion(self) -> FloatArray:
        """Each tile's probability of any class but the background."""
        return np.asarray(1 - self.probabilities[:, 0])

    @cached_property
    def predicted(self) -> IntArray:
        """Each tile's class: the most probable, unless the run has an operating point."""
        return self.decision.choose(self.probabilities)

    @cached_property
    def regions(self) -> dict[str, Geometry]:
        """Where each class but the background is predicted."""
        found = {name: self._merged(self.predicted == index) for index, name in enumerate(self.classes) if index}
        return {name: region for name, region in found.items() if not region.is_empty}

    @property
    def areas_mm2(self) -> FloatArray:
        """The area of each class."""
        return np.bincount(self.predicted, minlength=len(self.classes)) * self.grid.tile_mm2

    def grade(self, least_share: float = LEAST_LESION_SHARE) -> str:
        """The lesion class with the largest area, or the background if lesions are under a share of the tissue.

        Specks of one or two tiles do not count: every large slide has some.
        """
        parts = polygons_of(self._merged(self.kept))
        least_area = (min(_LEAST_REGION_TILES, len(self.grid)) - 0.5) * self.grid.side**2
        solid = shapely.MultiPolygon([part for part in parts if part.area > least_area])
        counted = self.predicted[shapely.intersects_xy(solid, *self.grid.centres.T)]
        if not len(counted) or len(counted) < least_share * len(self.grid):
            return self.classes[0]
        return self.classes[np.bincount(counted).argmax()]

    @property
    def kept(self) -> BoolArray:
        """The tiles that are predicted to be a lesion, of whichever class."""
        return self.predicted > 0

    def rectified(self, outlines: Outlines) -> dict[str, Geometry]:
        """The outlines less the glass and what is predicted healthy. They keep their classes, and never grow."""
        lesions = self._merged(self.kept)
        kept = {
            name: shapely.MultiPolygon(polygons_of(region & lesions))
            for name, region in outlines.regions.items()
            if name_key(name) != name_key(self.classes[0])
        }
        return {name: region for name, region in kept.items() if not region.is_empty}

    def _merged(self, chosen: BoolArray) -> Geometry:
        return merged_cells(self.grid.cells[chosen], self.grid.side, self.grid.side)
