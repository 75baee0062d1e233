"""The slide table."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from dubio.base.cache import fingerprint
from dubio.base.errors import InputError
from dubio.labels import Columns, Labels, read_labels
from dubio.slides.reading import slide_key
from dubio.slides.tiling import check_mpp
from dubio.tables import Table, read_table
from dubio.tables.reading import TABLE_SUFFIXES, TableSource

SlideSource = TableSource | Sequence[str | os.PathLike[str]]

_KNOWN = ("slide", "outlines", "patient", "mpp", "split", "label", "label_weight")


@dataclass(frozen=True)
class Entry:
    """One row of a slide table.

    Attributes
    ----------
    row
        Its position, from 0.
    name
        The slide as it was given.
    stem
        A name for its output files, which no other row has.
    label
        The slide's grade, or empty.
    """

    row: int
    name: str
    stem: str
    path: Path
    outlines: Path | None
    mpp: float | None
    label: str


@dataclass(frozen=True, eq=False)
class SlideTable:
    """A slide table, read. `labels` has an item for each slide, which is its own patient unless one is named."""

    entries: tuple[Entry, ...]
    labels: Labels
    table: Table

    @property
    def files(self) -> list[Path]:
        """The table, slides and outlines that exist."""
        paths = [Path(self.table.source), *(path for entry in self.entries for path in (entry.path, entry.outlines))]
        return [path for path in paths if path and _if_there(path)]

    @property
    def fingerprint(self) -> str:
        """A digest of the table and of all that it names."""
        contents = [
            (entry.mpp, entry.path.is_file() and slide_key(entry.path), _if_there(entry.outlines))
            for entry in self.entries
        ]
        return fingerprint(self.table.content, self.labels.classes, contents)


def read_slide_table(source: SlideSource, columns: Columns | None = None, mpp: float | None = None) -> SlideTable:
    """A table with a `slide` column, or slide files. `mpp` is for the rows that give none."""
    columns = columns or Columns()
    table = _open(source, columns)
    names, paths = table.text(table.find("slide")), _slide_paths(table)
    outlines = table.paths("outlines") if "outlines" in table else [None] * len(table)
    mpps = _resolutions(table, mpp)

    graded = table.only("label", "patient", "split", "label_weight").with_text(item=names)
    labels = read_labels(graded, Columns(order=columns.order), required=False, repeats="never").labels
    grades = np.array([*labels.classes, ""], dtype=object)[labels.given] if labels.classes else [""] * len(table)
    rows = zip(range(len(table)), names, _stems(paths), paths, outlines, mpps, grades, strict=True)
    patients = labels.items if labels.patients is None else labels.patients
    weights = np.where(labels.labelled, labels.weights, np.nan_to_num(_numbers(table, "label_weight"), nan=1))
    return SlideTable(tuple(Entry(*row) for row in rows), replace(labels, patients=patients, weights=weights), table)


def _open(source: SlideSource, columns: Columns) -> Table:
    if isinstance(source, pd.DataFrame):
        return read_table(source, _KNOWN, columns.renamed)
    paths = [source] if isinstance(source, str | os.PathLike) else list(source)
    tables = [path for path in paths if Path(path).suffix.lower() in TABLE_SUFFIXES]
    if not paths or (tables and len(paths) > 1):
        raise InputError("Give either one slide table, or slide files.")
    if tables:
        return read_table(tables[0], _KNOWN, columns.renamed, sheet=columns.sheet)
    return Table.of(pd.DataFrame({"slide": [os.fspath(path) for path in paths]}), "the list of slides")


def _slide_paths(table: Table) -> list[Path]:
    first_rows: dict[Path, int] = {}
    paths = []
    for row, path in enumerate(table.paths("slide")):
        if path is None:
            raise table.error(row, "slide is empty.")
        if (first := first_rows.setdefault(path.resolve(), row)) != row:
            raise table.error(row, f"{path.name} is in row {table.row_numbers[first]} too. Keep one of them.")
        paths.append(path)
    return paths


def _if_there(path: Path | None) -> Path | None:
    return path if path and path.is_file() else None


def _numbers(table: Table, column: str) -> list[float]:
    return list(table.numbers(column).tolist()) if column in table else [np.nan] * len(table)


def _resolutions(table: Table, default: float | None) -> list[float | None]:
    if default is not None:
        check_mpp(default)
    mpps = _numbers(table, "mpp")
    for row in np.flatnonzero(~np.isnan(mpps)):
        try:
            check_mpp(mpps[row])
        except InputError as error:
            raise table.error(row, str(error)) from None
    return [default if np.isnan(mpp) else mpp for mpp in mpps]


def _stems(paths: list[Path]) -> list[str]:
    """The files' stems, numbered where they would collide, on a file system that ignores case too."""
    taken: set[str] = set()
    stems = []
    for path in paths:
        stem = base = re.sub(r"^\.+", "", path.stem) or "slide"
        number = 1
        while stem.casefold() in taken:
            number += 1
            stem = f"{base}-{number}"
        taken.add(stem.casefold())
        stems.append(stem)
    return stems
