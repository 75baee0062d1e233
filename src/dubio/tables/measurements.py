"""Columns of numbers as clinics record them: with gaps, limits of detection, units, booleans and durations."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from dubio.base.arrays import FloatArray
from dubio.tables.gaps import NO_MEASUREMENT
from dubio.tables.table import Table, parse_number

# Scales and grades have up to about this many steps; a column with more distinct numbers measures something.
_MOST_GRADES = 10
_FEWEST_CODES = 3
_BOOLEANS = {"false": 0.0, "true": 1.0}
_NUMBER = r"[-+−]?(?:(?:\d{1,3}(?:[., '’\xa0\u202f]\d{3})+|\d+)(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?"
_QUANTITY = re.compile(
    rf"(?P<limit>[<>≤≥]=? ?)?(?P<number>{_NUMBER})(?P<plus>\+)?\s*(?P<unit>%|(?:°|[^\W\d_])[^\s\d]*\d?)?"
)
_CODE = re.compile(r"[a-z]+\d[\d.]*|\d+[a-e]")
_DURATION = re.compile(r"-?\d+ days?( \+?\d\d:\d\d:[\d.]+)?")
_CLOCK = re.compile(r"\d\d?:[0-5]\d(:[0-5]\d)?")
_SPACERS = re.compile(r"[ '’\xa0\u202f]")
# Forms that only a separator of thousands can explain.
_GROUPED = {
    ",": re.compile(r"[-+−]?\d{1,3}(,\d{3})+(\.\d+|,\d{3})"),
    ".": re.compile(r"[-+−]?\d{1,3}(\.\d{3})+(,\d+|\.\d{3})"),
}
_DECIMAL_COMMA = re.compile(r"[-+−]?(0?,\d+|\d{4,},\d+|\d+,(\d\d?|\d{4,}))")


def plain_numbers(table: Table, column: str) -> FloatArray | None:
    """The column, if each cell is empty or a number as Python writes one. Wide tables need nothing slower."""
    cells = table.cells[table.find(column)]
    if (numbers := cells.as_floats()) is not None:
        return numbers
    codes, distinct = cells.coded
    with suppress(ValueError):
        return np.array([float(cell or "nan") for cell in distinct])[codes]
    return None


def are_measurements(cells: Sequence[str], rows: int) -> bool:
    """Whether the distinct cells that fill so many rows, in lower case, are meant as numbers. Some may be mistyped.

    Examples
    --------
    >>> are_measurements(["0.4", "1.5", "<0.1"], 50), are_measurements(["1", "2", "3", "4a"], 50)
    (True, False)
    """
    found = [quantity for cell in cells if not _CODE.fullmatch(cell) and (quantity := _QUANTITY.fullmatch(cell))]
    bare = [each for each in found if each["unit"] in (None, "%")]
    limits = {each["number"] for each in bare if each["limit"] or each["plus"]}
    exact = [each["number"] for each in bare if not (each["limit"] or each["plus"])]
    worded = sum(cell in _BOOLEANS or bool(_DURATION.fullmatch(cell)) for cell in cells)
    # In 0, 1, 2, >2 the limit is a grade of its own.
    if len(bare) + worded == len(cells) and (not limits or (len(exact) > 1 and limits.isdisjoint(exact))):
        return bool(cells)
    if sum(bool(_CODE.fullmatch(cell)) for cell in cells) >= _FEWEST_CODES:
        return False
    numbers = {each.string for each in found} | set(filter(_CLOCK.fullmatch, cells))
    continuous = len(numbers) > rows / 2 and any(re.search(r"[.,]0*[1-9]", number) for number in exact)
    # Any number of cells like "(0.2)" or "12 (repeat)" are one departure from the form.
    departures = {re.sub(r"[\d.,]+", "0", cell) for cell in cells if cell not in numbers}
    departures |= {each["unit"] for each in found if each["unit"]}
    return (len(numbers) > _MOST_GRADES or continuous) and len(departures) <= len(numbers) / 2


def find_unit(cells: Sequence[str]) -> str:
    """The unit after the numbers, if each has one; the first, if they differ."""
    units = [quantity["unit"] for cell in cells if (quantity := _QUANTITY.fullmatch(cell))]
    return units[0] if units and all(units) and not _DURATION.fullmatch(cells[0]) else ""


def read_measurements(table: Table, column: str, unit: str = "") -> FloatArray:
    """The numbers, with NaN for a gap. `<0.1` is 0.1, true is 1, 45% is 0.45, and a duration is in days."""
    if unit != "%" and (plain := plain_numbers(table, column)) is not None:
        return plain
    codes, cells = table.coded(column)
    folded = [cell.casefold() for cell in cells]
    written = [quantity["number"] for cell in folded if (quantity := _QUANTITY.fullmatch(cell))]
    thousands = next((mark for mark, form in _GROUPED.items() if any(map(form.fullmatch, written))), "")
    decimal_comma = table.decimal_comma or thousands == "." or any(map(_DECIMAL_COMMA.fullmatch, written))
    unit = unit or "%" * any(cell.endswith("%") for cell in folded)
    numbers = np.empty(len(cells))
    for at, cell in enumerate(folded):
        try:
            numbers[at] = _read_cell(cell, unit, thousands, decimal_comma=decimal_comma)
        except ValueError as error:
            raise table.error(np.argmax(codes == at), f"{column} is {cells[at]!r}, which {error}.") from None
    return numbers[codes]


def check_decimal_marks(table: Table, columns: Sequence[str]) -> None:
    """Refuse 1.234 in a file whose other numbers have decimal commas, since it may well be 1234."""
    plain = {name: plain_numbers(table, name) for name in columns} if table.decimal_comma else {}
    cells = (cell for name, numbers in plain.items() if numbers is None for cell in table.coded(name)[1])
    if not any(map(_DECIMAL_COMMA.fullmatch, cells)):
        return
    for name, numbers in plain.items():
        if numbers is not None and len(rows := np.flatnonzero(numbers > np.floor(numbers))):
            sizes = np.abs(numbers[rows])
            if ((sizes > 1) & (sizes < 1000) & (sizes == sizes.round(3))).all() and (sizes != sizes.round(2)).any():
                raise table.error(
                    rows[0],
                    f"{name} is {numbers[rows[0]]:.3f}, but other columns have decimal commas. Write a comma, or "
                    "remove the point if it separates thousands.",
                )


def _read_cell(cell: str, unit: str, thousands: str, *, decimal_comma: bool) -> float:
    if cell in NO_MEASUREMENT or cell in _BOOLEANS:
        return _BOOLEANS.get(cell, np.nan)
    if _DURATION.fullmatch(cell) or _CLOCK.fullmatch(cell):
        return pd.Timedelta(f"{cell}:00" if cell.count(":") == 1 else cell) / pd.Timedelta(days=1)
    quantity = _QUANTITY.fullmatch(cell)
    if not quantity or quantity["unit"] not in (None, unit):
        wanted = f"a number in {unit}" if unit else "a number"
        raise ValueError(f"is not {wanted}, as the column's other values are. Correct it, or leave it empty")
    digits = _SPACERS.sub("", quantity["number"])
    if thousands and re.match(rf"\D?[1-9]\d{{0,2}}[{thousands}]\d{{3}}\b", digits):
        digits = digits.replace(thousands, "")
    number = parse_number(digits + "%" * (quantity["unit"] == "%"), decimal_comma=decimal_comma)
    if unit == "%" and not quantity["unit"] and abs(number) > 1:
        raise ValueError(f"stands among percentages. Write {cell}% if that is meant")
    return number
