"""`dubio audit`: which labels to look at again."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from dubio.audit import Audit
from dubio.audit.in_sample import in_sample_warnings
from dubio.audit.judging import judge
from dubio.audit.leakage import column_warnings
from dubio.audit.probabilities import read_probabilities
from dubio.base.errors import InputError
from dubio.base.files import write_json
from dubio.inputs import ArraySource, Reading, Samples
from dubio.labels import Columns, LabelSource, Sheet, read_labels
from dubio.labels.consensus import with_consensus
from dubio.labels.splits import check_trainable
from dubio.metrics import evaluate
from dubio.report import Findings, write_report
from dubio.results import Job, Output, Workspace, produce
from dubio.training.settings import Settings
from dubio.workflows.common import (
    Data,
    Folder,
    audit_json,
    check_auditable,
    described,
    encoder_files,
    inputs_of,
    is_simulated,
    model_content,
    sheet_content,
    table_name,
    write_audit,
)
from dubio.workflows.copies import with_copies

PRODUCTS = ("audit.csv", "metrics.json", "report.html")


def audit_labels(
    table: LabelSource,
    output: Folder,
    *,
    features: ArraySource | None = None,
    probs: ArraySource | None = None,
    columns: Columns | None = None,
    ignore: Sequence[str] = (),
    sample_rate: float | None = None,
    pseudonyms: bool = False,
    overwrite: bool = False,
    **settings: Any,
) -> Output:
    """Rank every label by the chance that it is wrong, and write `audit.csv` and a report.

    Parameters
    ----------
    probs
        Any model's out-of-fold probabilities, as an array, an .npy file or a table of `p_<class>` columns.
        With them nothing is trained.

    The other parameters are those of `train`.
    """
    chosen = Settings(**settings)
    if probs is None:
        reading = Reading(chosen.size, sample_rate, ignore)
        job, make = _by_training(Data.read(table, features, columns, reading), chosen)
    elif features is None:
        job, make = _by_probabilities(with_copies(read_labels(table, columns)), probs, chosen)
    else:
        raise InputError("Give --features or --probs, not both.")
    return produce(output, job, make, overwrite=overwrite, pseudonyms=pseudonyms)


def _by_training(data: Data, settings: Settings) -> tuple[Job, Callable[[Workspace], list[str]]]:
    check_auditable(data.sheet.labels, settings)

    def make(work: Workspace) -> list[str]:
        from dubio.training.fitting import fit

        fitted = fit(data.samples, with_consensus(data.sheet.labels), settings, work.scratch)
        assert fitted.audit is not None
        how = described(settings, data.samples, fitted.run.description)
        return _write(work, data.sheet, fitted.audit, data.samples, how, settings.seed)

    return data.job("audit", PRODUCTS, model_content(settings), model=encoder_files(settings.model)), make


def _by_probabilities(
    sheet: Sheet, probs: ArraySource, settings: Settings
) -> tuple[Job, Callable[[Workspace], list[str]]]:
    predictions = read_probabilities(probs, sheet)
    sheet = replace(sheet, labels=sheet.labels.with_classes(predictions.classes, "the table of probabilities"))
    check_trainable(replace(sheet.labels, split=None))

    def make(work: Workspace) -> list[str]:
        how = {"Model": "Out-of-fold probabilities that were given"}
        audit = judge(with_consensus(sheet.labels), predictions, reference=settings.reference)
        return _write(work, sheet, audit, None, how, settings.seed)

    return Job(
        "audit",
        (sheet_content(sheet), predictions, settings.seed, settings.reference),
        PRODUCTS,
        inputs_of(sheet, probs),
    ), make


def _write(
    work: Workspace,
    sheet: Sheet,
    audit: Audit,
    samples: Samples | None,
    how: Mapping[str, str],
    seed: int,
) -> list[str]:
    fair = ~sheet.labels.leaked
    evaluation = evaluate(sheet.labels.take(fair), audit.predictions.take(fair), seed=seed)
    write_audit(work, audit, sheet)
    scores = {"scored_on": "out-of-fold predictions", **evaluation.as_json(), **audit_json(audit)}
    write_json(work.staged / "metrics.json", scores)
    findings = Findings(
        title=f"An audit of {work.names.show('table', table_name(sheet.table))}",
        labels=sheet.labels,
        cross_validated=evaluation,
        audit=audit,
        samples=samples,
        settings=how,
        lead=column_warnings(samples, audit.labels) if samples else in_sample_warnings(sheet.labels, audit.predictions),
        notes=sheet.notes,
        reference=audit.reference,
        simulated=is_simulated(sheet.table),
        names=work.names,
    )
    return write_report(work.staged / "report.html", findings)
