"""Soft labels for a cohort's tiles, from its outlines and its slides' labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from dubio.base.arrays import FloatArray, IntArray
from dubio.base.errors import InputError, listing
from dubio.labels import Labels, class_order
from dubio.slides.cohort import outlines_of
from dubio.slides.grid import Grid
from dubio.slides.outlines import Naming, Outlines
from dubio.slides.outlines.naming import ACTIONS
from dubio.slides.table import Entry, SlideTable
from dubio.tables.names import name_key


@dataclass(frozen=True, eq=False)
class Annotated:
    """A slide with all that is said of it.

    Attributes
    ----------
    outside
        Whether the tissue that no outline covers is background. If not, it is unlabelled.
    """

    entry: Entry
    grid: Grid
    outlines: Outlines
    outside: bool

    def shares(self, classes: Sequence[str]) -> FloatArray:
        """Every tile's soft label."""
        return self.outlines.shares(self.grid, classes, outside=self.outside)

    def depths(self, rows: IntArray) -> FloatArray | None:
        """Some tiles' depth inside the outlines, if there is healthy tissue on their other side."""
        return self.outlines.depths(self.grid.take(rows)) if self.outside and len(rows) else None


def annotate(
    table: SlideTable, grids: Mapping[Entry, Grid], naming: Naming, *, partly: bool, scoring: bool = False
) -> list[Annotated]:
    """Read each slide's outlines. If the slides are only `partly` annotated, tissue outside them is unlabelled.

    A slide that is only for `scoring`, as in the test split, may have a grade and no outlines.
    """
    annotated, split = [], table.labels.split
    for entry, grid in grids.items():
        try:
            outlines = outlines_of(entry, grid, naming) or Outlines({}, naming.background)
        except InputError as error:
            raise table.table.error(entry.row, str(error)) from error
        healthy = name_key(entry.label) == name_key(naming.background)
        # Where all that was drawn is ignored, someone has still looked at the slide and found nothing else.
        silent = not outlines.regions and not healthy and (outlines.blank or bool(entry.label))
        only_scored = scoring or (split is not None and split[entry.row] != "train")
        if silent and not (only_scored and entry.label):
            raise table.table.error(
                entry.row,
                f"{entry.outlines or entry.name} has no outlines{'' if outlines.blank else ' that count'}. Add them, "
                f"remove the row or, if the slide is healthy, set its label to {naming.background!r}. "
                "--background names the healthy class.",
            )
        annotated.append(Annotated(entry, grid, outlines, outside=healthy or not (partly or silent)))
    return annotated


def classes_of(slides: Sequence[Annotated], background: str, order: Sequence[str] = ()) -> tuple[str, ...]:
    """The background, then the outlined classes: in `order` if one is given, and else sorted."""
    found = {name_key(name): name for slide in reversed(slides) for name in slide.outlines.regions}
    found.pop(name_key(background), None)
    if not order:
        return background, *class_order(found.values())
    if unknown := [name for key, name in found.items() if key not in map(name_key, order)]:
        raise InputError(f"--order lacks {listing(unknown)}, which the outlines name. Add that, or use --rename.")
    return background, *(name for name in order if name_key(name) != name_key(background))


def naming_for(table: SlideTable, background: str, rename: Mapping[str, str], classes: Sequence[str] = ()) -> Naming:
    """The naming in which the table's labels, and any other `classes`, are known to be classes."""
    known = [*table.labels.classes, *classes]
    if reserved := [name for name in [background, *known] if name_key(name) in (*ACTIONS, "")]:
        raise InputError(f"A class cannot be called {reserved[0]!r}. Choose another name.")
    return Naming(background, known, rename)


def tile_labels(
    table: SlideTable, chosen: Sequence[tuple[Annotated, IntArray, FloatArray]], classes: Sequence[str]
) -> Labels:
    """Labels for each slide's chosen rows and their shares. A tile has its slide's patient, split and weight."""
    slides = table.labels
    of_slide = np.concatenate([np.full(len(rows), slide.entry.row) for slide, rows, _ in chosen])
    items = [f"{slide.entry.name}:{x},{y}" for slide, rows, _ in chosen for x, y in slide.grid.corners[rows].tolist()]
    return Labels(
        items=np.array(items, dtype=object),
        classes=tuple(classes),
        distributions=np.concatenate([shares for _, _, shares in chosen]),
        weights=slides.weights[of_slide],
        patients=None if slides.patients is None else slides.patients[of_slide],
        split=None if slides.split is None else slides.split[of_slide],
        ordered=slides.ordered,
    )
