"""The answers in a table's rows, whether class names, raters' columns, scores or counts."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from dubio.base.arrays import Array, BoolArray, FloatArray, IntArray
from dubio.base.errors import InputError, listing
from dubio.labels.columns import Columns
from dubio.labels.labels import MAX_CLASSES, class_order, normalised
from dubio.labels.missing import missing_answers
from dubio.labels.scores import class_columns
from dubio.tables import Table
from dubio.tables.column import Column
from dubio.tables.names import name_key, tidy_name


@dataclass(frozen=True)
class Answers:
    """One entry for each class that a row names.

    Attributes
    ----------
    row, rater, label
        Positions in the table, among the raters' columns (0 without them) and among `classes`.
    amount
        1 for a name, a share for a score, or a count.
    counted
        Whether the amounts came from vote counts.
    missing
        Words such as NA that were read as no answer.
    """

    row: IntArray
    rater: IntArray
    label: IntArray
    amount: FloatArray
    classes: tuple[str, ...]
    counted: bool
    missing: list[str]


def read_answers(table: Table, columns: Columns, certain: Collection[str] = ()) -> Answers:
    """Every answer in the table. In a row that has both, scores or counts win over the name.

    Names that are `certain` are classes even if they look like a gap.
    """
    scored = [] if columns.raters else class_columns(table)
    named = [table.find(name) for name in columns.raters] or (["label"] if "label" in table else [])
    codes, names = _read_names(table, named)
    abstain = {name_key(name) for name in columns.abstain}
    score_names = [tidy_name(name[2:]) for name in scored]
    missing = missing_answers(
        table, named, names, set(map(name_key, [*certain, *columns.order, *score_names])), abstain
    )
    abstain |= set(map(name_key, missing))
    amounts = _read_amounts(table, scored) if scored else np.zeros((len(table), 0))
    counted = bool(scored) and scored[0].startswith("n_")
    classes = _classes(table, score_names, names, abstain, columns)
    position = {name_key(name): index for index, name in enumerate(classes)}

    name_labels = np.array([*(position.get(name_key(name), -1) for name in names), -1])[codes]
    if not scored:
        return Answers(*_entries(name_labels), classes, counted, missing)
    amounts[:, [name_key(name) in abstain for name in score_names]] = 0
    amounts = amounts if counted else normalised(amounts)
    name_labels[amounts.any(axis=1)] = -1
    score_labels = np.array([position.get(name_key(name), -1) for name in score_names], dtype=int)
    rows, at = np.nonzero(amounts > 0)
    entries: tuple[Array, ...] = rows, np.zeros(len(rows), int), score_labels[at], amounts[rows, at]
    if named:
        entries = tuple(map(np.concatenate, zip(_entries(name_labels), entries, strict=True)))
    row, rater, label, amount = entries
    return Answers(row, rater, label, amount, classes, counted, missing)


def _entries(labels: IntArray) -> tuple[IntArray, IntArray, IntArray, FloatArray]:
    """The row, rater, label and amount of each class that is named in a (rows, raters) array."""
    given = np.flatnonzero(labels >= 0)
    rows = given // labels.shape[1]
    return rows, given - rows * labels.shape[1], labels.take(given), np.ones(len(given))


def _read_names(table: Table, named: list[str]) -> tuple[IntArray, list[str]]:
    """(rows, columns) codes into one list of names."""
    if len(named) == 1:
        codes, names = table.names(named[0])
    else:
        answers = np.array([table.text(name) for name in named], dtype=object).T.ravel()
        codes, names = Table({"label": Column(answers)}, np.arange(len(answers)), table.source).names("label")
    return codes.reshape(len(table), len(named)), names


def _read_amounts(table: Table, scored: list[str]) -> FloatArray:
    amounts = np.array([table.numbers(name) for name in scored]).T
    for row, column in np.argwhere((amounts < 0) | np.isinf(amounts))[:1]:
        raise table.error(row, f"{scored[column]} is {amounts[row, column]:g}. It must be a number from 0 up.")
    filled = ~np.isnan(amounts).all(axis=1)
    if scored[0].startswith("p_"):
        _check_gaps(table, scored, amounts, filled)
    amounts[np.isnan(amounts)] = 0
    for row in np.flatnonzero(filled & ~amounts.any(axis=1))[:1]:
        noun = "count" if scored[0].startswith("n_") else "score"
        raise table.error(row, f"the {noun}s {listing(scored)} are all 0. Give a {noun}, or leave them all empty.")
    return np.asarray(amounts)


def _check_gaps(table: Table, scored: list[str], scores: FloatArray, filled: BoolArray) -> None:
    """An empty score is 0 only where the others make up the usual total: otherwise it may have been the largest."""
    if not (gaps := np.isnan(scores)).any():
        return
    totals = np.nansum(scores, axis=1)
    usual = np.median(totals[filled]) if filled.any() else 0
    for row in np.flatnonzero(gaps.any(axis=1) & (totals > 0) & (totals < 0.95 * usual))[:1]:
        raise table.error(
            row,
            f"{scored[gaps[row].argmax()]} is missing, and the other scores add up to {totals[row]:g} where most "
            f"rows have {usual:g}. Fill it in, with 0 if that is meant.",
        )


def _classes(
    table: Table, score_names: list[str], names: list[str], abstain: set[str], columns: Columns
) -> tuple[str, ...]:
    scored = {name_key(name): name for name in score_names if name_key(name) not in abstain}
    named = {name_key(name): name for name in names if name_key(name) not in abstain}
    found = scored | named
    if len(found) > MAX_CLASSES:
        raise InputError(
            f"{table.source} names {len(found):,} classes, and the limit is {MAX_CLASSES:,}. "
            "Is the right column being read as the label?"
        )
    if not columns.order:
        return class_order(found.values())
    order = {name_key(name): found.get(name_key(name), tidy_name(name)) for name in columns.order}
    if missing := [name for key, name in found.items() if key not in order]:
        raise InputError(f"{table.source} names {listing(missing)}, which --order leaves out. List every class.")
    return tuple(order.values())
