"""Columns of dates, as days since 1970."""

import re
from typing import Literal

import numpy as np
import pandas as pd

from dubio.base.arrays import FloatArray
from dubio.tables.gaps import NO_MEASUREMENT
from dubio.tables.table import Table

# "unambiguous" is for dates that start with the year, or name the month.
DateOrder = Literal["day first", "month first", "unambiguous"]

_TIME = r"(?P<time>[ Tt]+\d\d?:\d\d.*)?"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_YEAR_LAST = re.compile(rf"(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)(?P=mark){_YEAR}{_TIME}")
_NAMED_MONTH = re.compile(rf"(?P<day>\d\d?[- ]?{_MONTH}|{_MONTH} \d\d?(?=[, ])),?[- ]?{_YEAR}{_TIME}", re.IGNORECASE)
_YEAR_FIRST = re.compile(rf"[12]\d{{3}}([-/.]\d\d?[-/.]\d\d?{_TIME}|-(0[1-9]|1[0-2]))")
# As spreadsheets read a year of two digits.
_FIRST_SHORT_YEAR = 1930


def is_date(cell: str) -> bool:
    """Whether a cell has the form of a date."""
    return any(form.fullmatch(cell) for form in (_YEAR_FIRST, _YEAR_LAST, _NAMED_MONTH))


def find_date_order(table: Table, column: str) -> DateOrder:
    """Whether the day or the month comes first, as any date past the 12th shows for the whole column."""
    codes, cells = table.coded(column)
    dates = {at: date for at, cell in enumerate(cells) if (date := _YEAR_LAST.fullmatch(cell))}
    days_first, months_first = (sum(int(date[part]) > 12 for date in dates.values()) for part in ("first", "second"))
    if months_first > days_first:
        return "month first"
    if days_first or any(date["mark"] == "." for date in dates.values()):
        return "day first"
    for at, date in dates.items():
        if int(date["first"]) != int(date["second"]):
            raise table.error(
                np.argmax(codes == at),
                f"{column} is {cells[at]!r}, and no date in the column shows whether the day or the month comes "
                "first. Write the dates as 2024-03-25.",
            )
    return "unambiguous"


def read_dates(table: Table, column: str, order: DateOrder) -> FloatArray:
    """Days since 1970, with NaN for a gap. A time of day is a fraction, and one with a zone is taken in UTC."""
    codes, cells = table.coded(column)
    order = find_date_order(table, column) if order == "unambiguous" else order
    dates = pd.to_datetime([_standardise(cell, order) for cell in cells], format="mixed", utc=True, errors="coerce")
    for at in np.flatnonzero(dates.isna()):
        if cells[at].casefold() not in NO_MEASUREMENT:
            form = "" if order == "unambiguous" else f" with the {order}, as the column has them"
            raise table.error(
                np.argmax(codes == at),
                f"{column} is {cells[at]!r}, which is not a date{form}. Write it as 2024-03-25, or leave it empty.",
            )
    return np.asarray((dates.tz_localize(None).to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "D"))[codes]


def _standardise(cell: str, order: DateOrder) -> str:
    """The date in a form that leaves pandas nothing to guess; empty if it is none."""
    if date := _YEAR_LAST.fullmatch(cell):
        day, month = date.group("first", "second") if order == "day first" else date.group("second", "first")
        return f"{_full_year(date['year'])}-{month:0>2}-{day:0>2}{date['time'] or ''}" if int(month) <= 12 else ""
    if date := _NAMED_MONTH.fullmatch(cell):
        return f"{date['day'].replace('-', ' ')} {_full_year(date['year'])}{date['time'] or ''}"
    return cell if _YEAR_FIRST.fullmatch(cell) else ""


def _full_year(year: str) -> int:
    return int(year) if len(year) == 4 else _FIRST_SHORT_YEAR + (int(year) - _FIRST_SHORT_YEAR) % 100
