"""One recording's whole analysis: its events, their clips, and a record from which a killed batch carries on."""

from dataclasses import asdict, astuple, dataclass
from pathlib import Path
from typing import Self

import numpy as np

from dubio.base.files import read_json, write_json
from dubio.doppler.clips import cut_clip, write_clip
from dubio.doppler.detector import find_events
from dubio.doppler.events import Event
from dubio.doppler.recording import open_recording
from dubio.doppler.survey import survey
from dubio.doppler.table import Entry

# The consensus's least intensity for an embolic signal. All events from here up are kept, whatever the threshold.
LOWEST_THRESHOLD_DB = 3.0


@dataclass(frozen=True)
class Analysis:
    """What was found in a recording.

    Attributes
    ----------
    gaps_s
        The start and end of each stretch without usable signal, to the second.
    filtered
        Whether steady low-frequency clutter had to be filtered out.
    events
        Those under the threshold too.
    """

    layout: str
    sample_rate: int
    duration_s: float
    usable_s: float
    gaps_s: list[list[int]]
    filtered: bool
    truncated: bool
    simulated: bool
    events: list[Event]

    @classmethod
    def load(cls, path: Path) -> Self:
        """The analysis that `save` wrote."""
        stored = read_json(path)
        return cls(**stored | {"events": [Event(*values) for values in stored["events"]]})

    def save(self, path: Path) -> None:
        """Write it as JSON, whole or not at all."""
        write_json(path, asdict(self) | {"events": [astuple(event) for event in self.events]})

    def above(self, threshold_db: float) -> list[Event]:
        """The events that reach a threshold."""
        return [event for event in self.events if event.intensity_db >= threshold_db]


@dataclass(frozen=True)
class Assignment:
    """A recording to analyse.

    Attributes
    ----------
    folder, stem
        Its clips are written below `folder`, under a name that no other recording of the batch has.
    record
        Where the finished analysis is kept.
    """

    entry: Entry
    threshold_db: float
    allow_truncated: bool
    folder: Path
    stem: str
    record: Path

    def clip_path(self, event: Event) -> str:
        """An event's clip, relative to `folder`."""
        return f"clips/{self.stem}/{round(1000 * event.time_s):08}ms.wav"


def analyse(assignment: Assignment) -> Analysis:
    """Find a recording's events and write their clips, unless that has been done."""
    if assignment.record.exists():
        done = Analysis.load(assignment.record)
        clips = (assignment.folder / assignment.clip_path(event) for event in done.above(assignment.threshold_db))
        if all(clip.exists() for clip in clips):
            return done
    entry = assignment.entry
    with open_recording(entry.path, allow_truncated=assignment.allow_truncated) as recording:
        surveyed = survey(recording, entry.layout)
        findings = find_events(recording, surveyed)
        edges = np.flatnonzero(np.diff(findings.usable[: int(recording.duration_s)] < 0.5, prepend=False, append=False))
        analysis = Analysis(
            layout=surveyed.layout.name,
            sample_rate=recording.sample_rate,
            duration_s=recording.duration_s,
            usable_s=float(findings.usable.sum()),
            gaps_s=edges.reshape(-1, 2).tolist(),
            filtered=surveyed.cluttered,
            truncated=recording.truncated,
            simulated=entry.simulated or recording.simulated,
            events=findings.events,
        )
        for event in analysis.above(assignment.threshold_db):
            clip = cut_clip(recording, surveyed, event.time_s)
            path = assignment.folder / assignment.clip_path(event)
            write_clip(path, clip, recording.sample_rate, simulated=analysis.simulated)
    analysis.save(assignment.record)
    return analysis
