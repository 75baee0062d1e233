"""Mapping one slide."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass

import numpy as np

from dubio.base.arrays import Array
from dubio.base.files import read_json, write_json
from dubio.results import Workspace
from dubio.slides.cohort import grid_of, outlines_of
from dubio.slides.maps import SlideMap
from dubio.slides.outlines import Naming, Outlines
from dubio.slides.outlines.naming import UNLABELLED
from dubio.slides.pictures import Canvas, side_by_side, slide_colours
from dubio.slides.sections import Mapped
from dubio.slides.table import Entry, SlideTable
from dubio.slides.writing import write_regions
from dubio.tables.names import name_key
from dubio.training.cards import own_card
from dubio.workflows.slides.model import SlideModel
from dubio.workflows.slides.tile_tables import write_tile_table


@dataclass(frozen=True, eq=False)
class Mapper:
    """Writes one slide's files. It goes whole to each worker process."""

    model: SlideModel
    table: SlideTable
    naming: Naming
    least_share: float
    work: Workspace

    def map_once(self, entry: Entry) -> Mapped:
        """Map a slide, unless a run that was killed had finished it."""
        record = self.work.scratch / f"{entry.stem}.json"
        if not record.exists():
            with own_card(self.model.device):
                write_json(record, asdict(self._map(entry)))
        return Mapped(**read_json(record))

    def _map(self, entry: Entry) -> Mapped:
        grid = grid_of(entry, self.model.tiling)
        outlines = outlines_of(entry, grid, self.naming)
        (slide_map, alphas), in_sample = self.model.map(grid, outlines), self.model.trained_on(grid.slide)
        overview = Canvas.of(grid)
        heat = overview.heat(slide_map)
        heat.save(self.work.staged / "heatmaps" / f"{entry.stem}.png")
        regions = self.work.staged / "regions" / f"{entry.stem}.geojson"
        write_regions(regions, slide_map.regions, grid.slide, slide_colours(slide_map.classes))

        panels, outlined_mm2, rectified_mm2 = [overview, heat], None, None
        if outlines:
            shares = outlines.lesion_shares(grid)
            areas = shares * grid.tile_mm2
            doubts = overview.doubts(np.nan_to_num(alphas) * shares)
            panels = self._rectify(entry, slide_map, outlines, [overview, doubts, heat], in_sample)
            outlined_mm2, rectified_mm2 = float(areas.sum()), float(areas[slide_map.kept].sum())

        columns = _predicted_columns(slide_map)
        if "outlines" in self.table.table:
            outlined = self._outlined(entry, slide_map, outlines)
            columns = {**columns, "outlined": outlined, "alpha": alphas, "in_sample": np.full(len(grid), in_sample)}
        write_tile_table(self.work, self.table, entry, grid, columns)
        pictures = [f"{entry.stem}.{number}.jpg" for number in range(len(panels))]
        for panel, name in zip(panels, pictures, strict=True):
            panel.save(self.work.scratch / name)
        grade, areas_mm2 = slide_map.grade(self.least_share), slide_map.areas_mm2.tolist()
        return Mapped(entry.name, grid.slide.mpp, grade, areas_mm2, outlined_mm2, rectified_mm2, in_sample, pictures)

    def _rectify(
        self, entry: Entry, slide_map: SlideMap, outlines: Outlines, panels: list[Canvas], in_sample: bool
    ) -> list[Canvas]:
        """Write the outlines as given and as rectified, and draw them on the overview, α and the prediction."""
        staged, slide, rectified = self.work.staged, slide_map.grid.slide, slide_map.rectified(outlines)
        colours = slide_colours([*_all_classes(slide_map, outlines), UNLABELLED])
        given = {**outlines.regions, UNLABELLED: outlines.unlabelled}
        write_regions(staged / "outlined" / f"{entry.stem}.geojson", given, slide, colours)
        write_regions(staged / rectified_file(entry), rectified, slide, colours, in_sample=in_sample)
        drawn = [panel.outlined(each, colours) for panel, each in zip(panels, [given, given, rectified], strict=True)]
        titles = ["Outlines as given", "Doubt (alpha)", "Prediction, rectified" + " (in-sample)" * in_sample]
        side_by_side(staged / "comparisons" / f"{entry.stem}.jpg", dict(zip(titles, drawn, strict=True)))
        return drawn

    def _outlined(self, entry: Entry, slide_map: SlideMap, outlines: Outlines | None) -> Array:
        """The class that the outlines give most of each tile, or nothing where they are silent."""
        healthy = name_key(entry.label) == name_key(self.naming.background)
        outlines = outlines or Outlines({}, self.naming.background)
        classes = _all_classes(slide_map, outlines)
        outside = healthy or not (outlines.blank or self.model.outlining().partly)
        shares = outlines.shares(slide_map.grid, classes, outside=outside)
        return np.where(shares.any(axis=1), np.array(classes, dtype=object)[shares.argmax(axis=1)], "")


def rectified_file(entry: Entry) -> str:
    """Where in the output a slide's rectified outlines are."""
    return f"rectified/{entry.stem}.geojson"


def _all_classes(slide_map: SlideMap, outlines: Outlines) -> list[str]:
    return list(dict.fromkeys([*slide_map.classes, *outlines.regions]))


def _predicted_columns(slide_map: SlideMap) -> Mapping[str, Array]:
    scores = {f"p_{name}": slide_map.probabilities[:, index] for index, name in enumerate(slide_map.classes)}
    return {"predicted": np.array(slide_map.classes, dtype=object)[slide_map.predicted], **scores}
