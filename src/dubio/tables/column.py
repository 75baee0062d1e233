"""One column's cells, which read as text whether they are held as strings or as numbers."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from dubio.base.arrays import Array, BoolArray, FloatArray, IntArray, TextArray
from dubio.tables.writing import unguarded


@dataclass(frozen=True, eq=False)
class Column:
    """Cells as strings, or as numbers with NaN where empty."""

    cells: Array

    @classmethod
    def from_codes(cls, codes: IntArray, values: Sequence[str] | TextArray) -> Self:
        """The `values` at these positions, of which -1 is an empty cell."""
        return cls(np.array([*values, ""], dtype=object)[codes])

    @classmethod
    def of(cls, series: "pd.Series[Any]") -> Self:
        """A DataFrame's column. Its missing values are empty cells."""
        if isinstance(series.dtype, np.dtype) and series.dtype.kind in "iuf":
            return cls(series.to_numpy(copy=True))
        codes, values = pd.factorize(series)
        return cls.from_codes(codes, list(map(str, values) if values.dtype == object else values.astype(str)))

    @property
    def is_text(self) -> bool:
        """Whether the cells are held as strings."""
        return bool(self.cells.dtype == object)

    @property
    def text(self) -> TextArray:
        """Each cell, without the spaces around it."""
        codes, values = self.coded
        return values[codes]

    @cached_property
    def empty(self) -> BoolArray:
        """Which cells hold nothing, or only spaces."""
        if not self.is_text:
            return np.asarray(np.isnan(self.cells))
        codes, values = self.coded
        return np.asarray(values == "")[codes]

    @cached_property
    def coded(self) -> tuple[IntArray, TextArray]:
        """A code for each cell, and the distinct cells in order of appearance, without the spaces around them."""
        codes, values = pd.factorize(self.cells, use_na_sentinel=False)
        if not self.is_text:
            return codes, np.where(np.isnan(values), "", values.astype(str)).astype(object)
        cleaned = np.array([unguarded(cell.strip()) for cell in values], dtype=object)
        merged, distinct = (np.arange(len(values)), values) if (cleaned == values).all() else pd.factorize(cleaned)
        return merged[codes], distinct

    def as_floats(self) -> FloatArray | None:
        """The cells, if each is a plain number."""
        with suppress(ValueError):
            return self.cells.astype(float)
        return None

    def take(self, rows: IntArray | BoolArray) -> Self:
        """Some of the cells."""
        return type(self)(self.cells[rows])


def first_rows(codes: IntArray) -> IntArray:
    """Where each code first occurs, for codes that are numbered in order of appearance.

    Examples
    --------
    >>> first_rows(np.array([0, 0, 1, 0, 2]))
    array([0, 2, 4])
    """
    highest = np.maximum.accumulate(codes)
    return np.flatnonzero(np.concatenate([highest[:1] >= 0, highest[1:] > highest[:-1]]))
