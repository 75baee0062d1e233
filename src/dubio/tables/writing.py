"""Writing CSV in which users' text stays text."""

import re

import pandas as pd

# What a spreadsheet would run. Numbers and bare signs, such as the stain score "++", are harmless.
_FORMULA = re.compile(r"'*(?:[=@\t\r]|[-+](?![-+/]*$|[\d.,]+(?:[eE][-+]?\d+)?%?$))")


def to_csv(frame: pd.DataFrame) -> str:
    """The frame as CSV text: booleans as true and false, and an apostrophe before would-be formulas."""
    written = frame.copy()
    for name, column in frame.items():
        if pd.api.types.is_bool_dtype(column):
            written[name] = column.map({True: "true", False: "false"})
        elif not pd.api.types.is_numeric_dtype(column):
            written[name] = column.map(_guarded)
    return written.rename(columns=_guarded).to_csv(index=False, float_format="%.9g", lineterminator="\n")


def unguarded(cell: str) -> str:
    """A cell without the apostrophe that `to_csv` put before it."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _guarded(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
