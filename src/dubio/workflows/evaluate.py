"""`dubio evaluate`: how a run does on a labelled table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from dubio import metrics
from dubio.base.arrays import BoolArray
from dubio.base.errors import InputError, listing
from dubio.base.files import write_json
from dubio.inputs import ArraySource, Reading
from dubio.labels import Columns, Labels, LabelSource
from dubio.report import Findings, write_report
from dubio.results import Output, Workspace, produce
from dubio.tables import Table
from dubio.tables.names import name_key
from dubio.workflows.common import Data, Folder, files_among, groups_by, is_simulated, read_labelled

PRODUCTS = ("metrics.json", "predictions.csv", "report.html")


def evaluate(
    run: Folder,
    table: LabelSource,
    output: Folder,
    *,
    features: ArraySource | None = None,
    columns: Columns | None = None,
    by: Sequence[str] = (),
    positive: Sequence[str] = (),
    reference: bool = False,
    sample_rate: float | None = None,
    slide_mpp: float | None = None,
    rename: Mapping[str, str] | None = None,
    seed: int = 0,
    device: str = "auto",
    overwrite: bool = False,
) -> Output:
    """Score a run against a table's labels: those of its test split if it has one, and else all.

    Samples that the model trained on are left out.

    Parameters
    ----------
    by
        Columns by which to break the results down.
    positive
        Classes to merge into one finding, as in "any cancer against healthy". By default, the run's.
    reference
        Whether the labels are the reference standard, so that the report does not warn that they may be wrong.
    slide_mpp, rename
        For a run on slides, as in `map_slides`.
    """
    from dubio.training.run import DESCRIPTION, WEIGHTS, Run

    model = Run.load(run)
    if model.preprocessing["kind"] == "tiles":
        from dubio.workflows.slides import evaluate_slides

        if positive:
            raise InputError("On slides, all the grades together are the finding. Leave out --positive.")
        assert not isinstance(table, Table), "Only other workflows hold a Table, and none of them a slide table."
        return evaluate_slides(
            run,
            table,
            output,
            by=by,
            rename=rename,
            slide_mpp=slide_mpp,
            columns=columns,
            seed=seed,
            device=device,
            overwrite=overwrite,
        )
    sheet, samples = read_labelled(table, features, columns, Reading(sample_rate=sample_rate), model.preprocessing)
    labels = _over_classes(sheet.labels, model.classes, model.ordered)
    groups = groups_by(sheet.table, by)
    sensitivity = None if positive else model.settings.get("sensitivity")
    positive = positive or model.settings.get("positive", ())
    metrics.positive_classes(labels.classes, positive)
    rows, remarks = _fair_test(labels, model.trained_on(samples))
    run_files = [Path(run, name) for name in (DESCRIPTION, WEIGHTS)]
    data = Data(sheet, samples, [*files_among(table, features), *run_files])

    def make(work: Workspace) -> list[str]:
        predictions = model.predict(samples, labels.items, device)
        work.write_table("predictions.csv", sheet.beside(predictions.frame(), work.folder))
        evaluation = metrics.evaluate(
            labels.take(rows),
            predictions.take(rows).in_order(labels.classes),
            by={column: values[rows] for column, values in groups.items()},
            positive=positive,
            seed=seed,
        )
        write_json(work.staged / "metrics.json", evaluation.as_json())
        findings = Findings(
            title=f"{Path(run).resolve().name} on {Path(sheet.table.source).name}",
            labels=labels,
            test=evaluation,
            settings={"Model": model.description, "Trained on": str(model.provenance.get("table", "unknown"))},
            lead=remarks,
            notes=[*model.decision.described(model.classes), *sheet.notes],
            simulated=is_simulated(sheet.table) or model.simulated,
            reference=reference,
            sensitivity=sensitivity,
        )
        return write_report(work.staged / "report.html", findings)

    job = data.job("evaluate", PRODUCTS, run_files, list(groups), list(positive), reference, seed)
    return produce(output, job, make, overwrite=overwrite)


def _over_classes(labels: Labels, classes: Sequence[str], ordered: bool) -> Labels:
    """The labels over the model's classes, in the table's order of grades if it gives one."""
    if labels.ordered:
        grades = [name_key(name) for name in labels.classes]
        if missing := [name for name in classes if name_key(name) not in grades]:
            raise InputError(f"The model also knows {listing(missing)}, which --order leaves out. List every class.")
        classes = sorted(classes, key=lambda name: grades.index(name_key(name)))
    return replace(labels.with_classes(classes, "the model"), ordered=ordered or labels.ordered)


def _fair_test(labels: Labels, trained_on: BoolArray) -> tuple[BoolArray, list[str]]:
    """The items to score, and what a reader must know about that choice."""
    rows = labels.within("test") if labels.within("test").any() else labels.labelled
    trained_on = trained_on | labels.leaked
    if not (rows & trained_on).any():
        return rows, []
    if not (rows & ~trained_on).any():
        return rows, ["The model trained on every one of these samples, so these scores flatter it and are no test."]
    return rows & ~trained_on, [
        f"Left out: {(rows & trained_on).sum():,} of the samples, which the model trained on, or on a copy."
    ]
