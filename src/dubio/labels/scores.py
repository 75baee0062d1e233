"""Which `p_` and `n_` columns are an expert's scores or counts of votes, which a model's, and which neither."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from dubio.base.arrays import FloatArray, IntArray
from dubio.base.errors import InputError, listing
from dubio.tables import Table
from dubio.tables.gaps import WRITTEN_GAPS
from dubio.tables.names import name_key
from dubio.tables.reading import CLASS_PREFIXES

# What goes before `p_<class>`: for a model's scores where they are carried along, and for the labels' beside a model's.
_MODELS, _SET_ASIDE = "model_", "given_"
_ROUNDING = 0.05


def class_columns(table: Table) -> list[str]:
    """The columns that hold an expert's scores or, failing those, vote counts."""
    return [
        name for name in (with_class_columns(table) if table.scores is None else table).scores or () if name in table
    ]


def under_predictions(table: Table) -> Table:
    """A table's columns as they follow new predictions: less an earlier model's, and with its own scores set aside."""
    table = table.without(_starting(table, f"{_MODELS}p_"))
    return table.renamed({name: _SET_ASIDE + name for name in _starting(table, "p_")})


def with_class_columns(
    table: Table, raters: Collection[str] = (), declared: Collection[str] = (), *, strict: bool = False
) -> Table:
    """The table with its `scores` found, and a model's renamed so that no output passes them off as labels.

    `declared` are answers that the user has listed. If `strict`, columns that could be read in two ways are refused.
    """
    if _has_predictions(table, strict):
        own = {name: name.removeprefix(_SET_ASIDE) for name in _starting(table, f"{_SET_ASIDE}p_")}
        table = table.renamed(own | {name: _MODELS + name for name in _starting(table, "p_")})
    labels = _answers(table, raters or ["label"])
    # Headers such as "P gas" count where they name classes and not, say, the P wave.
    spaced = {name: f"{name[0].lower()}_{name[2:]}" for name in table.columns if re.match(r"[pPnN][ .-]\S", name)}
    prefixes = {new[:2] for new in spaced.values() if name_key(new[2:]) in labels and not _starting(table, new[:2])}
    if len(spaced) > 1:
        table = table.renamed({old: new for old, new in spaced.items() if new[:2] in prefixes})
    known = labels and labels | set(map(name_key, declared))
    found = (_about_classes(table, _starting(table, prefix), known, strict and not raters) for prefix in CLASS_PREFIXES)
    return replace(table, scores=next(filter(None, found), []))


def _starting(table: Table, prefix: str) -> list[str]:
    return [name for name in table.columns if name.startswith(prefix) and name != prefix]


def _answers(table: Table, columns: Collection[str]) -> set[str]:
    """The keys of the names in these columns, unless all are gaps."""
    names = {name for column in columns if column != "label" or column in table for name in table.names(column)[1]}
    return set() if names <= WRITTEN_GAPS else set(map(name_key, names))


def _has_predictions(table: Table, strict: bool) -> bool:
    """Whether `p_<class>` are a model's. An audit starts with `given`, and its `predicted` comes without scores."""
    order, columns = {name: at for at, name in enumerate(table.columns)}, _starting(table, "p_")
    if order.get("predicted", len(order)) >= order.get("given", len(order)) or _starting(table, f"{_MODELS}p_"):
        return False
    if "refer" in table or _starting(table, f"{_SET_ASIDE}p_"):
        return True
    if len(columns) < 2 or (scores := _numbers(table, columns)) is None:
        return False
    predicted, label = (_follows(table, name, columns, scores) for name in ("predicted", "label"))
    if predicted is not None and predicted == label and strict:
        raise InputError(
            f"{table.source} has a predicted column, so {listing(columns)} could be a model's scores or an expert's. "
            "If they are a model's, rename them to model_p_<class>. If not, rename predicted."
        )
    return bool(predicted) and not label


def _follows(table: Table, column: str, columns: list[str], scores: FloatArray) -> bool | None:
    """Whether a column always names a class with the highest score; None if it names none of theirs."""
    named = _positions(table, column, columns)
    rows = np.flatnonzero(named >= 0)
    return bool((scores[rows, named[rows]] == scores[rows].max(axis=1)).all()) if len(rows) else None


def _positions(table: Table, column: str, columns: list[str]) -> IntArray:
    """For each row, which of the `columns` is that of the class it names, or -1."""
    codes, names = table.names(column) if column in table else (np.full(len(table), -1), [])
    position = {name_key(name[2:]): at for at, name in enumerate(columns)}
    return np.array([*(position.get(name_key(name), -1) for name in names), -1])[codes]


def _about_classes(table: Table, columns: list[str], known: set[str], strict: bool) -> list[str]:
    """Those of the columns that are about classes. Beside labels, one like n_nodes or p_value is not."""
    if len(columns) < 2:
        return []
    strange = [name for name in columns if known and name_key(name[2:]) not in known]
    if strange == columns:
        if strict and _add_up(table, columns):
            raise InputError(
                f"{table.source} has scores or counts in {listing(columns)}, but its labels name none of those "
                "classes. Name the classes alike in both, or rename the columns if they are not about classes."
            )
        return []
    # A class that no label names may still have scores, which then complete the others'.
    for dropped in ([], strange, *([name] for name in strange)) if strange else ([],):
        if len(kept := [name for name in columns if name not in dropped]) > 1 and (not strange or _add_up(table, kept)):
            return kept
    if strict and (scores := _numbers(table, columns)) is not None:
        leaders = np.array(columns)[scores.argmax(axis=1)]
        labelled = (_positions(table, "label", columns) >= 0) & scores.any(axis=1)
        if (rows := np.flatnonzero(labelled & np.isin(leaders, strange))).size > labelled.sum() / 10:
            raise table.error(
                rows[0],
                f"{leaders[rows[0]]} is the highest of {listing(columns)}, but no label names that class. If it is "
                "one, list all the classes with --order. If not, rename the column.",
            )
    return columns


def _add_up(table: Table, columns: list[str]) -> bool:
    """Whether each filled row has the same total, as shares do and as the votes of one panel do."""
    scores = _numbers(table, columns)
    totals = np.zeros(0) if scores is None else scores.sum(axis=1)[scores.any(axis=1)]
    slack = _ROUNDING if columns[0].startswith("p_") else 0
    return len(totals) > 0 and bool(np.ptp(totals) <= slack * totals.max())


def _numbers(table: Table, columns: list[str]) -> FloatArray | None:
    try:
        return np.nan_to_num(np.stack([table.numbers(name) for name in columns], axis=1))
    except InputError:
        return None
