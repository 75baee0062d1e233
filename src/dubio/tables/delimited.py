"""The cells of a CSV or TSV file."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TextIO

import numpy as np
import pandas as pd

from dubio.base.arrays import Array
from dubio.tables.column import WORD_BYTES

# The first rows show how each column is best held. Later cells may be a little longer, as numbered names are.
SAMPLED_ROWS = 1000
_SPARE_BYTES = 4
_MOST_BYTES = 128
# Before 3.1, pandas must be asked not to drop the last digits of a long number.
_EXACT = {"float_precision": "round_trip"} if pd.__version__.startswith(("2.", "3.0.")) else {}


def read_delimited(
    file: TextIO, delimiter: str, header: int, is_measure: Callable[[str], bool]
) -> tuple[list[str], list[Array]]:
    """The names in the row `header`, counted from 0, and the cells under each in a form that suits a `Column`.

    Only a column whose name `is_measure` may lose its spelling, by being read as numbers.
    """

    def read(**options: Any) -> pd.DataFrame:
        file.seek(0)
        form = {"sep": delimiter, "skiprows": header, "skip_blank_lines": False, "skipinitialspace": True}
        return pd.read_csv(file, keep_default_na=False, **form, **_EXACT, **options)  # type: ignore[call-overload,no-any-return]

    def whole(forms: dict[int, Any], **options: Any) -> dict[int, Array]:
        gaps = {at: [""] for at, form in forms.items() if form is float}
        frame = read(header=0, names=range(len(names)), dtype=forms, na_filter=bool(gaps), na_values=gaps, **options)
        return {at: np.ascontiguousarray(frame[at].to_numpy(), form) for at, form in forms.items()}

    sample = read(header=None, dtype=object, na_filter=False, nrows=SAMPLED_ROWS + 1).to_numpy().T
    names, first_cells = sample[:, 0].tolist(), sample[:, 1:]
    if first_cells.shape[1] < SAMPLED_ROWS:
        return names, list(first_cells)
    measures = [at for at, name in enumerate(names) if is_measure(name) and _are_fractions(first_cells[at])]
    texts = {at: _text_form(cells) for at, cells in enumerate(first_cells) if at not in measures}
    try:
        columns = whole(texts | dict.fromkeys(measures, float))
    except ValueError:  # A later cell is no plain number, or the file has a fault that will now show again.
        columns = whole(texts | dict.fromkeys(measures, object))
    if cut := [at for at, cells in columns.items() if _may_be_cut(cells)]:
        columns |= whole(dict.fromkeys(cut, object), usecols=cut)
    return names, [columns[at] for at in range(len(names))]


def _are_fractions(cells: Array) -> bool:
    with suppress(ValueError):
        return bool((np.modf(cells[cells != ""].astype(float))[0] != 0).any())
    return False


def _text_form(cells: Array) -> Any:
    size = max(map(len, map(str.encode, cells))) + _SPARE_BYTES
    return f"S{size + -size % WORD_BYTES}" if size <= _MOST_BYTES else object


def _may_be_cut(cells: Array) -> bool:
    return cells.dtype.kind == "S" and bool(cells.view(np.uint8)[cells.itemsize - 1 :: cells.itemsize].any())
