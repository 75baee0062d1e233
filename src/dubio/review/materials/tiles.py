"""The tiles of the slides that `dubio slide map` mapped."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd

from dubio.base.arrays import IntArray
from dubio.base.errors import InputError
from dubio.labels import Labels, one_hot
from dubio.report.wording import counted
from dubio.results import Workspace
from dubio.review.docket import Docket, given_names, likeliest, offering
from dubio.review.materials.material import Material, Showing, cells_of, file_names, opinion_in
from dubio.review.materials.slides import Regions, SlideView
from dubio.review.materials.verdicts import Verdicts
from dubio.review.materials.views import Json
from dubio.slides.outlines.naming import UNLABELLED
from dubio.slides.pictures import HEALTHY_COLOUR, slide_colours
from dubio.slides.table import read_slide_table
from dubio.slides.writing import write_regions
from dubio.tables import read_table
from dubio.tables.names import name_key

_MAP_COLUMNS = r"grade|(tissue|area_.*|outlined|rectified)_mm2|in_sample|name|stem|outlines"
_SURE = 2 / 3


class SlideTiles(Material):
    """`tiles.csv`. A tile's given label is the class that the rough outlines give most of it."""

    noun = "tile"

    def __init__(self, path: Path, showing: Showing) -> None:
        self.table = table = read_table(path, ["slide", "x", "y", "size", "predicted", "outlined"])
        self._cohort = cohort = read_slide_table(path.with_name("slides.csv"))
        opinion, names = opinion_in(table), table.text("slide")
        self._background = next(iter(opinion))
        self._slide_of = slide_of = pd.Index(cohort.table.text("name")).get_indexer(pd.Index(names))
        for row in np.flatnonzero(slide_of < 0)[:1]:
            raise table.error(row, f"{names[row]} is not in slides.csv. Run dubio slide map again.")
        corners = np.column_stack([table.numbers("x"), table.numbers("y")]).astype(int)
        sides, stems = table.numbers("size"), cohort.table.text("stem")
        tiles = [np.flatnonzero(slide_of == entry.row) for entry in cohort.entries]
        self.slides = [
            SlideView(
                entry,
                path.parent,
                Path(stem).name,
                rows,
                corners[rows],
                int(sides[rows].max(initial=1)),
                {name: column[rows] for name, column in opinion.items()},
            )
            for entry, stem, rows in zip(cohort.entries, stems, tiles, strict=True)
        ]

        labels = offering(self._outlined(list(opinion), corners), showing.classes)
        probabilities = np.column_stack([opinion.get(name, np.zeros(len(table))) for name in labels.classes])
        doubt = (1 - (probabilities * labels.distributions).sum(axis=1)).clip(0, 1)
        sureness, stated, predicted = probabilities.max(axis=1), given_names(labels), table.text("predicted")
        self.docket = Docket(
            labels,
            stated=stated,
            suggested=predicted,
            fitting=likeliest(labels),
            usefulness=np.where(labels.labelled, doubt, 1 - sureness),
            doubt=doubt,
            opinion=opinion,
            flags={"against the outline": labels.labelled & (predicted != stated), "model unsure": sureness < _SURE},
            groups={"Slide": file_names(names)},
        )

    @property
    def colours(self) -> dict[str, str]:
        """As on the maps, whatever the order of the keys."""
        classes = self.docket.labels.classes
        colours = slide_colours(list(dict.fromkeys([*self.docket.opinion, *classes])))
        return {name: colours[name] for name in classes}

    @property
    def content(self) -> object:
        """With the slide table and the outlines."""
        outlines = sorted(self.table.folder.glob("*/*.geojson"))
        return super().content, Path(self._cohort.table.source), outlines

    def name(self, index: int) -> str:
        """The slide's file name and the tile's corner."""
        view = self._view_of(index)
        return "{} at {:,} · {:,}".format(view.entry.path.name, *view.corner(index))

    def slide_of(self, index: int) -> int:
        """The number of a tile's slide."""
        return int(self._slide_of[index])

    def identity(self, index: int) -> str:
        """The slide's, since the corner is in the tile's name."""
        return self._view_of(index).identity

    def facts(self, index: int, *, blind: bool) -> dict[str, str]:
        """What is known of the tile's slide."""
        cells = {} if blind else cells_of(self._cohort.table, self.slide_of(index))
        told = {"Patient": "patient", "Slide's label": "label", "Slide by the model": "grade"}
        facts = {name: cells[column] for name, column in told.items() if column in cells}
        return facts | ({"In sample": "the model trained on this slide"} if cells.get("in_sample") == "true" else {})

    def view(self, index: int, *, small: bool) -> Json:
        """The tile in its surroundings."""
        return self._view_of(index).tile(index, small=small)

    def export(self, work: Workspace, verdicts: Verdicts) -> list[str]:
        """Two slide tables with the answers painted in: over the outlines as drawn, and over the model's."""
        usable = [
            view
            for view in self.slides
            if view.entry.outlines or self._is_healthy(view) or verdicts.applied[view.rows].any()
        ]
        if not usable:
            return ["No slide has outlines or answers, so there is no slide table."]
        table = self._cohort.table.take(np.array([view.entry.row for view in usable])).carried(work.folder)
        table = table.loc[:, ~table.columns.str.fullmatch(_MAP_COLUMNS)]
        for name, folder, rectified in (("slides.csv", "outlines", False), ("rectified.csv", "rectified", True)):
            rows = [self._write_outlines(work, folder, view, verdicts, rectified=rectified) for view in usable]
            work.write_table(name, table.assign(**{column: [row[column] for row in rows] for column in rows[0]}))
        sentences = [
            f"Train with: dubio slide train {shlex.quote(str(work.folder / 'slides.csv'))} "
            f"--background {shlex.quote(self._background)}",
            "slides.csv has the answers painted over the outlines as drawn, and rectified.csv over the model's.",
        ]
        if left_out := len(self.slides) - len(usable):
            sentences.append(f"Left out, having neither outlines nor answers: {counted(left_out, 'slide')}.")
        return sentences

    def _outlined(self, classes: list[str], corners: IntArray) -> Labels:
        table, slides = self.table, self._cohort.labels
        given, found = table.names("outlined") if "outlined" in table else (np.full(len(table), -1), [])
        classes = list(dict.fromkeys([*classes, *found]))
        given = np.array([*map(classes.index, found), -1])[given]
        items = [f"{name}:{x},{y}" for name, (x, y) in zip(table.text("slide"), corners.tolist(), strict=True)]
        return Labels(
            np.array(items, dtype=object),
            tuple(classes),
            one_hot(given, len(classes)),
            np.ones(len(table)),
            patients=slides.patients[self._slide_of] if "patient" in table and slides.patients is not None else None,
            split=None if slides.split is None else slides.split[self._slide_of],
        )

    def _write_outlines(
        self, work: Workspace, folder: str, view: SlideView, verdicts: Verdicts, *, rectified: bool
    ) -> dict[str, str]:
        """Write a slide's outlines, and return its cells of the slide table."""
        answers = [(index, verdicts.shares(index)) for index in view.rows[verdicts.applied[view.rows]].tolist()]
        regions = view.painted(self._base(view, rectified=rectified), answers)
        label, path = view.entry.label, f"{folder}/{view.stem}.geojson"
        if not regions:
            return {"outlines": "", "label": label}
        colours = dict.fromkeys(regions, HEALTHY_COLOUR) | self.colours
        write_regions(work.staged / path, regions, view.slide, colours)
        # Training would give a slide's label to outlines of a class that it does not know.
        agrees = {name_key(name) for name in regions} <= {name_key(label), name_key(self._background), UNLABELLED}
        return {"outlines": path, "label": label if agrees else ""}

    def _base(self, view: SlideView, *, rectified: bool) -> Regions:
        """What is said of the tiles that nobody answered. The model has no say on a test slide."""
        rectified = rectified and not self.docket.tested[view.rows].any()
        if not view.entry.outlines:
            return {} if self._is_healthy(view) else view.regions("regions") if rectified else view.unknown()
        if not (self.table.folder / "outlined" / f"{view.stem}.geojson").is_file():
            raise InputError(f"{self.table.folder} lacks outlined/{view.stem}.geojson. Run dubio slide map again.")
        drawn = view.regions("outlined")
        lesions = view.regions("rectified") if rectified else {}
        if not lesions:
            return drawn
        return lesions | {name: drawn[name] for name in (self._background, UNLABELLED) if name in drawn}

    def _is_healthy(self, view: SlideView) -> bool:
        return name_key(view.entry.label) == name_key(self._background)

    def _view_of(self, index: int) -> SlideView:
        return self.slides[self.slide_of(index)]
