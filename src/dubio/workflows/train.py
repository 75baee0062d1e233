"""`dubio train`: from a table of doubtful labels to a model, an audit and a report."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import pandas as pd

from dubio.audit.leakage import column_warnings
from dubio.base.arrays import BoolArray, TextArray
from dubio.base.files import write_json
from dubio.inputs import ArraySource, Reading
from dubio.labels import Columns, Labels, LabelSource
from dubio.labels.consensus import with_consensus
from dubio.labels.splits import divisible
from dubio.metrics import Evaluation, evaluate
from dubio.report import Findings, write_report
from dubio.results import Output, Predictions, Workspace
from dubio.training.settings import Settings
from dubio.workflows.common import (
    Data,
    Folder,
    audit_json,
    described,
    encoder_files,
    groups_by,
    is_simulated,
    model_content,
    split_for_training,
    table_name,
    with_split,
    write_audit,
)
from dubio.workflows.fairness import PATIENTS
from dubio.workflows.together import produce_together

if TYPE_CHECKING:
    from dubio.training.fitting import Fitted

PRODUCTS = ("model.safetensors", "run.json", "metrics.json", "audit.csv", "report.html")
_ONE_PATIENT = (
    "All the training samples are one patient's, or joined by copies, so there is no cross-validation and no audit."
)


class Scored(Protocol):
    """Scores that can go into `metrics.json`."""

    def as_json(self) -> dict[str, Any]:
        """Them, as plain values."""


def train(
    table: LabelSource,
    output: Folder,
    *,
    features: ArraySource | None = None,
    columns: Columns | None = None,
    ignore: Sequence[str] = (),
    by: Sequence[str] = (),
    sample_rate: float | None = None,
    pseudonyms: bool = False,
    overwrite: bool = False,
    **settings: Any,
) -> Output:
    """Train a classifier, score it on the test split, audit the labels, and write all that to a run folder.

    Parameters
    ----------
    table
        A label table, as a file or a DataFrame, or a folder with a subfolder for each class.
    features
        An array, an .npy file or a table. Without it, the table's `path` column names images or signals.
    ignore
        Columns of a table of features that are not to be used.
    by
        Columns by which to break the results down.
    sample_rate
        That of .npy signals, in Hz.
    pseudonyms
        Whether the report shows numbers for the names of samples, files and people. `report_key.csv` is the key.
    **settings
        The fields of `Settings`, such as `method`, `model`, `finetune`, `folds` and `seed`.
    """
    chosen = Settings(**settings)
    data = Data.read(table, features, columns, Reading(chosen.size, sample_rate, ignore))
    groups = groups_by(data.sheet.table, by)
    job = data.job("train", PRODUCTS, model_content(chosen), list(groups), model=encoder_files(chosen.model))
    labels = split_for_training(data.sheet.labels, chosen.seed)

    def fitted(scratch: Path | None) -> "Fitted":
        from dubio.training.fitting import fit

        return fit(data.samples, with_consensus(labels), chosen, scratch)

    return produce_together(
        output,
        job,
        fitted,
        lambda work, result: _write(work, data, result, chosen, groups),
        overwrite=overwrite,
        pseudonyms=pseudonyms,
    )


def _write(
    work: Workspace, data: Data, fitted: "Fitted", settings: Settings, groups: Mapping[str, TextArray]
) -> list[str]:
    labels, simulated = replace(data.sheet.labels, split=fitted.labels.split), is_simulated(data.sheet.table)
    provenance = {"table": work.names.show("table", table_name(data.sheet.table)), "simulated": simulated}
    replace(fitted.run, provenance=provenance).save(work.staged)

    def scored(rows: BoolArray) -> Evaluation | None:
        return _scored(
            labels, fitted.predictions, rows & fitted.predictions.out_of_fold & ~labels.leaked, groups, settings
        )

    test = scored(labels.within("test"))
    cross_validated = settings.folds and not settings.finetune
    held_out = scored(~labels.within("test")) if cross_validated or test is None else None
    audit = fitted.audit
    write_json(work.staged / "metrics.json", metrics_json(test, held_out) | audit_json(audit))
    if audit:
        write_audit(work, audit, with_split(data.sheet, labels))
    elif labels.patients is not None:
        trained = pd.unique(labels.patients[labels.within("train")])
        work.write_table(PATIENTS, pd.DataFrame({"patient": trained, "split": "train"}))
    findings = Findings(
        title=f"A model trained on {provenance['table']}",
        labels=labels,
        test=test,
        cross_validated=held_out,
        audit=audit,
        history=fitted.history,
        samples=data.samples,
        settings=described(settings, data.samples, fitted.run.description),
        lead=column_warnings(data.samples, fitted.labels) + ([] if divisible(labels) else [_ONE_PATIENT]),
        notes=[*fitted.run.decision.described(labels.classes), *data.sheet.notes],
        simulated=simulated,
        reference=settings.reference,
        sensitivity=settings.sensitivity,
        names=work.names,
    )
    return write_report(work.staged / "report.html", findings)


def _scored(
    labels: Labels, predictions: Predictions, rows: BoolArray, groups: Mapping[str, TextArray], settings: Settings
) -> Evaluation | None:
    if not rows.any():
        return None
    by = {column: values[rows] for column, values in groups.items()}
    return evaluate(labels.take(rows), predictions.take(rows), by=by, positive=settings.positive, seed=settings.seed)


def metrics_json(test: Scored | None, held_out: Scored | None) -> dict[str, Any]:
    """The test split's scores at the top; without one, those of the other held-out labels."""
    if test is None:
        return {"scored_on": "held-out training labels", **(held_out.as_json() if held_out else {})}
    return {"scored_on": "test", **test.as_json(), **({"cross_validated": held_out.as_json()} if held_out else {})}
