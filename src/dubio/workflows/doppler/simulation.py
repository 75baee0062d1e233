"""`dubio doppler simulate`, and the Doppler part of `dubio demo`."""

import os
from pathlib import Path

import pandas as pd

from dubio.base.errors import InputError
from dubio.base.progress import track
from dubio.doppler.simulation.event_set import PAPER_EVENTS, PAPER_SUBJECTS, write_event_set
from dubio.doppler.simulation.monitoring import Monitoring, write_recording
from dubio.doppler.simulation.subjects import Subject
from dubio.report.wording import counted
from dubio.results import Job, Output, Workspace, produce
from dubio.workflows.doppler.detection import detect_emboli

_PRODUCTS = ("recordings", "recordings.csv", "truth.csv", "clips", "events.csv")
_MOST_RECORDINGS = 1000
_MOST_EVENTS = 1_000_000


def simulate_doppler(
    output: str | os.PathLike[str],
    monitoring: Monitoring | None = None,
    *,
    recordings: int = 3,
    events: int = PAPER_EVENTS,
    seed: int = 0,
    overwrite: bool = False,
) -> Output:
    """Write simulated recordings with their truth, and a set of clips with a simulated expert's scores.

    The recordings are of other subjects than the clips, so a model of the one can fairly be tried on the other.
    """
    monitoring = monitoring or Monitoring()
    for what, count, most in (("recordings", recordings, _MOST_RECORDINGS), ("events", events, _MOST_EVENTS)):
        if not 0 <= count <= most:
            raise InputError(f"The number of {what} must be from 0 to {most:,}, not {count:,}.")
    if not recordings and not events:
        raise InputError("There is nothing to simulate. Ask for some recordings, or some events.")

    def make(work: Workspace) -> list[str]:
        summary = ["All of this is simulated: no patient was recorded, and no person gave the scores."]
        if recordings:
            summary.append(_write_recordings(work, recordings, monitoring, seed))
        if events:
            table = write_event_set(work.staged, events, monitoring.sample_rate, seed)
            work.write_table("events.csv", table)
            subjects, centres = table["patient"].nunique(), table["centre"].nunique()
            summary.append(
                f"events.csv: {counted(events, 'clip')} of {counted(subjects, 'subject')} in "
                f"{counted(centres, 'centre')}, {(table['split'] == 'test').mean():.0%} of them for testing."
            )
        return summary

    job = Job("doppler simulate", (monitoring, recordings, events, seed), _PRODUCTS)
    return produce(output, job, make, overwrite=overwrite)


def demo_doppler(
    folder: str | os.PathLike[str], *, seed: int = 0, pseudonyms: bool = False, overwrite: bool = False
) -> Output:
    """Simulate a five-minute recording in `folder`/data, and report on it in `folder`/emboli."""
    monitoring = Monitoring(minutes=5, events_per_hour=480)
    data = simulate_doppler(Path(folder) / "data", monitoring, recordings=1, events=0, seed=seed, overwrite=overwrite)
    table, truth = data.folder / "recordings.csv", data.folder / "truth.csv"
    return detect_emboli(table, Path(folder) / "emboli", truth=truth, pseudonyms=pseudonyms, overwrite=overwrite)


def _write_recordings(work: Workspace, count: int, monitoring: Monitoring, seed: int) -> str:
    rows, truths = [], []
    for number in track(range(count), "Simulating recordings"):
        subject = Subject.draw(PAPER_SUBJECTS + number, seed)
        path = f"recordings/{subject.name}.wav"
        truth = write_recording(work.staged / path, subject, monitoring, seed)
        # A row with no time tells `detect --truth` that the recording was marked, and holds nothing.
        truths += [{"recording": path, **row} for row in truth.to_dict("records") or [dict.fromkeys(truth.columns)]]
        rows.append(
            {
                "recording": path,
                "patient": subject.name,
                "centre": subject.centre.name,
                "probe_mhz": subject.probe.mhz,
                "angle": subject.probe.angle,
                "device": "dubio's simulator",
                "artery": "middle cerebral",
                "sample_volume_mm": round(subject.centre.gate_mm, 1),
                "high_pass_hz": round(subject.centre.wall_filter_hz),
                "simulated": True,
            }
        )
    table = pd.DataFrame(truths).assign(simulated=True)
    work.write_table("recordings.csv", pd.DataFrame(rows))
    work.write_table("truth.csv", table)
    return (
        f"recordings.csv: {counted(count, 'recording')} of {monitoring.minutes:g} minutes, "
        f"with {counted(table['time_s'].count(), 'event')} in truth.csv."
    )
