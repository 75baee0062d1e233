"""`dubio evaluate` for a run that was trained on slides."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dubio.base.arrays import Array, FloatArray, IntArray, TextArray
from dubio.base.errors import InputError, listing
from dubio.base.files import write_json
from dubio.base.progress import say
from dubio.labels import Columns, Labels
from dubio.metrics.bootstrap import ratio
from dubio.report import Findings, Page, counted, decimal, write_report
from dubio.results import Job, Output, Predictions, Workspace, produce
from dubio.slides.cohort import PROBLEMS, Problems, check_resolutions, grid_of
from dubio.slides.labelling import Annotated, annotate, naming_for, tile_labels
from dubio.slides.maps import SlideMap
from dubio.slides.scoring import given_grade, score_grades, score_tiles
from dubio.slides.sections import grades_section, overlap_section, problems_section
from dubio.slides.table import Entry, SlideSource, SlideTable, read_slide_table
from dubio.tables.names import name_key
from dubio.workflows.common import groups_by
from dubio.workflows.fairness import fair_test, patient_tables
from dubio.workflows.slides.model import SlideModel

_TITLE = "Slide evaluation"
_PRODUCTS = ("metrics.json", "slides.csv", PROBLEMS, "report.html")


def evaluate_slides(
    run: str | os.PathLike[str],
    slides: SlideSource,
    output: str | os.PathLike[str],
    *,
    by: Sequence[str] = (),
    rename: Mapping[str, str] | None = None,
    slide_mpp: float | None = None,
    columns: Columns | None = None,
    keep_known_patients: bool = False,
    seed: int = 0,
    device: str = "auto",
    pseudonyms: bool = False,
    overwrite: bool = False,
) -> Output:
    """Score every tissue tile against the outlines, and every slide's grade. With a `split`, only its test slides.

    `by` names columns to break the tiles' scores down by, and `rename` adds to the names that the run knows.
    """
    table = read_slide_table(slides, columns, slide_mpp)
    groups = groups_by(table.table, by)
    model = SlideModel.load(run, device)
    outlining = model.outlining(rename)

    def make(work: Workspace) -> list[str]:
        problems, entries = Problems(), _to_score(table)
        check_resolutions(entries)
        grids = problems.each(lambda entry: grid_of(entry, model.tiling), entries, "Finding tissue")
        opened, seen = np.zeros((2, len(table.entries)), bool)
        for entry, grid in grids.items():
            opened[entry.row], seen[entry.row] = True, model.trained_on(grid.slide)
        fair, remarks = fair_test(Path(run), table.labels, table.table, opened, seen, keep_patients=keep_known_patients)
        grids = {entry: grid for entry, grid in grids.items() if fair[entry.row]}
        naming = naming_for(table, outlining.background, outlining.rename, model.run.classes)
        annotated = annotate(table, grids, naming, partly=outlining.partly, scoring=True)
        _check_classes(annotated, model.run.classes)
        maps = problems.each(lambda entry: model.map(grids[entry])[0], list(grids), "Mapping")
        problems.write(work)
        mapped = [(slide, maps[slide.entry]) for slide in annotated if slide.entry in maps]
        return _write(work, table, model, mapped, problems, remarks, groups, seed)

    run_files = [*model.files, *patient_tables(Path(run))]
    depends_on = (run_files, table.fingerprint, outlining, list(groups), keep_known_patients, seed)
    job = Job("evaluate", depends_on, _PRODUCTS, [*run_files, *table.files])
    return produce(output, job, make, overwrite=overwrite, pseudonyms=pseudonyms)


def _write(
    work: Workspace,
    table: SlideTable,
    model: SlideModel,
    mapped: Sequence[tuple[Annotated, SlideMap]],
    problems: Problems,
    remarks: Sequence[str],
    groups: Mapping[str, TextArray],
    seed: int,
) -> list[str]:
    """Score the maps, and write the products."""
    classes, rows = model.run.classes, np.array([slide.entry.row for slide, _ in mapped])
    given, found = [given_grade(slide, classes) for slide, _ in mapped], [each.grade() for _, each in mapped]
    grades = score_grades(replace(table.labels.take(rows), classes=classes), given, found, seed)
    seen = [model.trained_on(slide.grid.slide) for slide, _ in mapped]
    labels, predictions, of_tile = _labelled_tiles(table, mapped)
    results = {"given": given, "grade": found, "in_sample": seen} | _by_slide(labels, predictions, of_tile, rows)
    carried = table.table.take(rows).carried(work.folder, without=results)
    work.write_table("slides.csv", pd.concat([carried.pop("slide"), pd.DataFrame(results), carried], axis=1))

    notes = [
        f"{sum(map(str.__eq__, given, found)):,} of {counted(len(mapped), 'slide')} got the given grade.",
        *(remark.replace("samples", "slides") for remark in remarks),
        *problems.sentences(work.names),
    ]
    sections = [grades_section(grades, classes), problems_section(problems, work.names)]
    report, simulated = work.staged / "report.html", model.run.simulated
    if not len(labels):
        write_json(work.staged / "metrics.json", {"slides": grades.as_json()})
        Page(_TITLE, notes, sections, simulated=simulated).write(report)
        return notes
    tiles = score_tiles(labels, predictions, seed, by={column: values[of_tile] for column, values in groups.items()})
    write_json(work.staged / "metrics.json", tiles.as_json() | {"slides": grades.as_json()})
    notes.insert(0, f"The samples are tiles. Their Dice with the outlines is {decimal(tiles.dice.value)}.")
    sections.insert(0, overlap_section(tiles))
    findings = Findings(
        _TITLE, labels, test=tiles.evaluation, notes=notes, sections=sections, simulated=simulated, names=work.names
    )
    return write_report(report, findings)


def _labelled_tiles(
    table: SlideTable, mapped: Sequence[tuple[Annotated, SlideMap]]
) -> tuple[Labels, Predictions, IntArray]:
    """The tiles of which the outlines say something: their labels, their predictions and their slides' rows."""
    first = mapped[0][1]
    whole = [(slide, np.arange(len(slide.grid)), slide.shares(first.classes)) for slide, _ in mapped]
    labels = tile_labels(table, whole, first.classes)
    labels = replace(labels, split=np.full(len(labels), "test", dtype=object))
    probabilities = np.concatenate([each.probabilities for _, each in mapped])
    predictions = Predictions(labels.items, first.classes, probabilities, labels.labelled, first.decision)
    of_tile = np.concatenate([np.full(len(slide.grid), slide.entry.row) for slide, _ in mapped])
    return labels.take(labels.labelled), predictions.take(labels.labelled), of_tile[labels.labelled]


def _to_score(table: SlideTable) -> Sequence[Entry]:
    split = table.labels.split
    if split is None or not (split == "test").any():
        return table.entries
    say(f"Scoring the {counted((split == 'test').sum(), 'slide')} of the test split.")
    return [entry for entry in table.entries if split[entry.row] == "test"]


def _check_classes(slides: Sequence[Annotated], classes: Sequence[str]) -> None:
    named = {name for slide in slides for name in slide.outlines.regions or [slide.entry.label] if name}
    if unknown := sorted(name for name in named if name_key(name) not in map(name_key, classes)):
        raise InputError(f"The slides are marked {listing(unknown)}, but the model has only {listing(classes, 20)}.")


def _by_slide(labels: Labels, predictions: Predictions, of_tile: IntArray, rows: IntArray) -> dict[str, Any]:
    """Each slide's accuracy and Dice."""
    outlined, found = 1 - labels.distributions[:, 0], predictions.predicted > 0

    def totals(values: Array) -> FloatArray:
        return np.bincount(of_tile, values, rows.max() + 1)[rows].astype(float)

    return {
        "tile_accuracy": ratio(totals(labels.given == predictions.predicted), totals(np.ones(len(labels)))),
        "dice": ratio(2 * totals(outlined * found), totals(outlined + found)),
    }
