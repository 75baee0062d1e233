"""`dubio evaluate` for a run that was trained on slides."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from dubio.base.arrays import Array, FloatArray, IntArray
from dubio.base.errors import InputError, listing
from dubio.base.files import write_json
from dubio.base.progress import say
from dubio.labels import Columns, Labels
from dubio.metrics.bootstrap import ratio
from dubio.report import Findings, counted, decimal, percent, write_report
from dubio.results import Job, Output, Predictions, Workspace, produce
from dubio.slides.cohort import PROBLEMS, Problems, check_resolutions, grid_of
from dubio.slides.labelling import Annotated, annotate, classes_of, naming_for, tile_labels
from dubio.slides.scoring import given_grade, score_grades, score_tiles
from dubio.slides.sections import grades_section, overlap_section, problems_section
from dubio.slides.table import Entry, SlideSource, SlideTable, read_slide_table
from dubio.tables.table import name_key
from dubio.workflows.common import groups_by
from dubio.workflows.slides.model import SlideModel

_PRODUCTS = ("metrics.json", "slides.csv", PROBLEMS, "report.html")


def evaluate_slides(
    run: str | os.PathLike[str],
    slides: SlideSource,
    output: str | os.PathLike[str],
    *,
    by: Sequence[str] = (),
    rename: Mapping[str, str] | None = None,
    columns: Columns | None = None,
    seed: int = 0,
    device: str = "auto",
    overwrite: bool = False,
) -> Output:
    """Score every tissue tile against the outlines, and every slide's grade. With a `split`, only its test slides.

    `by` names columns to break the tiles' scores down by, and `rename` adds to the names that the run knows.
    """
    table = read_slide_table(slides, columns)
    groups = groups_by(table.table, by)
    model = SlideModel.load(run, device)
    outlining, classes = model.outlining(rename), model.run.classes

    def make(work: Workspace) -> list[str]:
        problems, entries = Problems(), _to_score(table)
        check_resolutions(entries)
        grids = problems.each(lambda entry: grid_of(entry, model.tiling), entries, "Finding tissue")
        naming = naming_for(table, outlining.background, outlining.rename, classes)
        annotated = {slide.entry: slide for slide in annotate(table, grids, naming, partly=outlining.partly)}
        _check_classes(list(annotated.values()), classes)
        maps = problems.each(lambda entry: model.map(grids[entry]), list(grids), "Mapping")
        scored = [annotated[entry] for entry in maps]

        labels = tile_labels(
            table, [(each, np.arange(len(each.grid)), each.shares(classes)) for each in scored], classes
        )
        rows = np.array([entry.row for entry in maps])
        of_tile = np.repeat(rows, [len(slide.grid) for slide in scored])[labels.labelled]
        probabilities = np.concatenate([each.probabilities for each in maps.values()])
        predictions = Predictions(labels.items, classes, probabilities, np.ones(len(labels), bool), model.run.decision)
        labels, predictions = _as_test(labels.take(labels.labelled)), predictions.take(labels.labelled)
        tiles = score_tiles(labels, predictions, seed, by={column: each[of_tile] for column, each in groups.items()})

        given, found = [given_grade(slide, classes) for slide in scored], [each.grade() for each in maps.values()]
        grades = score_grades(replace(table.labels.take(rows), classes=classes), given, found, seed)
        seen = [model.trained_on(slide.grid.slide) for slide in scored]
        results = {"given": given, "grade": found, "in_sample": seen} | _by_slide(labels, predictions, of_tile, rows)
        carried = table.table.take(rows).carried(work.folder, without=results)
        work.write_table("slides.csv", pd.concat([carried.pop("slide"), pd.DataFrame(results), carried], axis=1))
        write_json(work.staged / "metrics.json", tiles.as_json() | {"slides": grades.as_json()})
        problems.write(work)

        right = sum(map(str.__eq__, given, found))
        notes = [
            f"The samples are tiles. Their Dice with the outlines is {decimal(tiles.dice.value)}, and {right:,} of "
            f"{counted(len(scored), 'slide')} ({percent(right / len(scored), 0)}) got the given grade.",
            *[f"The model was trained on {sum(seen):,} of these slides, so the scores flatter it."] * any(seen),
            *problems.sentences,
        ]
        sections = [overlap_section(tiles), grades_section(grades, classes), problems_section(problems)]
        simulated = bool(model.run.provenance.get("simulated"))
        findings = Findings(
            "Slide evaluation", labels, tiles.evaluation, notes=notes, sections=sections, simulated=simulated
        )
        return write_report(work.staged / "report.html", findings)

    job = Job(
        "evaluate", (model.files, table.fingerprint, outlining, by, seed), _PRODUCTS, [*model.files, *table.files]
    )
    return produce(output, job, make, overwrite=overwrite)


def _to_score(table: SlideTable) -> Sequence[Entry]:
    split = table.labels.split
    if split is None or not (split == "test").any():
        return table.entries
    say(f"Scoring the {counted((split == 'test').sum(), 'slide')} of the test split.")
    return [entry for entry in table.entries if split[entry.row] == "test"]


def _check_classes(slides: Sequence[Annotated], classes: Sequence[str]) -> None:
    if unknown := [name for name in classes_of(slides, classes[0]) if name_key(name) not in map(name_key, classes)]:
        raise InputError(f"The outlines name {listing(unknown)}, but the model has only {listing(classes, 20)}.")


def _as_test(labels: Labels) -> Labels:
    return replace(labels, split=np.full(len(labels), "test", dtype=object))


def _by_slide(labels: Labels, predictions: Predictions, of_tile: IntArray, rows: IntArray) -> dict[str, Any]:
    """Each slide's accuracy and Dice."""
    outlined, found = 1 - labels.distributions[:, 0], predictions.predicted > 0

    def totals(values: Array) -> FloatArray:
        return np.bincount(of_tile, values, rows.max() + 1)[rows].astype(float)

    return {
        "tile_accuracy": ratio(totals(labels.given == predictions.predicted), totals(np.ones(len(labels)))),
        "dice": ratio(2 * totals(outlined * found), totals(outlined + found)),
    }
