"""Writing CSV in which users' text stays text."""

import csv
import re
from io import StringIO
from typing import Any

import numpy as np
import pandas as pd

# What a spreadsheet would run. Numbers and bare signs, such as the stain score "++", are harmless.
_FORMULA = re.compile(r"'*(?:[=@\t\r]|[-+](?![-+/]*$|[\d.,]+(?:[eE][-+]?\d+)?%?$))")
_MAY_BE_FORMULA = re.compile(r"\n['=@\t\r+-]")
_ROWS_AT_ONCE = 50_000


def to_csv(frame: pd.DataFrame) -> str:
    """The frame as CSV text: booleans as true and false, and an apostrophe before would-be formulas."""
    writer = csv.writer(text := StringIO(), lineterminator="\n")
    writer.writerow(map(_guarded, frame.columns))
    for start in range(0, len(frame), _ROWS_AT_ONCE):
        writer.writerows(
            zip(*(_cells(column) for _, column in frame.iloc[start : start + _ROWS_AT_ONCE].items()), strict=True)
        )
    return text.getvalue()


def unguarded(cell: str) -> str:
    """A cell without the apostrophe that `to_csv` put before it."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _cells(column: "pd.Series[Any]") -> list[object]:
    if pd.api.types.is_float_dtype(column):
        cells: list[object] = [f"{value:.9g}" for value in column.to_numpy(float, na_value=0).tolist()]
    elif pd.api.types.is_bool_dtype(column):
        cells = ["true" if value else "false" for value in column.to_numpy(bool, na_value=False).tolist()]
    else:
        cells = column.tolist()
        if not pd.api.types.is_numeric_dtype(column) and _MAY_BE_FORMULA.search("\n".join(map(str, ["", *cells]))):
            cells = list(map(_guarded, cells))
    for missing in np.flatnonzero(column.isna()):
        cells[missing] = ""
    return cells


def _guarded(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
