"""Rows that are no samples: empty ones, the header over again, and totals."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from dubio.base.arrays import IntArray
from dubio.base.errors import listing
from dubio.tables.names import column_key
from dubio.tables.table import Table

_TOTALS = r"(grand |sub[- ]?)?totals?( (count|samples|patients|cases))?|gesamt|summe"
_TOTAL, _STATISTIC = (
    re.compile(rf"({words}) *([:=(].*)?", re.IGNORECASE) for words in (_TOTALS, f"{_TOTALS}|sum|mean|average|count")
)
_FIGURE = re.compile(r"(n ?= ?)?[-+(]?[.,]?\d.*|-*", re.IGNORECASE)
_NAMING_COLUMNS = {"item", "path", "patient", "slide", "recording"}
_COMPARED_COLUMNS, _FOOTER_ROWS = 4, 8


def sample_rows(table: Table) -> Table:
    """The table without rows that are no samples, and with a note of those that were not empty."""
    for find, what in ((_empty_rows, ""), (_repeated_headers, "the header over again"), (_totals, "a total")):
        if table.cells and len(rows := find(table)):
            note = f"Skipped as {what}: row{'s' if len(rows) > 1 else ''} {listing(table.row_numbers[rows])}."
            table = table.take(np.delete(np.arange(len(table)), rows))
            table = replace(table, notes=(*table.notes, note)) if what else table
    return table


def _empty_rows(table: Table) -> IntArray:
    rows = np.arange(len(table))
    for column in table.cells.values():
        if not len(rows := rows[(column if len(rows) == len(table) else column.take(rows)).empty]):
            break
    return rows


def _repeated_headers(table: Table) -> IntArray:
    """As files that were joined end to end have."""
    # Names such as A, B or 0, 1 are also answers, and a nameless column has nothing to repeat.
    names = [name for name in table.columns if re.search(r"[^\W\d_]{2}", name) and not name.startswith("column_")]
    keys = set(map(column_key, names))
    forms = {form for name in names for form in (name, name.lower(), name.upper(), name.title(), f"\ufeff{name}")}
    compared = [table.cells[name] for name in names[:_COMPARED_COLUMNS] if table.cells[name].is_text]
    likely = np.flatnonzero(sum(pd.Series(each.cells, dtype=object).isin(forms).to_numpy() for each in compared))
    cells = zip(*(column.text for column in table.take(likely).cells.values()), strict=True)
    rows = likely[[len(keys.intersection(map(column_key, each))) > len(keys) / 2 for each in cells]]
    found = table.take(rows)
    for name in names if len(rows) else ():
        for at, cell in enumerate(found.text(name)):
            if column_key(cell) != column_key(name):
                raise found.error(
                    at, f"a second header has {cell!r} where the first has {name!r}. Give all rows the same columns."
                )
    return rows


def _totals(table: Table) -> IntArray:
    """Rows named Total, and last rows of such a word and then figures, unless the word is a category of its column."""
    is_total = np.zeros(len(table), bool)
    if column_key(first := table.columns[0]) in _NAMING_COLUMNS:
        codes, values = table.coded(first)
        is_total = np.array([bool(_TOTAL.fullmatch(cell)) for cell in values], bool)[codes]
    footer = table.take(rows := np.flatnonzero(~is_total)[-_FOOTER_ROWS:])
    for row, cells in zip(rows, zip(*(column.text for column in footer.cells.values()), strict=True), strict=True):
        (name, word), *rest = [(name, cell) for name, cell in zip(table.columns, cells, strict=True) if cell]
        if _STATISTIC.fullmatch(word) and all(_FIGURE.fullmatch(cell) for _, cell in rest):
            is_total[row] = sum(cell.casefold() == word.casefold() for cell in table.text(name)) == 1
            if is_total[row] and all(cells) and column_key(name) not in _NAMING_COLUMNS:
                raise table.error(
                    row,
                    f"{name} is {word!r}, here alone. If the row is a total, remove it; if it is a sample, move it to "
                    "the top or use another word.",
                )
    return np.flatnonzero(is_total)
