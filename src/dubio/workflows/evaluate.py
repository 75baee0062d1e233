"""`dubio evaluate`: how a run does on a labelled table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from dubio import metrics
from dubio.base.errors import InputError, listing
from dubio.base.files import write_json
from dubio.inputs import ArraySource, Reading
from dubio.labels import Columns, Labels, LabelSource
from dubio.report import Findings, write_report
from dubio.results import Output, Workspace, produce
from dubio.tables import Table
from dubio.tables.names import name_key
from dubio.workflows.common import Data, Folder, groups_by, inputs_of, is_simulated, read_labelled, table_name
from dubio.workflows.fairness import fair_test, patient_tables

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
    keep_known_patients: bool = False,
    sample_rate: float | None = None,
    slide_mpp: float | None = None,
    rename: Mapping[str, str] | None = None,
    seed: int = 0,
    device: str = "auto",
    pseudonyms: bool = False,
    overwrite: bool = False,
) -> Output:
    """Score a run against a table's labels: those of its test split if it has one, and else all.

    Samples that the model trained on are left out, and so are others of the same patients.

    Parameters
    ----------
    by
        Columns by which to break the results down.
    positive
        Classes to merge into one finding, as in "any cancer against healthy". By default, the run's.
    reference
        Whether the labels are the reference standard, so that the report does not warn that they may be wrong.
    keep_known_patients
        Whether to score new samples whose patients have the names of some that the run trained on.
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
            keep_known_patients=keep_known_patients,
            pseudonyms=pseudonyms,
            overwrite=overwrite,
        )
    sheet, samples = read_labelled(table, features, columns, Reading(sample_rate=sample_rate), model.preprocessing)
    labels = _over_classes(sheet.labels, model.classes, model.ordered)
    groups = groups_by(sheet.table, by)
    sensitivity = None if positive else model.settings.get("sensitivity")
    positive = positive or model.settings.get("positive", ())
    metrics.positive_classes(labels.classes, positive)
    rows = labels.within("test") if labels.within("test").any() else labels.labelled
    seen = model.trained_on(samples) | labels.leaked
    rows, remarks = fair_test(Path(run), labels, sheet.table, rows, seen, keep_patients=keep_known_patients)
    run_files = [Path(run, DESCRIPTION), Path(run, WEIGHTS), *patient_tables(Path(run))]
    data = Data(sheet, samples, inputs_of(sheet, features))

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
        trained_on = work.names.show("training table", str(model.provenance.get("table", "unknown")))
        findings = Findings(
            title=f"A model tested on {work.names.show('table', table_name(sheet.table))}",
            labels=labels,
            test=evaluation,
            settings={"Model": model.description, "Trained on": trained_on},
            lead=remarks,
            notes=[*model.decision.described(model.classes), *sheet.notes],
            simulated=is_simulated(sheet.table) or model.simulated,
            reference=reference,
            sensitivity=sensitivity,
            names=work.names,
        )
        return write_report(work.staged / "report.html", findings)

    job = data.job(
        "evaluate", PRODUCTS, run_files, list(groups), list(positive), reference, remarks, seed, model=run_files
    )
    return produce(output, job, make, overwrite=overwrite, pseudonyms=pseudonyms)


def _over_classes(labels: Labels, classes: Sequence[str], ordered: bool) -> Labels:
    """The labels over the model's classes, in the table's order of grades if it gives one."""
    if labels.ordered:
        grades = [name_key(name) for name in labels.classes]
        if missing := [name for name in classes if name_key(name) not in grades]:
            raise InputError(f"The model also knows {listing(missing)}, which --order leaves out. List every class.")
        classes = sorted(classes, key=lambda name: grades.index(name_key(name)))
    return replace(labels.with_classes(classes, "the model"), ordered=ordered or labels.ordered)
