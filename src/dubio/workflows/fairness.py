"""Which of a table's samples are a fair test of a run."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from dubio.base.arrays import BoolArray
from dubio.labels import Labels, Sheet, normalised
from dubio.tables import Table, read_table
from dubio.tables.names import name_key

# For a run that has no other table with its patients and its split. The model's own files name nobody.
PATIENTS = "patients.csv"
_TABLES = ("audit.csv", "tiles.csv", PATIENTS)
# The columns in which a consensus that features helped to decide keeps its test rows' scores from the votes alone.
BY_VOTES = "votes_p_"


def with_fair_test_labels(sheet: Sheet) -> Sheet:
    """The sheet, with test labels that no features helped to decide. A label that has since been reviewed stays."""
    table, labels = sheet.table, sheet.labels
    if not labels.classes or not all(BY_VOTES + name in table for name in labels.classes):
        return sheet
    scores = np.stack([table.numbers(BY_VOTES + name) for name in labels.classes], axis=1)
    unreviewed = table.text("reviewed_by") == "" if "reviewed_by" in table else True
    rows = labels.within("test") & unreviewed & ~np.isnan(scores).any(axis=1)
    return replace(
        sheet, labels=replace(labels, distributions=np.where(rows[:, None], normalised(scores), labels.distributions))
    )


def patient_tables(run: Path) -> list[Path]:
    """The tables of a run that may name the patients it trained on."""
    return [path for name in _TABLES if (path := run / name).is_file()]


def fair_test(
    run: Path, labels: Labels, table: Table, rows: BoolArray, seen: BoolArray, *, keep_patients: bool
) -> tuple[BoolArray, list[str]]:
    """Those `rows` that the run never trained on, nor on their patient; and what a reader must know about that."""
    if not (rows & ~seen).any():
        return rows, ["The model trained on every one of these samples, so these scores flatter it and are no test."]
    remarks = []
    if repeated := (rows & seen).sum():
        remarks.append(f"Left out: {repeated:,} of the samples, which the model trained on, or on a copy.")
    rows = rows & ~seen
    if labels.patients is None or "patient" not in table:
        return rows, remarks
    if (trained := _trained_patients(run)) is None:
        return rows, [*remarks, "The run does not name its patients, so make sure that none of these is among them."]
    known = rows & np.array([name_key(name) in trained for name in labels.patients], dtype=bool)
    if not known.any():
        return rows, remarks
    whose = f"{known.sum():,} of the samples, whose patients have the names of some that the model trained on"
    if keep_patients:
        return rows, [*remarks, f"Scored as asked: {whose}. If they are the same people, the scores flatter it."]
    advice = "If they are other people, or you mean to test on the same ones, add --keep-known-patients."
    if not (rows & ~known).any():
        row = known.argmax()
        raise table.error(
            row, f"the model trained on patient {labels.patients[row]}, and on every other one here. {advice}"
        )
    return rows & ~known, [*remarks, f"Left out: {whose}. {advice}"]


def _trained_patients(run: Path) -> set[str] | None:
    for path in patient_tables(run):
        table = read_table(path, ("patient", "split", "given"))
        if "patient" in table and "split" in table:
            trained = table.text("split") == "train"
            if "given" in table:
                trained &= table.text("given") != ""
            return set(map(name_key, set(table.text("patient")[trained])))
    return None
