"""The steps that the table commands share."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd

from dubio.audit import Audit
from dubio.audit.leakage import column_warnings
from dubio.base.arrays import TextArray
from dubio.base.errors import InputError
from dubio.inputs import ArraySource, Features, Reading, Samples, read_samples
from dubio.inputs.features import (
    INPUT_ROW,
    ROLE_COLUMNS,
    feature_table,
    is_array,
    matched,
    one_row_each,
    table_features,
)
from dubio.inputs.selection import OWN
from dubio.labels import Columns, Labels, LabelSource, Sheet, hold_out, read_labels
from dubio.labels.copies import COPY_GROUP
from dubio.labels.scores import class_columns
from dubio.labels.splits import check_trainable, divisible
from dubio.metrics import subgroups
from dubio.models.hub import local_files
from dubio.results import Inputs, Job, Workspace
from dubio.tables import Table
from dubio.tables.names import name_key
from dubio.training.settings import Settings
from dubio.workflows.copies import copies_file, with_copies
from dubio.workflows.fairness import with_fair_test_labels

Folder = str | os.PathLike[str]

TEST_SHARE = 0.2


@dataclass(frozen=True)
class Data:
    """A label table and its samples, read and checked, with the files that they came from."""

    sheet: Sheet
    samples: Samples
    files: Inputs

    @classmethod
    def read(cls, table: LabelSource, features: ArraySource | None, columns: Columns | None, reading: Reading) -> Self:
        """Read them, with their copies marked so that no split separates those."""
        sheet, samples = read_labelled(table, features, columns, reading)
        return cls(sheet, samples, inputs_of(sheet, features))

    def job(self, command: str, products: Sequence[str], *options: object, model: Sequence[Path] = ()) -> Job:
        """A job that depends on these data and options, and reads the files of a `model` too."""
        depends_on = (sheet_content(self.sheet), self.samples.fingerprint, options)
        return Job(command, depends_on, products, [*self.files, *model])


def read_labelled(
    table: LabelSource,
    features: ArraySource | None,
    columns: Columns | None,
    reading: Reading,
    like: Mapping[str, Any] | None = None,
) -> tuple[Sheet, Samples]:
    """A label table and its samples. Patients, copies and a split count too where only the features name them."""
    sheet, beside = with_fair_test_labels(read_labels(table, columns)), features
    if features is not None and not is_array(features):
        features = open_features(features, table, columns)
        grouping, _ = one_row_each(
            features.only("item", "path", "annotator", "patient", "split", COPY_GROUP, INPUT_ROW)
        )
        sheet = sheet.grouped_by(beside := matched(grouping, sheet))
    samples = read_samples(sheet, features, reading, like)
    return with_copies(sheet, samples, beside), samples


def open_features(features: ArraySource, table: object, columns: Columns | None) -> Table:
    """A table of features. Where it is the label table itself, its columns have the same roles."""
    paths = [path.resolve() for path in files_among(features, table)]
    same = features is table or (len(paths) == 2 and paths[0] == paths[1])
    columns = columns if same and columns else Columns()
    renamed = {role: name for role, name in columns.renamed.items() if role in ROLE_COLUMNS}
    return feature_table(features, renamed, columns.sheet)


def read_frame(X: pd.DataFrame, labels: Labels) -> tuple[Features, Labels]:
    """A DataFrame's features, row for row, and the labels with its patients if they had none."""
    table = replace(feature_table(X), source="X")
    sheet = Sheet(labels, table.only()).grouped_by(table.only("patient"))
    features = table_features(table, sheet)
    # No label table explains these here, so they would vanish unnoticed.
    unused = dict.fromkeys(table.only("path", "label", "annotator", "split").columns, OWN)
    form = replace(features.preprocessing, left_out={**features.preprocessing.left_out, **unused})
    return Features(features.values, preprocessing=form), sheet.labels


def warn_of_columns(samples: Samples, labels: Labels) -> list[str]:
    """Issue the `column_warnings` to the caller's caller, who gets no summary, and return them."""
    sentences = column_warnings(samples, labels)
    for sentence in sentences:
        warnings.warn(sentence, stacklevel=3)
    return sentences


def check_auditable(labels: Labels, settings: Settings) -> None:
    """Refuse an audit in which no model could be blind to a label."""
    if not settings.folds:
        raise InputError("An audit needs 2 or more folds: a label is judged by a model that never trained on it.")
    check_trainable(labels)
    if not divisible(labels):
        raise InputError("An audit needs 2 or more patients: a label is judged by a model that never saw its patient.")


def files_among(*sources: object) -> list[Path]:
    """Those sources that are paths."""
    return [Path(source) for source in sources if isinstance(source, str | os.PathLike)]


def inputs_of(sheet: Sheet, *arrays: object) -> Inputs:
    """A label table with all that it names, and the files of its features or probabilities."""
    files = files_among(*arrays)
    return [sheet.table, *files, *(copies_file(path) for path in files if path.suffix.lower() == ".npy")]


def encoder_files(model: str | None) -> list[Path]:
    """The files of an encoder that is named by its folder."""
    return [path for path in local_files(model) if path.is_file()] if model else []


def table_name(table: Table) -> str:
    """What a report calls a table."""
    return "a folder of classes" if Path(table.source).is_dir() else Path(table.source).name


def sheet_content(sheet: Sheet) -> object:
    """All of a sheet that can reach an output, for a job's fingerprint."""
    table = sheet.table
    return sheet.labels, table.content, str(table.folder.resolve())


def model_content(settings: Settings) -> object:
    """The settings, and the files of an encoder that they name by its folder, for a job's fingerprint."""
    return replace(settings, device=""), encoder_files(settings.model)


def groups_by(table: Table, columns: Sequence[str]) -> dict[str, TextArray]:
    """Each item's value in the columns that results are to be broken down by."""
    groups = {}
    for column in [columns] if isinstance(columns, str) else columns:
        groups[column] = table.spelled(column)
        subgroups(column, groups[column])
    return groups


def is_simulated(table: Table) -> bool:
    """Whether the table says that any of its samples were simulated."""
    return bool(table.truths("simulated").any())


def split_for_training(labels: Labels, seed: int) -> Labels:
    """The labels with a test split, unless the table has a split of its own."""
    check_trainable(labels)
    return hold_out(labels, "test", TEST_SHARE, seed) if labels.split is None else labels


def with_split(sheet: Sheet, labels: Labels) -> Sheet:
    """The sheet, with a column for the split that was used."""
    if labels.split is None:
        return sheet
    return replace(sheet, table=sheet.table.with_text(split=labels.split))


def write_audit(work: Workspace, audit: Audit, sheet: Sheet) -> None:
    """Write `audit.csv`, with the table's other columns."""
    labels, frame = audit.labels, audit.frame()
    if labels.votes is not None and (labels.votes.named or not class_columns(sheet.table)):
        # One row stands for several annotators' here, and carries their consensus so that it still trains.
        scores = {f"p_{name}": labels.distributions[:, index] for index, name in enumerate(labels.classes)}
        frame = frame.assign(label=frame["given"], **scores, label_weight=labels.weights)
    frame = sheet.beside(frame, work.folder)
    # A column of "can't tell" would be taken for a class by the next command, unless told again.
    known = {name_key(name) for name in labels.classes}
    frame = frame.rename(
        columns={name: f"abstain_{name}" for name in class_columns(sheet.table) if name_key(name[2:]) not in known}
    )
    if INPUT_ROW not in frame:
        frame[INPUT_ROW] = frame.index
    work.write_table("audit.csv", frame.iloc[audit.ranking])


def audit_json(audit: Audit | None) -> dict[str, Any]:
    """What an audit adds to `metrics.json`."""
    return {"wrong_labels": asdict(audit.wrong_labels)} if audit else {}


def described(settings: Settings, samples: Samples, model: str) -> dict[str, str]:
    """How a model was made, for its report."""
    return {
        "Input": samples.preprocessing.kind,
        "Model": model,
        "Method": settings.method,
        "Cross-validation": f"{settings.folds} folds" if settings.folds else "none",
        "Weight of rare classes": f"frequency to the power −{settings.balance:g}" if settings.balance else "unchanged",
        "Seed": str(settings.seed),
    }
