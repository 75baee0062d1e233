"""The ways in which people write that a cell has no value."""

from collections.abc import Iterable

import numpy as np

from dubio.base.arrays import BoolArray

# As R, pandas, databases and spreadsheets write them. In another case, as in "Na" or "NAT", one may be a name.
WRITTEN_GAPS = frozenset(
    {"", "NA", "N/A", "n/a", "N.A.", "n.a.", "<NA>", "NaN", "nan", "NaT", "NULL", "\\N", "?", ".", "-", "--", "–", "—"}
    | {"#N/A", "#NULL!", "#VALUE!", "#REF!", "#DIV/0!"}
)
GAPS = frozenset(map(str.casefold, WRITTEN_GAPS))
# Among text these are answers: a pain of "none" is no gap.
NO_MEASUREMENT = GAPS | {"none", "unknown", "missing", "nd", "not done", "not measured", "not recorded"}


def are_gaps(names: Iterable[str]) -> BoolArray:
    """Which names stand for no name."""
    return np.array([name in WRITTEN_GAPS for name in names], dtype=bool)


def gaps_among(cells: Iterable[str]) -> frozenset[str]:
    """The `GAPS` of a column with these cells. Beside "+" or "++", a dash is a negative result."""
    return GAPS - {"-", "--", "–", "—"} if any(set(cell) == {"+"} for cell in cells) else GAPS
