"""A table of text cells that knows where each row came from."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from dubio.base.arrays import BoolArray, FloatArray, IntArray, TextArray
from dubio.base.errors import InputError, listing
from dubio.tables.names import name_key, tidy_name
from dubio.tables.writing import unguarded

PATH_COLUMNS = ("path", "recording", "slide", "outlines")

# Where these are mostly different, converting every cell is quicker than finding the distinct ones.
_SAMPLED_CELLS = 1000
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_TRUE = {"true", "yes", "1"}
_NO_NUMBER = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-"}


@dataclass(frozen=True, eq=False)
class Table:
    """Cells as text, so that a class `NA` and a patient `007` stay what they are.

    Attributes
    ----------
    cells
        Indexed by the row numbers that a spreadsheet would show. Methods take positions, from 0.
        A DataFrame's column of whole numbers stays one, since spelling it out would only cost time.
    source
        What messages call the table.
    folder
        What its paths are relative to.
    decimal_comma
        Whether the file's form shows that a comma in a number is a decimal point.
    """

    cells: pd.DataFrame
    source: str
    folder: Path
    decimal_comma: bool = False

    @classmethod
    def of(cls, frame: pd.DataFrame, source: str = "the table") -> Self:
        """A table from a DataFrame in memory, whose paths are relative to the working folder."""
        cells = pd.DataFrame({position: _as_cells(frame.iloc[:, position]) for position in range(frame.shape[1])})
        return cls(cells.reindex(range(len(frame))).set_axis(frame.columns.map(str), axis=1), source, Path())

    def __len__(self) -> int:
        return len(self.cells)

    def __contains__(self, column: str) -> bool:
        return column in self.cells.columns

    @property
    def columns(self) -> list[str]:
        """The columns' names."""
        return list(self.cells.columns)

    def take(self, rows: IntArray | BoolArray) -> Self:
        """Some of the rows."""
        return replace(self, cells=self.cells.iloc[rows])

    def error(self, position: int | np.integer, problem: str) -> InputError:
        """An error that names the table and the row."""
        return InputError(f"{self.source}, row {self.cells.index[int(position)]}: {problem}")

    def find(self, column: str) -> str:
        """The name of a column, however the user spaced or capitalised it."""
        alike = [name for name in self.columns if name.casefold().split() == column.casefold().split()]
        if not alike:
            raise InputError(f"{self.source} has no column {column!r}. It has {listing(self.columns, 20)}.")
        return column if column in self else alike[0]

    def text(self, column: str) -> TextArray:
        """A column's cells, without the spaces around them."""
        codes, values = self.coded(column)
        return values[codes]

    def coded(self, column: str) -> tuple[IntArray, TextArray]:
        """The same, as a code for each row and the distinct cells in order of appearance."""
        # Cleaning each distinct value once is what keeps a million rows fast.
        codes, values = pd.factorize(self.cells[self.find(column)].to_numpy())
        if values.dtype != object:
            return codes, np.array(list(map(str, values.tolist())), dtype=object)
        cleaned = list(map(str.strip, raw := values.tolist()))
        if "'" in "".join(cleaned):
            cleaned = list(map(unguarded, cleaned))
        if cleaned == raw:
            return codes, values
        merged, cells = pd.factorize(np.array(cleaned, dtype=object))
        return merged[codes], cells

    def names(self, column: str) -> tuple[IntArray, list[str]]:
        """A column of names, as a code for each row (-1 where empty) and the names in order of appearance.

        Spellings with one `name_key` are one name, spelled in the commonest way.
        """
        codes, values = self.coded(column)
        spellings = [tidy_name(value) for value in values]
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
        cells = self.cells[self.find(column)].to_numpy()
        if len(set(cells[:_SAMPLED_CELLS])) > _SAMPLED_CELLS // 2:
            with suppress(ValueError):
                return cells.astype(float)
        codes, values = self.coded(column)
        numbers = np.empty(len(values))
        for index, value in enumerate(values):
            try:
                numbers[index] = self._number(value)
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
        way_back = Path(os.path.relpath(self.folder.resolve(), to.resolve()))
        for name in set(PATH_COLUMNS) & set(frame.columns):
            frame[name] = [cell and (way_back / cell.replace("\\", "/")).as_posix() for cell in frame[name]]
        return frame.reindex(range(len(self)))

    def _number(self, cell: str) -> float:
        if cell.casefold() in _NO_NUMBER:
            return np.nan
        if not self.decimal_comma and _THOUSANDS.fullmatch(cell):
            raise ValueError(f"could be {cell.replace(',', '.')} or {cell.replace(',', '')}. Write one of those")
        try:
            number = float(cell.removesuffix("%").replace(",", ".").replace("−", "-"))
        except ValueError:
            raise ValueError("is not a number") from None
        return number / 100 if cell.endswith("%") else number


def _as_cells(column: "pd.Series[Any]") -> "pd.Series[Any]":
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iu":
        return column.reset_index(drop=True)
    codes, values = pd.factorize(column)
    return pd.Series(np.array([*values.astype(str), ""], dtype=object)[codes], dtype=object)
