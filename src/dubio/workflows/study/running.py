"""`dubio study`: from a study file to its results, tables and report."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from dubio.base.arrays import BoolArray
from dubio.base.cache import fingerprint
from dubio.base.errors import InputError
from dubio.base.parallel import as_finished
from dubio.base.progress import say, track
from dubio.base.version import __version__
from dubio.metrics import positive_classes
from dubio.report import counted, duration
from dubio.results import Job, Output, Workspace, produce
from dubio.workflows.common import Folder, encoder_files, model_content
from dubio.workflows.study.design import Cell, Study
from dubio.workflows.study.material import Material, read_material
from dubio.workflows.study.report import write_study
from dubio.workflows.study.results import Results
from dubio.workflows.study.schema import read_toml
from dubio.workflows.study.scoring import Outcome
from dubio.workflows.study.trial import expected_seconds, rehearsal, warm_up

if TYPE_CHECKING:
    from dubio.workflows.study.training import Trainer

RUNS = "runs"
PRODUCTS = ("results.csv", "summary.csv", "tables.md", "tables.tex", "report.html", RUNS)


def study(
    file: Folder,
    output: Folder,
    *,
    data: Folder | None = None,
    trial: bool = False,
    extend: bool = False,
    jobs: int = 1,
    cluster: str | None = None,
    device: str = "auto",
    pseudonyms: bool = False,
    overwrite: bool = False,
) -> Output:
    """Train every model by every method on every noise and seed that a TOML file names, and compare them.

    A call that was killed carries on where it stopped. A run that fails is recorded, and the others go on.

    Parameters
    ----------
    data
        The folder that the file's paths start from; by default its own.
    trial
        Whether to rehearse on a small scale, in `output`/trial, and say how long the whole study would take.
    extend
        Whether to keep the runs that a finished study in `output` shares with this one, and train only the rest.
    jobs, cluster
        How many processes to use, or the address of a Dask scheduler.
    """
    file = Path(file)
    whole = read_toml(file, Study, file.parent if data is None else Path(data))
    from dubio.workflows.study.training import Trainer, check_grid

    design = rehearsal(whole) if trial else whole
    material = read_material(design, jobs)
    try:
        check_grid(whole, material)
        positive = _positive(design, material)
    except InputError as error:
        raise InputError(f"{file}: {error}") from error
    names = _record_names(design, material, positive)

    def make(work: Workspace) -> list[str]:
        records = {cell: work.staged / RUNS / name for cell, name in names.items()}
        if extend:
            _keep_finished(work.folder / RUNS, list(records.values()))
        start, shared = time.perf_counter(), jobs > 1 or cluster is not None
        trainer = Trainer(design, material, positive, device, work.scratch.resolve(), shared, trial).with_samples()
        preparing_seconds = time.perf_counter() - start
        if trial:
            warm_up(trainer)
        _train(trainer, records, jobs, cluster)
        results = Results(design, [Outcome.load(path) for path in records.values()])
        if all(outcome.error for outcome in results.outcomes):
            raise InputError(f"Every run failed. The first: {results.outcomes[0].error}")
        work.write_table("results.csv", results.frame())
        work.write_table("summary.csv", results.summary())
        summary = write_study(work.staged, results, material, positive, work.names)
        if not trial:
            return summary
        expected = duration(expected_seconds(whole, trainer, results.outcomes, preparing_seconds))
        return [
            *summary[: 1 + any(outcome.error for outcome in results.outcomes)],
            "This was a trial, whose scores mean little.",
            f"The whole study has {counted(len(whole.cells), 'run')}: roughly {expected} in one process.",
        ]

    depends_on = (list(names.values()), design.title, design.baseline_method, material.name, len(whole.cells))
    encoders = [path for model in design.models for path in encoder_files(model)]
    job = Job("study", depends_on, PRODUCTS, [file, *material.files, *encoders])
    folder = Path(output) / "trial" if trial else output
    return produce(folder, job, make, overwrite=overwrite or extend, pseudonyms=pseudonyms)


def _positive(design: Study, material: Material) -> BoolArray:
    """The classes named, or else the data's own findings, or else the second of two."""
    classes = material.labels.classes
    names = design.positive or material.positive or classes[1:] * (len(classes) == 2)
    return positive_classes(classes, names) if names else np.zeros(len(classes), bool)


def _record_names(design: Study, material: Material, positive: BoolArray) -> dict[Cell, str]:
    """For each run, a file name that stands for all that its outcome depends on."""
    data = design.source
    content = material.samples.fingerprint, material.labels, material.truth, getattr(material.samples, "depths", None)
    splitting = data.test_share, data.train_items, data.test_items
    shared = fingerprint(__version__, content, splitting, design.slides, positive)
    models = {model: fingerprint(model_content(design.training.settings(model))) for model in design.models}
    mapping = design.cells[0].seed, design.cells[0].noise
    return {
        cell: f"{fingerprint(shared, models[cell.model], cell, mapping if len(material.mapped) else None)}.json"
        for cell in design.cells
    }


def _keep_finished(earlier: Path, records: Sequence[Path]) -> None:
    for path in records:
        if (earlier / path.name).is_file() and not (outcome := Outcome.load(earlier / path.name)).error:
            outcome.save(path)


def _train(trainer: "Trainer", records: dict[Cell, Path], jobs: int, cluster: str | None) -> None:
    """Record each run that has not yet succeeded."""
    done = {cell for cell, path in records.items() if path.exists() and not Outcome.load(path).error}
    units = [left for unit in trainer.units() if (left := [cell for cell in unit if cell not in done])]
    total = sum(map(len, units))
    say(f"{counted(total, 'run')} to train" + (f"; {len(done):,} are done already." if done else "."))
    # The pictures are drawn here, so their slides and outlines need not travel.
    run = replace(trainer, material=replace(trainer.material, draw_maps=None)).run
    start, finished = time.perf_counter(), 0
    for position, outcomes in track(as_finished(run, units, jobs, cluster), "Study", len(units)):
        if isinstance(outcomes, InputError):
            outcomes = [Outcome(np.nan, error=str(outcomes))] * len(units[position])
        for cell, outcome in zip(units[position], outcomes, strict=True):
            outcome.save(records[cell])
            if outcome.error:
                say(f"{cell.method} failed on seed {cell.seed}: {outcome.error}")
        finished += len(outcomes)
        if finished < total:
            seconds_left = (time.perf_counter() - start) * (total - finished) / finished
            say(f"Finished {finished:,} of {total:,} runs. About {duration(seconds_left)} left.")
