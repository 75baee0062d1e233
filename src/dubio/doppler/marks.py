"""A laboratory's own marked times, and how the detector fares against them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dubio.base.arrays import BoolArray, FloatArray, IntArray
from dubio.base.errors import InputError, listing
from dubio.doppler.analysis import LOWEST_THRESHOLD_DB, Analysis
from dubio.doppler.counts import Rate
from dubio.doppler.hits import is_artifact
from dubio.doppler.table import Entry
from dubio.tables import Table, read_table
from dubio.tables.reading import TableSource

WITHIN_S = 0.06

_HIGHEST_THRESHOLD_DB = 20
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d+(?:[.,]\d*)?)")


@dataclass(frozen=True, eq=False)
class Marks:
    """The times marked in one recording, and which of them are artifacts."""

    times_s: FloatArray
    artifact: BoolArray


@dataclass(frozen=True, eq=False)
class Comparison:
    """The detector against the marks.

    Attributes
    ----------
    recordings
        How many had marks.
    thresholds
        For each threshold: the marked emboli `found`, the `artifacts_called_emboli`, and other `false_events`.
    misses
        Each marked embolus that the chosen threshold misses, with the `reason`.
    """

    recordings: int
    thresholds: pd.DataFrame
    misses: pd.DataFrame


def read_marks(source: TableSource, entries: Sequence[Entry]) -> dict[int, Marks]:
    """The marks of each recording that the table names, by its position. A row with no time marks nothing."""
    table = read_table(source, ("recording", "time_s", "time", "kind", "label"))
    times_s, owners = _times(table), _owners(table, entries)
    artifact = np.zeros(len(table), bool)
    # A person's label is the later word, where they have corrected a table of hits.
    for column in (name for name in ("kind", "label") if name in table):
        names = table.text(column)
        artifact = np.where(names == "", artifact, [is_artifact(name) for name in names])
    marks = {}
    for owner in np.unique(owners[owners >= 0]).tolist():
        rows = (owners == owner) & ~np.isnan(times_s)
        marks[owner] = Marks(times_s[rows], artifact[rows])
    return marks


def _times(table: Table) -> FloatArray:
    column = next((name for name in ("time_s", "time") if name in table), None)
    if column is None:
        raise InputError(f"{table.source} has no time_s column. It has {listing(table.columns, 20)}.")
    clocks = [_CLOCK.fullmatch(cell) for cell in table.text(column)]
    plain = np.array([clock is None for clock in clocks])
    times_s = np.empty(len(table))
    times_s[plain] = table.take(plain).numbers(column)
    times_s[~plain] = [3600 * int(at[1] or 0) + 60 * int(at[2]) + float(at[3].replace(",", ".")) for at in clocks if at]
    for row in np.flatnonzero((times_s < 0) | np.isinf(times_s))[:1]:
        raise table.error(row, f"{column} is {times_s[row]:g}. Give the seconds from the start of the recording.")
    return times_s


def _owners(table: Table, entries: Sequence[Entry]) -> IntArray:
    """Each row's recording, by its path or else by its file's name, or -1 if that is not in the batch."""
    if "recording" not in table:
        if len(entries) > 1:
            raise InputError(f"{table.source} needs a recording column, since there are {len(entries)} recordings.")
        return np.zeros(len(table), int)
    codes, names = pd.factorize(table.text("recording"))
    by_path = {entry.path.resolve(): at for at, entry in enumerate(entries)}
    owners = []
    for code, name in enumerate(names):
        row, path = np.argmax(codes == code), table.folder / name.replace("\\", "/")
        if not name:
            raise table.error(row, "recording is empty.")
        if path.resolve() in by_path or path.is_file():
            owners.append(by_path.get(path.resolve(), -1))
            continue
        alike = [at for at, entry in enumerate(entries) if name == entry.name] or [
            at
            for at, entry in enumerate(entries)
            if path.name.casefold() in (entry.path.name.casefold(), entry.path.stem.casefold())
        ]
        if len(alike) > 1:
            raise table.error(row, f"{name} could be {listing(entries[at].name for at in alike)}. Give its path.")
        owners.append(alike[0] if alike else -1)
    if max(owners) < 0:
        raise InputError(
            f"{table.source} marks {listing(names)}, and the recordings are {listing(each.name for each in entries)}. "
            "Name the same files in both."
        )
    return np.asarray(np.array(owners)[codes])


def compare(marked: Mapping[str, tuple[Marks, Analysis]], threshold_db: float) -> Comparison:
    """The detector against the marks of each named recording, at the chosen threshold and at every whole dB."""
    hours = sum(analysis.usable_s for _, analysis in marked.values()) / 3600
    emboli = sum(int((~marks.artifact).sum()) for marks, _ in marked.values())
    artifacts = sum(int(marks.artifact.sum()) for marks, _ in marked.values())
    rows = []
    for each_db in sorted({threshold_db, *np.arange(LOWEST_THRESHOLD_DB, _HIGHEST_THRESHOLD_DB + 1).tolist()}):
        found = mistaken = false = 0
        for marks, analysis in marked.values():
            matched, calls = _matched(marks, analysis, each_db)
            found += int((matched & ~marks.artifact).sum())
            mistaken += int((matched & marks.artifact).sum())
            false += calls - int(matched.sum())
        rows.append(
            {
                "threshold_db": each_db,
                "marked": emboli,
                "found": found,
                "sensitivity": found / emboli if emboli else np.nan,
                "false_events": false,
                "false_per_hour": Rate(false, hours).per_hour,
                "marked_artifacts": artifacts,
                "artifacts_called_emboli": mistaken,
            }
        )
    misses = [
        (name, time_s, _why_missed(time_s, analysis, threshold_db))
        for name, (marks, analysis) in marked.items()
        for time_s in np.sort(marks.times_s[~_matched(marks, analysis, threshold_db)[0] & ~marks.artifact])
    ]
    return Comparison(len(marked), pd.DataFrame(rows), pd.DataFrame(misses, columns=["recording", "time_s", "reason"]))


def _matched(marks: Marks, analysis: Analysis, threshold_db: float) -> tuple[BoolArray, int]:
    """Which marks have an event of their own that was called an embolus, and how many such events there are."""
    calls = np.array([event.time_s for event in analysis.above(threshold_db) if not event.objection])
    taken, matched = np.zeros(len(calls), bool), np.zeros(len(marks.times_s), bool)
    # Emboli choose first. Taking the earliest free event, in order of time, pairs as many as can be paired.
    for mark in np.lexsort((marks.times_s, marks.artifact)):
        first, stop = np.searchsorted(calls, marks.times_s[mark] + np.array([-1, 1]) * (WITHIN_S + 1e-9))
        if len(free := np.flatnonzero(~taken[first:stop])):
            taken[first + free[0]] = matched[mark] = True
    return matched, len(calls)


def _why_missed(time_s: float, analysis: Analysis, threshold_db: float) -> str:
    if time_s > analysis.duration_s:
        return "after the end of the recording"
    near = [event for event in analysis.events if event.start_s - WITHIN_S <= time_s <= event.end_s + WITHIN_S]
    if not near:
        lost = any(start <= time_s <= end for start, end in analysis.gaps_s)
        return "no usable signal" if lost else "nothing stands out from the speckle"
    event = min(near, key=lambda each: abs(each.time_s - time_s))
    if event.objection:
        return f"called an artifact: {event.objection}"
    if event.intensity_db < threshold_db:
        return f"{event.intensity_db:.1f} dB, under the threshold"
    return f"taken as part of the embolus at {event.time_s:.3f} s"
