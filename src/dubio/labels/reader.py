"""The one reader for label tables."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self, TypeGuard

import numpy as np
import pandas as pd

from dubio.base.arrays import BoolArray, FloatArray, IntArray, TextArray
from dubio.base.errors import InputError, listing
from dubio.labels.answers import Answers, read_answers
from dubio.labels.columns import ROLES, Columns
from dubio.labels.folders import read_folder
from dubio.labels.labels import Labels, Votes, normalised, numbered
from dubio.labels.scores import class_columns, under_predictions, with_class_columns
from dubio.labels.splits import SPLIT_NAMES
from dubio.tables import Table, read_table
from dubio.tables.column import Column, first_rows
from dubio.tables.gaps import are_gaps
from dubio.tables.header import CASE_NAME
from dubio.tables.names import plain_name
from dubio.tables.reading import TableSource

LabelSource = TableSource | Table
Repeats = Literal["never", "alike", "always"]

MAX_LABEL_VALUES = 500_000_000

_SHARED_BY_ITEM = ("path", "patient", "split")


@dataclass(frozen=True)
class Sheet:
    """A label table, read.

    Attributes
    ----------
    labels
        What it says of each item.
    table
        One row for each item, in the same order: the item's first, less the columns that vary by vote.
    label_columns
        The names, standard and the user's own, of the columns that are about labels and so are no features.
    roles
        For each role that a column has, the table's name for that column.
    """

    labels: Labels
    table: Table
    label_columns: tuple[str, ...] = ()
    roles: Mapping[str, str] = field(default_factory=dict)

    @property
    def notes(self) -> list[str]:
        """Sentences for a summary: which column was taken for each role, and what was guessed or skipped."""
        roles = [role if name == role else f"{role} from {name}" for role, name in self.roles.items()]
        lacking = [] if "patient" in self.roles else ["none names patients"]
        return [f"Columns read: {'; '.join(roles + lacking)}.", *self.table.notes]

    def beside(self, frame: pd.DataFrame, to: Path) -> pd.DataFrame:
        """A frame with a row for each item, followed by the table's other columns, for the folder `to`."""
        table = under_predictions(self.table) if "predicted" in frame and "given" not in frame else self.table
        return pd.concat([frame.reset_index(drop=True), table.carried(to, without=frame.columns)], axis=1)

    def grouped_by(self, other: Table) -> Self:
        """With the patients and the split that another table of the same items has, where this one has none."""
        lacking = [
            name for name, own in (("patient", self.labels.patients), ("split", self.labels.split)) if own is None
        ]
        taken = {name: _spelled(other, name) for name in lacking if name in other}
        notes = tuple(dict.fromkeys([*self.table.notes, *other.notes]))
        table = replace(self.table, cells={**self.table.cells, **taken}, notes=notes)
        if not taken:
            return replace(self, table=table)
        blamed = _with_lone_cases(replace(other, cells=table.cells))
        roles = {**self.roles, **{name: f"the features' {other.headers.get(name, name)}" for name in taken}}
        return replace(
            self, labels=_grouped(self.labels, blamed), table=replace(table, cells=blamed.cells), roles=roles
        )


def read_labels(
    source: LabelSource, columns: Columns | None = None, *, required: bool = True, repeats: Repeats = "alike"
) -> Sheet:
    """Read a table of any form, or a folder with a subfolder for each class.

    Unless `required`, a table with no labels is read too: its items are all unlabelled. `repeats` says when several
    rows of one item, with no annotator, are anonymous votes: never, if their other columns are alike, or always.
    """
    columns = columns or Columns()
    table = _open(source, columns, strict=required)
    item_of_row, items = _identify(table)
    firsts = first_rows(item_of_row)
    repeated = len(items) < len(table)
    if repeated and "annotator" not in table:
        _check_repeats(table, items[item_of_row], firsts[item_of_row], "never" if columns.raters else repeats)
    # A folder's name is a class whatever it is, and so is one that an audit has written.
    stating = "label" if _is_folder(source) else "given" if "error_probability" in table else ""
    answers = read_answers(table, columns, table.names(stating)[1] if stating in table else ())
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
    answer_items = item_of_row[answers.row]
    weights, amounts = _weighed(table, answers, answer_items, len(items))
    votes = Votes(answer_items, annotator, answers.label, amounts, annotators)

    by_item = _with_lone_cases(_by_item(table, item_of_row, firsts))
    if answers.missing:
        note = f"Read as no label: {listing(map(repr, answers.missing))}. To keep a class of that name, use --order."
        by_item = replace(by_item, notes=(*by_item.notes, note))
    labels = Labels(
        items=items,
        classes=answers.classes,
        distributions=normalised(votes.counts(len(items), len(answers.classes))),
        weights=weights,
        votes=votes if votes.named or answers.counted or repeated else None,
        ordered=bool(columns.order),
    )
    own_names = (*columns.renamed.values(), *columns.raters, *class_columns(table))
    roles = {role: table.headers.get(role, role) for role in ROLES if role in table}
    label_columns = (*roles, *own_names)
    if columns.raters:
        roles["label"] = listing(columns.raters)
    elif scored := class_columns(table):
        roles["votes" if answers.counted else "scores"] = listing(scored)
    return Sheet(_grouped(labels, by_item), by_item, label_columns, roles)


def read_items(source: LabelSource, columns: Columns | None = None) -> Sheet:
    """A table's items alone, for prediction: one for each row, whatever its labels and splits say."""
    columns = columns or Columns()
    table = _open(source, columns)
    if "annotator" in table:
        return read_labels(table, columns, required=False)
    named_by = next((name for name in ("item", "path") if name in table), None)
    labels = Labels.of(np.zeros((len(table), 0)), ())
    return Sheet(replace(labels, items=table.text(named_by)) if named_by else labels, table)


def _is_folder(source: LabelSource) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(source, str | os.PathLike) and Path(source).is_dir()


def _open(source: LabelSource, columns: Columns, *, strict: bool = False) -> Table:
    if _is_folder(source):
        return read_folder(Path(source))
    known = [*ROLES, *(name.casefold() for name in columns.raters)]
    table = source if isinstance(source, Table) else read_table(source, known, columns.renamed, sheet=columns.sheet)
    return with_class_columns(table, columns.raters, [*columns.abstain, *columns.order], strict=strict)


def _identify(table: Table) -> tuple[IntArray, TextArray]:
    """Each row's item, and the items' names in order of appearance."""
    column = next((name for name in ("item", "path") if name in table), None)
    if column is None:
        if "annotator" in table:
            raise InputError(f"{table.source} has an annotator column, so it needs an item or path column too.")
        return np.arange(len(table)), numbered(len(table))
    codes, items = table.coded(column)
    for row in np.flatnonzero(table.cells[column].empty)[:1]:
        raise table.error(row, f"{column} is empty.")
    shared = np.flatnonzero(np.bincount(codes) > 1)
    if len(nameless := shared[are_gaps(items[shared])]):
        raise table.error(
            np.argmax(codes == nameless[0]), f"{column} is {items[nameless[0]]}. Give each sample a name."
        )
    return codes, items


def _check_repeats(table: Table, item: TextArray, first: IntArray, repeats: Repeats) -> None:
    """Refuse rows that may be different samples under one name. Each row has its `item` and that item's `first` row."""

    def refuse(rows: BoolArray, problem: str) -> None:
        if rows.any():
            row = rows.argmax()
            raise table.error(row, f"{item[row]} is in row {table.row_numbers[first[row]]} too{problem}")

    if repeats == "never":
        refuse(first != np.arange(len(table)), ". Keep one of them.")
    if repeats == "alike":
        for name, column in table.without([*ROLES, *class_columns(table)]).cells.items():
            codes, _ = column.coded
            refuse(
                codes != codes[first],
                f", with another {name}. Give each sample its own name. If the rows are votes on one sample, "
                f"remove {name} or name the voters in an annotator column.",
            )


def _read_annotators(
    table: Table, columns: Columns, rows: IntArray, raters: IntArray
) -> tuple[IntArray, tuple[str, ...]]:
    if columns.raters:
        return raters, tuple(name.strip() for name in columns.raters)
    if "annotator" not in table:
        return raters, ("",)
    codes, names = table.names("annotator")
    for row in rows[(answered_by := codes[rows]) < 0][:1]:
        raise table.error(row, "annotator is empty. Say who gave this answer.")
    return answered_by, tuple(names)


def _weighed(table: Table, answers: Answers, items: IntArray, count: int) -> tuple[FloatArray, FloatArray]:
    """Each item's weight, the highest of its answers'; and each answer's amount, set against the item's others."""
    weights = np.zeros(count)
    if "label_weight" not in table:
        weights[items] = 1
        return weights, answers.amount
    by_row = table.numbers("label_weight")
    for row in np.flatnonzero((by_row < 0) | np.isinf(by_row))[:1]:
        raise table.error(row, f"label_weight is {by_row[row]:g}. It must be a number from 0 up.")
    own = np.nan_to_num(by_row, nan=1)[answers.row]
    np.maximum.at(weights, items, own)
    return weights, answers.amount * np.divide(own, weights[items], np.ones(len(own)), where=weights[items] > 0)


def _by_item(table: Table, item_of_row: IntArray, firsts: IntArray) -> Table:
    """The `Sheet.table`, in which a patient and a split have one spelling each."""
    columns = {name: _agreed(table, name, item_of_row, firsts) for name in _SHARED_BY_ITEM if name in table}
    if "annotator" in table or len(firsts) < len(table):
        table = table.without(["annotator", "label", "label_weight", *class_columns(table)]).take(firsts)
    return replace(table, cells={**table.cells, **columns})


def _spelled(table: Table, column: str) -> Column:
    """A column of names with one spelling each, and with NA and the like as empty cells."""
    codes, names = table.names(column)
    return Column.from_codes(codes, np.where(are_gaps(names), "", np.array(names, dtype=object)))


def _with_lone_cases(table: Table) -> Table:
    """Where a column like `case.id` stands in for the patients, a row without a case is a patient of its own."""
    if not re.fullmatch(CASE_NAME, plain_name(table.headers.get("patient", ""))):
        return table
    cases = table.cells["patient"]
    # Named after the table, so that they are not taken for another table's patients.
    alone = f"{Path(table.source).name}, sample " + numbered(len(table))
    return table.with_text(patient=np.where(cases.empty, alone, cases.text))


def _agreed(table: Table, column: str, item_of_row: IntArray, firsts: IntArray) -> Column:
    """Each item's value in a column on which all its rows must agree, unless they leave it empty."""
    cells = table.cells[column] if column == "path" else _spelled(table, column)
    if len(firsts) == len(table):
        return cells
    (codes, names), filled, source = cells.coded, np.flatnonzero(~cells.empty), firsts.copy()
    source[item_of_row[filled[::-1]]] = filled[::-1]
    for row in filled[codes[filled] != codes[source[item_of_row[filled]]]][:1]:
        own, earlier = names[codes[row]], names[codes[source[item_of_row[row]]]]
        raise table.error(row, f"{column} is {own}, but an earlier row of the same item has {earlier}.")
    return Column.from_codes(codes[source], names)


def _grouped(labels: Labels, by_item: Table) -> Labels:
    patients = _read_patients(by_item)
    return replace(labels, patients=None if patients is None else patients.text, split=_read_split(by_item, patients))


def _read_patients(table: Table) -> Column | None:
    if "patient" not in table or (unnamed := table.cells["patient"].empty).all():
        return None
    for item in np.flatnonzero(unnamed)[:1]:
        raise table.error(
            item,
            f"{table.headers.get('patient', 'patient')} is empty, or NA or the like, so this sample cannot be kept "
            "with its patient's others. Fill it in, or name another column with --patient-column.",
        )
    return table.cells["patient"]


def _read_split(table: Table, patients: Column | None) -> TextArray | None:
    if "split" not in table or table.cells["split"].empty.all():
        return None
    codes, names = table.coded("split")
    split = Column.from_codes(codes, [SPLIT_NAMES.get(name.casefold(), "") for name in names])
    for item in np.flatnonzero(split.empty)[:1]:
        raise table.error(item, f"split is {names[codes[item]]!r}. Write train, valid or test.")
    if patients is not None:
        (groups, _), (sides, _) = patients.coded, split.coded
        first = first_rows(groups)[groups]
        for item in np.flatnonzero(sides != sides[first])[:1]:
            raise table.error(
                item,
                f"patient {patients.text[item]} is in {split.text[item]} here and in {split.text[first[item]]} in row "
                f"{table.row_numbers[first[item]]}. Keep each patient on one side, or remove the split column and "
                "let dubio split.",
            )
    return split.text
