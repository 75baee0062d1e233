"""The slides to train on, and the labelled tiles that are drawn from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from dubio.base.arrays import TextArray
from dubio.base.errors import InputError, listing
from dubio.base.progress import say, track
from dubio.base.seeds import generator
from dubio.labels import Labels, hold_out, one_hot
from dubio.slides import Tiles, Tiling
from dubio.slides.cohort import Problems, check_resolutions, grid_of
from dubio.slides.labelling import Annotated, annotate, classes_of, naming_for, tile_labels
from dubio.slides.reading import DamagedSlideError
from dubio.slides.sampling import balanced_sample
from dubio.slides.scoring import given_grade
from dubio.slides.table import SlideTable
from dubio.slides.tiles import Part
from dubio.workflows.common import TEST_SHARE
from dubio.workflows.slides.options import SlideTraining


@dataclass(frozen=True, eq=False)
class Cohort:
    """The slides of a table that can be read, with their outlines. The first class is the background."""

    table: SlideTable
    options: SlideTraining
    tiling: Tiling
    slides: Sequence[Annotated]
    classes: tuple[str, ...]

    @classmethod
    def read(
        cls, table: SlideTable, options: SlideTraining, order: Sequence[str], problems: Problems, jobs: int
    ) -> Self:
        """Find each slide's tissue and read its outlines."""
        outlining, split = options.outlining, table.labels.split
        naming = naming_for(table, outlining.background, outlining.rename)
        check_resolutions(table.entries)
        training = [entry for entry in table.entries if split is None or split[entry.row] == "train"]
        tiling = options.cutting.tiling(training or table.entries)
        grids = problems.each(partial(grid_of, tiling=tiling), table.entries, "Finding tissue", jobs)
        slides = annotate(table, grids, naming, partly=outlining.partly)
        return cls(table, options, tiling, slides, classes_of(slides, outlining.background, order))

    @property
    def notes(self) -> list[str]:
        """What the user should know of how the outlines were understood."""
        names = sorted({name for slide in self.slides for name in slide.outlines.taken})
        return [f"Outlines called {listing(names, 5)} took their slide's label; --rename changes that."] * bool(names)

    def without(self, damage: DamagedSlideError, problems: Problems) -> Self:
        """The cohort less a slide that turned out to be damaged."""
        damaged = next(slide for slide in self.slides if slide.entry.path == damage.path)
        if len(self.slides) == 1:
            raise damage
        problems.reasons[damaged.entry.name] = str(damage)
        say(f"Skipped: {damage}")
        return replace(self, slides=[slide for slide in self.slides if slide is not damaged])

    def sampled(self, seed: int) -> tuple[Tiles, Labels]:
        """A bounded number of labelled tiles from each slide, with a split by patient.

        A training slide's are shared among its classes. Those to score on are drawn evenly, to be typical.
        """
        split = self._split(seed)
        parts, chosen = [], []
        for slide in track(self.slides, "Labelling tiles"):
            shares, trains = slide.shares(self.classes), split[slide.entry.row] == "train"
            strata = np.where(shares.any(axis=1), shares.argmax(axis=1) * trains, -1)
            rows = balanced_sample(strata, self.options.tiles_per_slide, generator(seed, "tiles", slide.entry.name))
            stain_seed = seed if trains and self.options.restain else None
            parts.append(Part(slide.grid, rows, slide.depths(rows), stain_seed))
            chosen.append((slide, rows, shares[rows]))
        if not any(len(part.rows) for part in parts):
            raise InputError("No tile is even half covered by an outline. Use a smaller --tile.")
        table = replace(self.table, labels=replace(self.table.labels, split=split))
        return Tiles(parts, self.tiling), tile_labels(table, chosen, self.classes)

    def frame(self, tiles: Tiles, labels: Labels, folder: Path) -> pd.DataFrame:
        """The sampled tiles' places, soft labels and split, and their slides' columns, for an output folder."""
        rows = np.array([slide.entry.row for slide in self.slides])[tiles.slide_of]
        x, y = np.concatenate([part.grid.corners[part.rows] for part in tiles.parts]).T
        sizes = np.array([part.grid.side for part in tiles.parts])[tiles.slide_of]
        shares = {f"p_{name}": labels.distributions[:, index] for index, name in enumerate(labels.classes)}
        names = self.table.table.text("slide")[rows]
        frame = pd.DataFrame({"slide": names, "x": x, "y": y, "size": sizes, **shares, "split": labels.split})
        others = self.table.table.carried(folder, without=[*frame.columns, "label", "outlines"])
        return frame.join(others.iloc[rows].reset_index(drop=True))

    def _split(self, seed: int) -> TextArray:
        """The table's own, or one that has each grade on both sides."""
        labels = self.table.labels
        if labels.split is None:
            grades = np.full(len(labels), -1)
            for slide in self.slides:
                grades[slide.entry.row] = self.classes.index(given_grade(slide, self.classes))
            graded = replace(labels, classes=self.classes, distributions=one_hot(grades, len(self.classes)))
            labels = hold_out(graded, "test", TEST_SHARE, seed)
        assert labels.split is not None
        return labels.split
