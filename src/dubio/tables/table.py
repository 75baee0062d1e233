"""A table of text cells that knows where each row came from."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from dubio.base.arrays import BoolArray, FloatArray, IntArray, TextArray
from dubio.base.errors import InputError, listing
from dubio.tables.column import Column
from dubio.tables.gaps import NO_MEASUREMENT
from dubio.tables.names import name_key, tidy_name

PATH_COLUMNS = ("path", "recording", "slide", "outlines")

_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_TRUE = {"true", "yes", "1"}


@dataclass(frozen=True, eq=False)
class Table:
    """Cells that read as text, so that a class `NA` and a patient `007` stay what they are.

    Attributes
    ----------
    cells
        Each column, by name.
    row_numbers
        Those that a spreadsheet would show. Methods take positions, from 0.
    source
        What messages call the table.
    folder
        What its paths are relative to.
    decimal_comma
        Whether the file's form shows that a comma in a number is a decimal point.
    headers
        For a column that was given a standard name, the table's own.
    scores
        The columns that hold scores or counts of classes, once that has been decided.
    notes
        Sentences on what was guessed or skipped in reading it.
    """

    cells: Mapping[str, Column]
    row_numbers: IntArray
    source: str
    folder: Path = Path()
    decimal_comma: bool = False
    headers: Mapping[str, str] = field(default_factory=dict)
    scores: Sequence[str] | None = None
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, frame: pd.DataFrame, source: str = "the table", folder: Path = Path(), first_row: int = 0) -> Self:
        """A table from a DataFrame in memory."""
        cells = named(source, [str(name) for name in frame.columns], [Column.of(each) for _, each in frame.items()])
        return cls(cells, first_row + np.arange(len(frame)), source, folder)

    @classmethod
    def under_header(cls, path: Path, header: int, names: Sequence[str], columns: Sequence[Column]) -> Self:
        """A file's table, whose header is in that row from 0. A nameless column is called by its number, if filled."""
        kept = [at for at, name in enumerate(names) if name.strip() or not columns[at].empty.all()]
        cells = named(str(path), [names[at].strip() or f"column_{at + 1}" for at in kept], [columns[at] for at in kept])
        return cls(cells, header + 2 + np.arange(len(columns[0].cells)), str(path), path.parent)

    def __len__(self) -> int:
        return len(self.row_numbers)

    def __contains__(self, column: str) -> bool:
        return column in self.cells

    @property
    def columns(self) -> list[str]:
        """The columns' names."""
        return list(self.cells)

    @property
    def content(self) -> object:
        """The names and the cells, for a fingerprint."""
        return [(name, column.cells) for name, column in self.cells.items()]

    def take(self, rows: IntArray | BoolArray) -> Self:
        """Some of the rows."""
        cells = {name: column.take(rows) for name, column in self.cells.items()}
        return replace(self, cells=cells, row_numbers=self.row_numbers[rows])

    def only(self, *columns: str) -> Self:
        """Those of the columns that it has."""
        return self.without(set(self.cells) - set(columns))

    def without(self, columns: Collection[str]) -> Self:
        """The other columns."""
        return replace(self, cells={name: column for name, column in self.cells.items() if name not in columns})

    def with_text(self, **columns: TextArray) -> Self:
        """The table with these columns added or replaced."""
        return replace(self, cells={**self.cells, **{name: Column(text) for name, text in columns.items()}})

    def renamed(self, names: Mapping[str, str]) -> Self:
        """The table with new names for some columns."""
        return replace(self, cells=named(self.source, [names.get(old, old) for old in self.cells], self.cells.values()))

    def error(self, position: int | np.integer, problem: str) -> InputError:
        """An error that names the table and the row."""
        return InputError(f"{self.source}, row {self.row_numbers[position]}: {problem}")

    def find(self, column: str) -> str:
        """The name of a column, however the user spaced or capitalised it."""
        if column in self:
            return column
        alike = [name for name in self.columns if name.casefold().split() == column.casefold().split()]
        if not alike:
            raise InputError(f"{self.source} has no column {column!r}. It has {listing(self.columns, 20)}.")
        return alike[0]

    def text(self, column: str) -> TextArray:
        """A column's cells, without the spaces around them."""
        return self.cells[self.find(column)].text

    def coded(self, column: str) -> tuple[IntArray, TextArray]:
        """The same, as a code for each row and the distinct cells in order of appearance."""
        return self.cells[self.find(column)].coded

    def names(self, column: str) -> tuple[IntArray, list[str]]:
        """A column of names, as a code for each row (-1 where empty) and the names in order of appearance.

        Spellings with one `name_key` are one name, spelled in the commonest way.
        """
        codes, values = self.coded(column)
        spellings = list(map(tidy_name, values))
        merged, _ = pd.factorize(np.array([name_key(name) or None for name in spellings], dtype=object))
        rarest_first = np.argsort(-np.bincount(codes, minlength=len(values)), kind="stable")[::-1]
        names = dict(zip(merged[rarest_first].tolist(), np.array(spellings, object)[rarest_first], strict=True))
        return merged[codes], [names[code] for code in range(merged.max(initial=-1) + 1)]

    def spelled(self, column: str) -> TextArray:
        """Each row's name among `names`, or nothing where it is empty."""
        codes, names = self.names(column)
        return np.array([*names, ""], dtype=object)[codes]

    def truths(self, column: str) -> BoolArray:
        """Where a column says true, yes or 1. Without such a column, nowhere."""
        if column not in self:
            return np.zeros(len(self), bool)
        codes, cells = self.coded(column)
        return np.array([name_key(cell) in _TRUE for cell in cells], dtype=bool)[codes]

    def numbers(self, column: str) -> FloatArray:
        """A column of numbers, with NaN where empty. Decimal commas and percentages are understood."""
        if (plain := self.cells[self.find(column)].as_floats()) is not None:
            return plain
        codes, values = self.coded(column)
        numbers = np.empty(len(values))
        for index, value in enumerate(values):
            try:
                numbers[index] = parse_number(value, decimal_comma=self.decimal_comma)
            except ValueError as error:
                raise self.error(np.argmax(codes == index), f"{column} is {value!r}, which {error}.") from None
        return numbers[codes]

    def paths(self, column: str) -> list[Path | None]:
        """A column of paths, with None where empty."""
        return [self.folder / cell.replace("\\", "/") if cell else None for cell in self.text(column)]

    def carried(self, to: Path, without: Iterable[str] = ()) -> pd.DataFrame:
        """The columns for an output table in the folder `to`, with paths that work from there."""
        dropped = set(without)
        frame = pd.DataFrame({name: self.text(name) for name in self.columns if name not in dropped})
        way_back = self.folder.resolve()
        with suppress(ValueError):  # On Windows, no relative path leads to another drive.
            way_back = Path(os.path.relpath(way_back, to.resolve()))
        for name in set(PATH_COLUMNS) & set(frame.columns):
            frame[name] = [cell and (way_back / cell.replace("\\", "/")).as_posix() for cell in frame[name]]
        return frame.reindex(range(len(self)))


def parse_number(cell: str, *, decimal_comma: bool) -> float:
    """A cell's number, or NaN. A `ValueError` ends the sentence "The cell, which ..."."""
    if cell.casefold() in NO_MEASUREMENT:
        return np.nan
    if not decimal_comma and _THOUSANDS.fullmatch(cell):
        raise ValueError(f"could be {cell.replace(',', '.')} or {cell.replace(',', '')}. Write one of those")
    try:
        number = float(cell.removesuffix("%").replace(",", ".").replace("−", "-"))
    except ValueError:
        raise ValueError("is not a number") from None
    return number / 100 if cell.endswith("%") else number


def named(source: str, names: Sequence[str], columns: Iterable[Column]) -> dict[str, Column]:
    """A table's `cells`. No two names may be the same."""
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise InputError(f"{source} has {count} columns called {name!r}. Rename or remove all but one.")
    return dict(zip(names, columns, strict=True))
