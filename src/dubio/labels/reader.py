"""The one reader for label tables."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from dubio.base.arrays import FloatArray, IntArray, TextArray
from dubio.base.errors import InputError
from dubio.labels.answers import class_columns, read_answers, with_class_columns
from dubio.labels.columns import ROLES, Columns
from dubio.labels.folders import read_folder
from dubio.labels.labels import Labels, Votes, normalised
from dubio.labels.splits import SPLIT_NAMES
from dubio.tables import Table, read_table
from dubio.tables.reading import TableSource

LabelSource = TableSource | Table

MAX_LABEL_VALUES = 500_000_000


@dataclass(frozen=True)
class Sheet:
    """A label table, read.

    Attributes
    ----------
    labels
        What it says of each item.
    table
        One row for each item, in the same order: the item's first, less the columns that vary by annotator.
    label_columns
        The names, standard and the user's own, of the columns that are about labels and so are no features.
    """

    labels: Labels
    table: Table
    label_columns: tuple[str, ...] = ()

    def beside(self, frame: pd.DataFrame, to: Path) -> pd.DataFrame:
        """A frame with a row for each item, followed by the table's other columns, for the folder `to`."""
        return pd.concat([frame.reset_index(drop=True), self.table.carried(to, without=frame.columns)], axis=1)


def read_labels(source: LabelSource, columns: Columns | None = None, *, required: bool = True) -> Sheet:
    """Read a table of any form, or a folder with a subfolder for each class.

    Unless `required`, a table with no labels is read too: its items are all unlabelled.
    """
    columns = columns or Columns()
    table = with_class_columns(_open(source, columns))
    item_of_row, items = _identify(table)
    first_rows = np.flatnonzero(np.diff(np.maximum.accumulate(item_of_row), prepend=-1))
    answers = read_answers(table, columns)
    if required and not len(answers.row):
        raise InputError(
            f"{table.source} holds no labels. Fill in a label column, or p_<class> or n_<class> columns; "
            "or name yours with --label-column or --raters."
        )

    if len(items) * len(answers.classes) > MAX_LABEL_VALUES:
        raise InputError(
            f"{table.source} has {len(items):,} items of {len(answers.classes):,} classes. "
            f"Their product may be at most {MAX_LABEL_VALUES:,}."
        )

    annotator, annotators = _read_annotators(table, columns, answers.row, answers.rater)
    row_weights = _read_weights(table)
    # A weight sets a vote against the item's other votes; a row that says nothing lends its weight to none.
    weights = np.zeros(len(items))
    np.maximum.at(weights, item_of_row[answers.row], row_weights[answers.row])
    answer_items = item_of_row[answers.row]
    trust = np.divide(
        row_weights[answers.row],
        weights[answer_items],
        np.ones(len(answers.row)),
        where=weights[answer_items] > 0,
    )
    votes = Votes(answer_items, annotator, answers.label, answers.amount * trust, annotators)

    shared = {name: _shared_by_item(table, name, item_of_row, first_rows) for name in ("path", "patient", "split")}
    patients = _read_patients(table, shared["patient"], first_rows)
    labels = Labels(
        items=items,
        classes=answers.classes,
        distributions=normalised(votes.counts(len(items), len(answers.classes))),
        weights=weights,
        patients=patients,
        split=_read_split(table, shared["split"], patients, first_rows),
        votes=votes if votes.named or answers.counted else None,
        ordered=bool(columns.order),
    )
    by_annotator = ["annotator", "label", "weight", *class_columns(table)] if "annotator" in table else []
    cells = table.cells.drop(columns=by_annotator, errors="ignore").iloc[first_rows]
    cells = cells.assign(
        **{name: pd.Series(values, cells.index, object) for name, values in shared.items() if values is not None}
    )
    own_names = (*columns.renamed.values(), *columns.raters, *class_columns(table))
    return Sheet(
        labels,
        Table(cells, table.source, table.folder, table.decimal_comma),
        label_columns=(*(role for role in ROLES if role in table), *own_names),
    )


def read_items(source: LabelSource, columns: Columns | None = None) -> Sheet:
    """A table's items alone, for prediction: one for each row, whatever its labels and splits say."""
    columns = columns or Columns()
    table = _open(source, columns)
    if "annotator" in table:
        return read_labels(table, columns, required=False)
    named_by = next((name for name in ("item", "path") if name in table), None)
    labels = Labels.of(np.zeros((len(table), 0)), ())
    return Sheet(replace(labels, items=table.text(named_by)) if named_by else labels, table)


def _open(source: LabelSource, columns: Columns) -> Table:
    if isinstance(source, Table):
        return source
    if isinstance(source, str | os.PathLike) and Path(source).is_dir():
        return read_folder(Path(source))
    return read_table(source, [*ROLES, *(name.casefold() for name in columns.raters)], columns.renamed)


def _identify(table: Table) -> tuple[IntArray, TextArray]:
    """Each row's item, and the items' names in order of appearance."""
    column = next((name for name in ("item", "path") if name in table), None)
    if column is None:
        if "annotator" in table:
            raise InputError(f"{table.source} has an annotator column, so it needs an item or path column too.")
        return np.arange(len(table)), np.arange(len(table)).astype(str).astype(object)
    codes, items = table.coded(column)
    for row in np.flatnonzero((items == "")[codes])[:1]:
        raise table.error(row, f"{column} is empty.")
    if len(items) < len(table) and "annotator" not in table:
        row = np.argmax(codes != np.arange(len(table)))
        raise table.error(
            row,
            f"{items[codes[row]]} is in row {table.cells.index[codes[row]]} too. Keep one of them or, if they are "
            "several people's answers, add an annotator column.",
        )
    return codes, items


def _read_annotators(
    table: Table, columns: Columns, rows: IntArray, raters: IntArray
) -> tuple[IntArray, tuple[str, ...]]:
    if columns.raters:
        return raters, tuple(name.strip() for name in columns.raters)
    if "annotator" not in table:
        return raters, ("",)
    codes, names = table.names("annotator")
    for row in rows[codes[rows] < 0][:1]:
        raise table.error(row, "annotator is empty. Say who gave this answer.")
    return codes[rows], tuple(names)


def _read_weights(table: Table) -> FloatArray:
    if "weight" not in table:
        return np.ones(len(table))
    weights = table.numbers("weight")
    for row in np.flatnonzero((weights < 0) | np.isinf(weights))[:1]:
        raise table.error(row, f"weight is {weights[row]:g}. It must be a number from 0 up.")
    return np.nan_to_num(weights, nan=1)


def _shared_by_item(table: Table, column: str, item_of_row: IntArray, first_rows: IntArray) -> TextArray | None:
    """Each item's value in a column on which all its rows must agree, or None if the column is absent or empty."""
    if column not in table:
        return None
    if column == "path":
        codes, names = table.coded(column)
    else:
        codes, spelled = table.names(column)
        names = np.array(spelled, dtype=object)
    names = np.append(names, "")
    filled, by_item = np.flatnonzero((names != "")[codes]), np.full(len(first_rows), -1)
    by_item[item_of_row[filled[::-1]]] = codes[filled[::-1]]
    for row in filled[codes[filled] != by_item[item_of_row[filled]]][:1]:
        own, earlier = names[codes[row]], names[by_item[item_of_row[row]]]
        raise table.error(row, f"{column} is {own}, but an earlier row of the same item has {earlier}.")
    return names[by_item] if len(filled) else None


def _read_patients(table: Table, patients: TextArray | None, first_rows: IntArray) -> TextArray | None:
    for row in first_rows[patients == ""][:1] if patients is not None else ():
        raise table.error(row, "patient is empty, so this sample cannot be kept with its patient's others.")
    return patients


def _read_split(
    table: Table, spelled: TextArray | None, patients: TextArray | None, first_rows: IntArray
) -> TextArray | None:
    if spelled is None:
        return None
    codes, names = pd.factorize(spelled)
    split = np.array([SPLIT_NAMES.get(name.casefold(), "") for name in names], dtype=object)[codes]
    for item in np.flatnonzero(split == "")[:1]:
        raise table.error(first_rows[item], f"split is {spelled[item]!r}. Write train, valid or test.")
    if patients is not None:
        groups = pd.factorize(patients)[0]
        first = np.unique(groups, return_index=True)[1][groups]
        for item in np.flatnonzero(split != split[first])[:1]:
            raise table.error(
                first_rows[item],
                f"patient {patients[item]} is in {split[item]} here and in {split[first[item]]} in row "
                f"{table.cells.index[first_rows[first[item]]]}. Keep each patient on one side, or remove the "
                "split column and let dubio split.",
            )
    return split
