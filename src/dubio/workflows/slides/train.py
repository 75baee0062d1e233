"""`dubio slide train`: from slides and rough outlines to a run."""

from dataclasses import asdict, replace
from statistics import fmean
from typing import Any

import numpy as np

from dubio.base.arrays import BoolArray
from dubio.base.errors import listing
from dubio.base.files import write_json
from dubio.base.progress import say
from dubio.labels import Columns, Sheet
from dubio.labels.splits import check_trainable
from dubio.models.tnf import TnfNetwork
from dubio.report import Findings, counted, duration, percent, write_report
from dubio.results import Job, Output, Workspace, produce
from dubio.slides import Tiling
from dubio.slides.cohort import PROBLEMS, Problems
from dubio.slides.reading import DamagedSlideError
from dubio.slides.scoring import TileScores, score_tiles
from dubio.slides.sections import overlap_section, problems_section
from dubio.slides.table import SlideSource, read_slide_table
from dubio.tables import Table
from dubio.training.fitting import Fitted, frozen_audit
from dubio.training.settings import Settings
from dubio.workflows.common import (
    Folder,
    audit_json,
    described,
    encoder_files,
    is_simulated,
    model_content,
    table_name,
    write_audit,
)
from dubio.workflows.slides.cohort import Cohort
from dubio.workflows.slides.fitting import expected_seconds, fit_tiles, for_tiles
from dubio.workflows.slides.options import SlideTraining
from dubio.workflows.slides.tile_tables import TILES
from dubio.workflows.train import PRODUCTS, metrics_json

_NO_PATIENTS = (
    "No patients were named, so each slide is taken to be another patient's. "
    "If some share one, add a patient column: without it the scores flatter the model."
)


def train_slides(
    slides: SlideSource,
    output: Folder,
    options: SlideTraining | None = None,
    *,
    slide_mpp: float | None = None,
    columns: Columns | None = None,
    jobs: int = 1,
    pseudonyms: bool = False,
    overwrite: bool = False,
    **settings: Any,
) -> Output:
    """Train a tile classifier on outlined slides, and write a run for `map_slides`.

    Parameters
    ----------
    slides
        A table with `slide` and `outlines` columns.
    slide_mpp
        The resolution of slides for which the table gives none.
    jobs
        How many processes look for tissue.
    **settings
        The fields of `Settings`, such as `method`, `finetune` and `seed`. Unless `folds` is given, TNF is trained
        once, and only the linear model that audits the labels is cross-validated.
    """
    options, columns = options or SlideTraining(), columns or Columns()
    table = read_slide_table(slides, columns, slide_mpp)
    folds = settings.pop("folds", None)
    chosen = Settings(**settings) if folds is None else Settings(**settings, folds=folds)

    def make(work: Workspace) -> list[str]:
        problems = Problems()
        cohort = Cohort.read(table, options, columns.order, problems, jobs)
        while True:
            try:
                return _train(work, cohort, problems, chosen, folds_given=folds is not None)
            except DamagedSlideError as damage:
                # Damage can lie anywhere in a slide. The others' features are cached, so little is lost.
                cohort = cohort.without(damage, problems)

    depends_on = (table.fingerprint, options, tuple(columns.order), model_content(chosen), folds)
    job = Job("slide train", depends_on, (*PRODUCTS, TILES, PROBLEMS), [*table.files, *encoder_files(chosen.model)])
    return produce(output, job, make, overwrite=overwrite, pseudonyms=pseudonyms)


def _train(work: Workspace, cohort: Cohort, problems: Problems, settings: Settings, *, folds_given: bool) -> list[str]:
    tiles, labels = cohort.sampled(settings.seed)
    check_trainable(labels)
    settings, audit_folds = for_tiles(settings, tiles, labels), settings.folds
    if settings.method == "tnf" and not folds_given:
        settings = replace(settings, folds=0)
    training, neighbourhood = labels.within("train"), cohort.options.neighbourhood
    say(
        f"Training {settings.method} on {counted(training.sum(), 'tile')} of "
        f"{counted(len(np.unique(tiles.slide_of[training])), 'slide')}, in the classes {listing(labels.classes)}. "
        f"Expect about {duration(max(10, round(expected_seconds(tiles, settings, neighbourhood), -1)))}."
    )
    scratch = work.scratch / tiles.fingerprint
    fitted = fit_tiles(tiles, labels, settings, neighbourhood, scratch)
    audit = fitted.audit or frozen_audit(tiles, labels, replace(settings, folds=audit_folds), scratch)

    simulated = is_simulated(cohort.table.table)
    provenance = {
        "table": work.names.show("table", table_name(cohort.table.table)),
        "simulated": simulated,
        "outlining": asdict(cohort.options.outlining),
        "slides": [tiles.parts[at].grid.slide.identity for at in np.unique(tiles.slide_of[training])],
    }
    replace(fitted.run, provenance=provenance).save(work.staged)

    labels = fitted.labels
    test = _scored(fitted, labels.within("test"), settings.seed)
    held_out = _scored(fitted, ~labels.within("test"), settings.seed)
    write_json(work.staged / "metrics.json", metrics_json(test, held_out) | audit_json(audit))
    frame = cohort.frame(tiles, labels, work.folder)
    work.write_table(TILES, frame)
    if audit:
        places = frame.drop(columns=[f"p_{name}" for name in labels.classes])
        write_audit(work, audit, Sheet(labels, Table.of(places, folder=work.folder)))
    problems.write(work)

    tiling, shown = cohort.tiling, test or held_out
    findings = Findings(
        title=f"A model trained on {provenance['table']}",
        labels=labels,
        test=test.evaluation if test else None,
        cross_validated=held_out.evaluation if held_out else None,
        audit=audit,
        history=fitted.history,
        samples=tiles,
        settings=described(settings, tiles, fitted.run.description)
        | {"Tiles": f"{tiling.side} pixels at {tiling.mpp:.3g} µm, at most {cohort.options.tiles_per_slide:,} a slide"},
        notes=[
            *[_NO_PATIENTS] * ("patient" not in cohort.table.table),
            *fitted.run.decision.described(labels.classes),
            *_roughness(fitted, tiling),
            *cohort.notes,
            *problems.sentences(None),
        ],
        sections=[*([overlap_section(shown)] if shown else []), problems_section(problems, work.names)],
        simulated=simulated,
        reference=settings.reference,
        names=work.names,
    )
    return write_report(work.staged / "report.html", findings)


def _scored(fitted: Fitted, rows: BoolArray, seed: int) -> TileScores | None:
    rows = rows & fitted.predictions.out_of_fold
    return score_tiles(fitted.labels.take(rows), fitted.predictions.take(rows), seed) if rows.any() else None


def _roughness(fitted: Fitted, tiling: Tiling) -> list[str]:
    """What TNF made of the outlines."""
    networks = [network for network in fitted.run.networks if isinstance(network, TnfNetwork)]
    if not networks:
        return []
    margin_um = fmean(float(network.margin) for network in networks) * tiling.side_um
    healthy = percent(fmean(float(network.healthy_share) for network in networks), 0)
    reach = f", and that they reach about {margin_um:,.0f} µm past the lesions" if margin_um else ""
    return [
        f"TNF estimates that {healthy} of the tissue inside the outlines is healthy{reach}. "
        "Scores against such outlines count its corrections as errors; dubio slide map shows the corrections."
    ]
