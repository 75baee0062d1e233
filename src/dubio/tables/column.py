"""One column's cells, which read as text in whatever form they are held."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from dubio.base.arrays import Array, BoolArray, FloatArray, IntArray, TextArray
from dubio.tables.writing import unguarded

WORD_BYTES = 8

_SAMPLED_CELLS = 1000
# No cell holds a zero byte, and no UTF-8 a byte of 255.
_END_OF_CELL = bytes.maketrans(b"\xff", b"\0")


@dataclass(frozen=True, eq=False)
class Column:
    """Cells as strings, as UTF-8 with at least one zero after it in whole words, or as numbers with NaN where empty.

    A string for each of a million cells costs more than parsing the file, so only distinct cells become strings.
    """

    cells: Array
    _coded: tuple[IntArray, TextArray] | None = None

    @classmethod
    def from_codes(cls, codes: IntArray, values: Sequence[str] | TextArray) -> Self:
        """The clean `values` at these positions, of which -1 is an empty cell."""
        merged, distinct = pd.factorize(np.array([*values, ""], dtype=object))
        codes, order = _factorised(merged[codes])
        return cls(distinct[order][codes], (codes, distinct[order]))

    @classmethod
    def of(cls, series: "pd.Series[Any]") -> Self:
        """A DataFrame's column. Its missing values are empty cells."""
        if isinstance(series.dtype, np.dtype) and series.dtype.kind in "iuf":
            return cls(series.to_numpy(copy=True))
        codes, values = pd.factorize(series)
        spelled = map(str, values) if values.dtype == object else values.astype(str)
        return cls(np.array([*spelled, ""], dtype=object)[codes])

    @property
    def numeric(self) -> bool:
        """Whether the cells are held as numbers."""
        return self.cells.dtype.kind in "iuf"

    @property
    def text(self) -> TextArray:
        """Each cell, without the spaces around it."""
        codes, values = self.coded
        return values[codes]

    @cached_property
    def empty(self) -> BoolArray:
        """Which cells hold nothing, or only spaces."""
        if self.numeric:
            return np.asarray(np.isnan(self.cells))
        codes, values = self.coded
        return np.zeros(len(codes), bool) if all(values) else np.asarray(values == "")[codes]

    @cached_property
    def coded(self) -> tuple[IntArray, TextArray]:
        """A code for each cell, and the distinct cells in order of appearance, without the spaces around them."""
        if self._coded:
            return self._coded
        if self.numeric:
            codes, numbers = _factorised(self.cells)
            spelled = _objects(list(map(str, numbers if numbers.dtype.kind == "f" else numbers.tolist())))
            spelled[np.isnan(numbers)] = ""
            return codes, spelled
        codes, raw = _distinct_bytes(self.cells) if self.cells.dtype.kind == "S" else _distinct_strings(self.cells)
        cleaned = list(map(str.strip, raw))
        if "'" in "".join(cleaned):
            cleaned = list(map(unguarded, cleaned))
        if cleaned == raw:
            return codes, _objects(raw)
        merged, values = pd.factorize(_objects(cleaned))
        return merged[codes], values

    def as_floats(self) -> FloatArray | None:
        """The cells, where each is a plain number and that is quicker than converting the distinct ones."""
        with suppress(ValueError):
            return self.cells.astype(float) if self.numeric or _mostly_distinct(self.cells) else None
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


def _mostly_distinct(cells: Array) -> bool:
    return len(set(cells[:_SAMPLED_CELLS].tolist())) > _SAMPLED_CELLS // 2


def _factorised(numbers: Array) -> tuple[IntArray, Array]:
    # Unless told, pandas makes room in its hash table for every row.
    room = len(numbers) if _mostly_distinct(numbers) else _SAMPLED_CELLS
    return pd.factorize(numbers, size_hint=room, use_na_sentinel=False)


def _distinct_strings(cells: TextArray) -> tuple[IntArray, list[str]]:
    codes, values = pd.factorize(cells)
    return codes, values.tolist()


def _distinct_bytes(cells: Array) -> tuple[IntArray, list[str]]:
    """Cells are told apart by one number each: their only word, or a hash of their words."""
    words = cells.view(np.uint64).reshape(len(cells), cells.itemsize // WORD_BYTES)
    keys, later = words[:, 0], [word for word in words.T[1:] if word.any()]
    for word in later:
        keys = pd.util.hash_array(pd.util.hash_array(keys) ^ word)
    codes, _ = _factorised(keys)
    first = first_rows(codes)
    if later and len(first) < len(cells) and not np.array_equal(words[first].take(codes, axis=0), words):
        codes, _ = pd.factorize(cells.astype(object))  # Two cells have one hash.
        first = first_rows(codes)
    letters = words.take(first, axis=0).view(np.uint8)
    letters[:, -1] = 255
    return codes, letters.tobytes().translate(_END_OF_CELL, b"\0").decode().split("\0")[:-1]


def _objects(strings: list[str]) -> TextArray:
    return np.fromiter(strings, object, len(strings))
