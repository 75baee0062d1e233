"""The sections on how well the model does."""

from collections.abc import Mapping

import numpy as np

from dubio.metrics import Evaluation, Scores
from dubio.metrics.scores import ClassScores
from dubio.report.blocks import Bar, Block, Fold, Grid, Matrix, Row, Stat, Text
from dubio.report.estimates import MEASURES, interval, stat, thousandths
from dubio.report.findings import Findings
from dubio.report.page import Section
from dubio.report.panel import raters_section
from dubio.report.plots import referral_chart, reliability_chart, roc_chart
from dubio.report.wording import percent
from dubio.results import Names

_SMALL_MATRIX = 6
_LARGEST_MATRIX = 40
_UNFOLDED_ROWS = 12
_KINDS_OF_NAME = {"item": "sample", "path": "sample", "annotator": "rater", "patient": "patient", "slide": "slide"}


def performance_sections(findings: Findings) -> list[Section]:
    """The scores and plots, then any breakdowns and the comparison with the raters."""
    if not (evaluation := findings.evaluation):
        return []
    columns = {"Test": findings.test, "Held out in training": findings.cross_validated}
    resampled = "patients" if evaluation.by_patient else "samples"
    blocks: list[Block] = [
        Text(f"{_reference(findings)} Small figures are 95% intervals, from resampling {resampled}."),
        _overall({name: each.scores for name, each in columns.items() if each}),
        *_by_class(evaluation, "on the test samples" if findings.test else "on the held-out samples"),
        *_plots(evaluation),
    ]
    return [
        Section("How good the model is", blocks),
        *(
            Section(f"Results by {column}", [_subgroups(column, groups, findings.names)])
            for column, groups in evaluation.by.items()
        ),
        raters_section(evaluation.raters, findings.names),
    ]


def _reference(findings: Findings) -> str:
    as_given = "compares the model with the labels as given. Where a label is wrong, a right answer counts as a miss."
    if findings.reference:
        return "The labels are the reference standard."
    if not findings.against_truth:
        return f"Every score {as_given}"
    return "The test labels are known to be right." + (
        f" The other column {as_given}" if findings.cross_validated else ""
    )


def _overall(columns: Mapping[str, Scores]) -> Grid:
    rows: list[list[str | Stat]] = [
        [measure.name, measure.meaning, *(stat(scores.overall[key], measure.form) for scores in columns.values())]
        for key, measure in MEASURES.items()
        if all(key in scores.overall for scores in columns.values())
    ]
    return Grid(["Score", "What it says", *columns], rows, text_columns=2)


def _by_class(evaluation: Evaluation, where: str) -> list[Block]:
    def row(name: str, scores: ClassScores) -> list[str | Stat]:
        shares = (scores.sensitivity, scores.specificity, scores.precision)
        return [name, f"{scores.count:,.0f}", *map(stat, shares), stat(scores.auc, thousandths)]

    classes = evaluation.scores.classes
    header = ["Class", "Samples", "Sensitivity", "Specificity", "Positive predictive value", "AUC"]
    merged = (
        [row(" + ".join(evaluation.positive), evaluation.merged)]
        if evaluation.merged and evaluation.positive[1:]
        else []
    )
    rows = [row(name, scores) for name, scores in classes.items()]
    if len(rows) <= _UNFOLDED_ROWS:
        return [Grid(header, merged + rows, f"Each class against the rest, {where}")]
    weakest = np.argsort([scores.sensitivity.value for scores in classes.values()], kind="stable")[
        : _UNFOLDED_ROWS // 2
    ]
    return [
        Grid(header, merged + [rows[at] for at in weakest], f"The classes that are missed most, {where}"),
        Fold(f"All {len(rows):,} classes", [Grid(header, rows)]),
    ]


def _plots(evaluation: Evaluation) -> list[Block]:
    matrix = _confusion(evaluation.scores)
    beside = len(matrix.classes) <= _SMALL_MATRIX
    columns = 2 if beside else 3
    charts: list[Block] = [
        reliability_chart(evaluation.reliability, columns),
        referral_chart(evaluation.referral, evaluation.share_referred, columns),
    ]
    if np.isfinite(evaluation.scores.overall["auc"].value):
        charts.insert(0, roc_chart(evaluation, columns))
    return [Row([matrix, *charts])] if beside else [matrix, Row(charts, columns)]


def _confusion(scores: Scores) -> Matrix:
    confusion, classes = scores.confusion, list(scores.classes)
    caption = "Counts of samples. The shade is the share of the row, so a dark diagonal is good."
    if len(classes) > _LARGEST_MATRIX:
        errors = confusion.sum(axis=0) + confusion.sum(axis=1) - 2 * np.diagonal(confusion)
        kept = np.sort(np.argsort(-errors, kind="stable")[:_LARGEST_MATRIX])
        confusion, classes = confusion[np.ix_(kept, kept)], [classes[at] for at in kept]
        caption += f" Only the {_LARGEST_MATRIX} classes with most errors are shown; metrics.json has them all."
    return Matrix(confusion, classes, "Label", "Model's answer", "Confusion matrix", caption)


def _subgroups(column: str, groups: Mapping[str, Scores], names: Names) -> Grid:
    keys = ("balanced_accuracy", "mcc", "auc")
    kind = _KINDS_OF_NAME.get(column.casefold())

    def row(value: str, scores: Scores) -> list[str | Stat | Bar]:
        accuracy = scores.overall["accuracy"]
        bar = Bar(
            accuracy.value, percent(accuracy.value), (accuracy.low, accuracy.high), detail=interval(accuracy, percent)
        )
        others = (stat(scores.overall[key], MEASURES[key].form) for key in keys)
        # Whatever the column, a value that one patient has to themselves may be their name.
        if kind or scores.patients == 1 or not names.pseudonyms:
            value = names.show(kind or column, value)
        return [value, f"{scores.samples:,}", f"{scores.patients:,}", bar, *others]

    return Grid(
        [column, "Samples", "Patients", "Accuracy", *(MEASURES[key].name for key in keys)],
        [row(value, scores) for value, scores in groups.items()],
        caption="Whiskers are 95% intervals; one patient gives none. Groups with different mixes of classes "
        "compare better by balanced accuracy or AUC.",
    )
