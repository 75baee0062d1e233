"""`dubio doppler detect`: from recordings to an emboli report."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dubio.base.arrays import FloatArray
from dubio.base.errors import InputError
from dubio.base.parallel import parallel_map
from dubio.base.progress import say, track
from dubio.doppler.analysis import LOWEST_THRESHOLD_DB, Analysis, Assignment, analyse
from dubio.doppler.batch import Batch
from dubio.doppler.hits import with_predictions
from dubio.doppler.layouts import LAYOUTS
from dubio.doppler.marks import Comparison, Marks, compare, read_marks
from dubio.doppler.table import RecordingSource, read_recordings
from dubio.results import Job, Output, Predictions, Workspace, produce
from dubio.tables import Table
from dubio.tables.reading import TableSource

if TYPE_CHECKING:
    from dubio.training.run import Run

_PRODUCTS = ("hits.csv", "recordings.csv", "gaps.csv", "thresholds.csv", "misses.csv", "clips", "report.html")
_HIGHEST_THRESHOLD_DB = 60.0
_CLIPS_AT_ONCE = 1024


@dataclass(frozen=True)
class Detection:
    """How to read recordings, and what counts as an event.

    Attributes
    ----------
    threshold_db
        The least intensity over the blood.
    layout
        What the channels hold: "auto", "iq", "qi", "forward-reverse", "reverse-forward" or "mono".
    probe_mhz, angle
        For velocities, where the recording table does not give them. The angle is in degrees.
    allow_truncated
        Whether to analyse a file that ends early as far as it goes.
    """

    threshold_db: float = 9.0
    layout: str = "auto"
    probe_mhz: float | None = None
    angle: float | None = None
    allow_truncated: bool = False

    def __post_init__(self) -> None:
        if not LOWEST_THRESHOLD_DB <= self.threshold_db <= _HIGHEST_THRESHOLD_DB:
            raise InputError(
                f"The threshold must be from {LOWEST_THRESHOLD_DB:g} dB, the least for an embolic signal, "
                f"to {_HIGHEST_THRESHOLD_DB:g} dB, not {self.threshold_db:g}."
            )


def detect_emboli(
    recordings: RecordingSource,
    output: str | os.PathLike[str],
    detection: Detection | None = None,
    *,
    model: str | os.PathLike[str] | None = None,
    truth: TableSource | None = None,
    jobs: int = 1,
    cluster: str | None = None,
    pseudonyms: bool = False,
    overwrite: bool = False,
) -> Output:
    """Find, measure and count the emboli in recordings, and write a report.

    A recording that cannot be analysed is reported and does not stop the others. If none can, that is an error.

    Parameters
    ----------
    recordings
        A table with a `recording` column, or WAV and FLAC files, or folders of them.
    model
        A run that was trained on clips, to give each event class probabilities.
    truth
        A table of a laboratory's own marks, with `recording` and `time_s`, to score the detector against.
    jobs, cluster
        How many processes share the recordings, or the address of a Dask scheduler whose workers do.
    """
    detection = detection or Detection()
    table, entries = read_recordings(
        recordings, layout=detection.layout, probe_mhz=detection.probe_mhz, angle=detection.angle
    )
    marks = None if truth is None else read_marks(truth, entries)
    run = None if model is None else _load_model(Path(model))
    given = table.carried(Path(output))

    def make(work: Workspace) -> list[str]:
        assignments = [
            Assignment(
                entry,
                detection.threshold_db,
                detection.allow_truncated,
                work.staged,
                stem=f"{number}-{re.sub(r'[^A-Za-z0-9_-]+', '_', entry.path.stem)[:60]}",
                record=work.scratch / f"{number}.json",
            )
            for number, entry in enumerate(entries, start=1)
        ]
        results = _analyse_all(assignments, jobs, cluster)
        batch = Batch.of(given, assignments, results)
        if run is not None:
            batch = replace(batch, hits=with_predictions(batch.hits, _predict(run, batch, work)), classes=run.classes)
        comparison = None if marks is None else _compare(batch, marks, results)
        return _write(work, batch, comparison, simulated_model=bool(run and run.simulated))

    read = [Path(each) for each in (table.source, truth) if isinstance(each, str | os.PathLike)]
    read = [path for path in (*read, *(entry.path for entry in entries)) if path.is_file()]
    weights = sorted(Path(model).glob("*.safetensors")) + sorted(Path(model).glob("run.json")) if model else []
    depends_on = (detection, given.to_dict("list"), [entry.patient for entry in entries], marks, read, weights)
    job = Job("doppler detect", depends_on, _PRODUCTS, [table, *read, *weights])
    return produce(output, job, make, overwrite=overwrite, pseudonyms=pseudonyms)


def _analyse_all(assignments: Sequence[Assignment], jobs: int, cluster: str | None) -> list[Analysis | InputError]:
    results = []
    analysed = track(parallel_map(analyse, assignments, jobs, cluster), "Analysing recordings", len(assignments))
    for assignment, result in zip(assignments, analysed, strict=True):
        if isinstance(result, Analysis) and len(assignments) > 1:
            say(f"{assignment.entry.name}: {LAYOUTS[result.layout].description}.")
        results.append(result)
    if all(isinstance(result, InputError) for result in results):
        raise InputError("\n".join(map(str, results)))
    return results


def _load_model(folder: Path) -> "Run":
    from dubio.training.run import Run

    run = Run.load(folder)
    form = run.preprocessing
    if form["kind"] != "signals" or form["channels"] != 2 or form["sample_rate"] is None:
        raise InputError(f"{folder} was not trained on I/Q clips. Train one on a hits.csv with labels added.")
    return run


def _predict(run: "Run", batch: Batch, work: Workspace) -> Predictions:
    from dubio.inputs.signals import SignalPreprocessing, read_signals

    parts: list[FloatArray] = [np.empty((0, len(run.classes)))]
    for start in track(range(0, len(batch.hits), _CLIPS_AT_ONCE), "Classing events"):
        paths = batch.hits["path"][start : start + _CLIPS_AT_ONCE]
        table = Table.of(pd.DataFrame({"path": paths}), "hits.csv")
        clips = read_signals(
            [work.staged / path for path in paths], table, like=SignalPreprocessing(**run.preprocessing)
        )
        parts.append(run.predict(clips).probabilities)
    items = batch.hits["path"].to_numpy(dtype=object)
    return Predictions(items, run.classes, np.concatenate(parts), np.zeros(len(items), bool), run.decision)


def _compare(batch: Batch, marks: dict[int, Marks], results: Sequence[Analysis | InputError]) -> Comparison:
    marked = {
        name: (marks[number], result)
        for number, (name, result) in enumerate(zip(batch.recordings["recording"], results, strict=True))
        if number in marks and isinstance(result, Analysis)
    }
    return compare(marked, batch.threshold_db)


def _write(work: Workspace, batch: Batch, comparison: Comparison | None, *, simulated_model: bool) -> list[str]:
    from dubio.doppler.report import write_report

    work.write_table("hits.csv", batch.hits)
    work.write_table("recordings.csv", batch.counted())
    work.write_table("gaps.csv", batch.gaps)
    if comparison is not None:
        work.write_table("thresholds.csv", comparison.thresholds)
        work.write_table("misses.csv", comparison.misses)
    return write_report(work.staged / "report.html", batch, work.names, comparison, simulated_model=simulated_model)
