"""How a table's columns become numbers: decided from the training table, and repeated for new ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from dubio.base.arrays import Array, FloatArray, IntArray
from dubio.base.errors import InputError, listing
from dubio.inputs.selection import IDENTIFIER, REPEATED_IDENTIFIER, has_identifier_name, numbers_identify, text_fault
from dubio.tables import Table
from dubio.tables.dates import DateOrder, find_date_order, is_date, read_dates
from dubio.tables.gaps import GAPS, NO_MEASUREMENT, gaps_among
from dubio.tables.measurements import are_measurements, check_decimal_marks, find_unit, plain_numbers, read_measurements
from dubio.tables.names import category_key

UNSEEN = -1

_EMPTY, _CONSTANT = "empty", "the same in every row"


@dataclass(frozen=True)
class FeaturePreprocessing:
    """How many features there are and, where they came from a table, how its columns are read.

    Attributes
    ----------
    names
        The columns that are used, in the order of the features.
    categories
        Each text column's, in lower case and sorted. The feature is a position among them, or `UNSEEN`.
    dates
        For each column of dates, whether the day or the month comes first. The feature is days since 1970.
    units
        For a column whose numbers all have one after them.
    left_out
        Why each other column is no feature, unless the label table gave it a role.
    """

    count: int
    names: tuple[str, ...] = ()
    categories: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    dates: Mapping[str, DateOrder] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    left_out: Mapping[str, str] = field(default_factory=dict)
    kind: str = field(default="features", kw_only=True)

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Self:
        """From a run's `preprocessing`, which in format 1 has only the count and the names."""
        categories = {name: tuple(each) for name, each in stored.get("categories", {}).items()}
        return cls(**{**stored, "names": tuple(stored["names"]), "categories": categories})

    @property
    def category_counts(self) -> tuple[int, ...]:
        """Each feature's number of categories, or 0 if it is not text."""
        return tuple(len(self.categories.get(name, ())) for name in self.names) or (0,) * self.count

    def decode(self, name: str, value: float) -> float | str:
        """A value of the training features as a person reads it: a number, a category, a date or "empty"."""
        if np.isnan(value):
            return "empty"
        if name in self.categories:
            return self.categories[name][int(value)]
        return str(np.datetime64(int(value // 1), "D")) if name in self.dates else value


def fit_encoding(
    table: Table, left_out: Mapping[str, str], patients: IntArray | None
) -> tuple[Array, FeaturePreprocessing]:
    """The features in a table's columns, less those already `left_out`, and how they were read. No label has a say."""
    columns, left_out = {}, dict(left_out)
    categories, dates, units = {}, {}, {}
    for name in table.without(left_out).columns:
        column = _read_column(table, name, patients)
        if isinstance(column, str):
            repeats = column == IDENTIFIER and patients is None and _repeats(table, name)
            left_out[name] = REPEATED_IDENTIFIER if repeats else column
            continue
        columns[name] = column.values
        if column.categories:
            categories[name] = column.categories
        if column.date_order:
            dates[name] = column.date_order
        if column.unit:
            units[name] = column.unit
    if not columns:
        reasons = listing(f"{name} is {reason}" for name, reason in left_out.items())
        raise InputError(f"{table.source} has no columns of features{reasons and ': '}{reasons}. Add some.")
    return _stack(table, columns), FeaturePreprocessing(
        len(columns), tuple(columns), categories, dates, units, left_out
    )


def encode(table: Table, like: FeaturePreprocessing) -> Array:
    """The features of a new table, whose columns are found by name and read as the training table's were."""

    def read(name: str) -> FloatArray:
        if name in like.categories:
            return _read_categories(table, name, like.categories[name])
        if name in like.dates:
            return read_dates(table, name, like.dates[name])
        return read_measurements(table, name, like.units.get(name, ""))

    return _stack(table, {name: read(name) for name in like.names})


@dataclass(frozen=True)
class _Feature:
    values: FloatArray
    categories: tuple[str, ...] = ()
    date_order: DateOrder | None = None
    unit: str = ""


def _read_column(table: Table, name: str, patients: IntArray | None) -> _Feature | str:
    """The column as numbers, dates or categories; or why it is no feature."""
    numbers, unit = plain_numbers(table, name), ""
    if numbers is None:
        codes, cells = table.coded(name)
        has_value = [cell.casefold() not in NO_MEASUREMENT for cell in cells]
        filled = [cell.casefold() for cell in cells[has_value]]
        if len(cells) > 1 and sum(map(is_date, filled)) > len(filled) / 2:
            order = find_date_order(table, name)
            return _Feature(read_dates(table, name, order), date_order=order)
        if not are_measurements(filled, int(np.bincount(codes)[has_value].sum())):
            return _read_text(table, name, patients)
        unit = find_unit(filled)
        try:
            numbers = read_measurements(table, name, unit)
        except InputError:
            # A stray letter is no fault in a record number.
            if has_identifier_name(name):
                return IDENTIFIER
            raise
    if np.isnan(numbers).all():
        return _EMPTY
    return IDENTIFIER if numbers_identify(name, numbers, patients) else _Feature(numbers, unit=unit)


def _repeats(table: Table, name: str) -> bool:
    codes, cells = table.coded(name)
    return any(cell.casefold() not in GAPS for cell in cells[np.bincount(codes) > 1])


def _read_text(table: Table, name: str, patients: IntArray | None) -> _Feature | str:
    cells = table.coded(name)[1]
    gaps = gaps_among(cells)
    categories = tuple(sorted({category_key(cell) for cell in cells if cell.casefold() not in gaps}))
    if not categories:
        return _EMPTY
    codes = _read_categories(table, name, categories)
    if (codes == 0).all():
        return _CONSTANT
    return text_fault(name, categories, codes, patients) or _Feature(codes, categories)


def _read_categories(table: Table, name: str, categories: Sequence[str]) -> FloatArray:
    codes, cells = table.coded(name)
    known = {category: float(at) for at, category in enumerate(categories)}
    positions = [known.get(category_key(cell), np.nan if cell.casefold() in GAPS else UNSEEN) for cell in cells]
    return np.array(positions, float)[codes]


def _stack(table: Table, columns: Mapping[str, FloatArray]) -> Array:
    check_decimal_marks(table, list(columns))
    with np.errstate(over="ignore"):
        values = np.stack(list(columns.values()), axis=1, dtype=np.float32)
    if (infinite := np.isinf(values)).any():
        row, column = np.argwhere(infinite)[0]
        raise table.error(row, f"{list(columns)[column]} is infinite or too large. Correct it, or leave it empty.")
    return values
