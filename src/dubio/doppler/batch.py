"""The tables of a batch of recordings. Its report is made from them and from the clips, and from nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from dubio.base.errors import InputError
from dubio.doppler.analysis import Analysis, Assignment
from dubio.doppler.counts import Rate, count_hits, rate_columns
from dubio.doppler.hits import hit_rows
from dubio.tables import Table, read_table

_FACTS = ("duration_minutes", "usable_minutes", "layout", "sample_rate_hz", "wall_filtered", "truncated", "simulated")
# Columns that an earlier run wrote about a whole recording, or that would mislead `train` about an event.
_COUNTS = r"(emboli|artifacts|predicted|reviewed)(_.*)?"
_NOT_PER_EVENT = ("item", "annotator", "problem", "threshold_db", *_FACTS)

_NUMBERS = (
    *("duration_minutes", "usable_minutes", "sample_rate_hz", "probe_mhz", "angle", "threshold_db", "start_s", "end_s"),
    *("time_s", "duration_ms", "intensity_db", "frequency_hz", "velocity_cm_s", "sample_volume_length_mm"),
)


@dataclass(frozen=True, eq=False)
class Batch:
    """What was found in some recordings.

    Attributes
    ----------
    recordings
        A row for each, with the `problem` of any that could not be analysed.
    hits
        A row for each event.
    gaps
        The `start_s` and `end_s` of each stretch without usable signal.
    classes
        The model's, if one was used.
    reviewed_classes
        Those in the hits' `reviewed` column, if people have gone through them.
    """

    recordings: pd.DataFrame
    hits: pd.DataFrame
    gaps: pd.DataFrame
    classes: tuple[str, ...] = ()
    reviewed_classes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, given: pd.DataFrame, assignments: Sequence[Assignment], results: Sequence[Analysis | InputError]
    ) -> Self:
        """The tables for these results, with the other columns of the `given` recording table."""
        given = _uncounted(given)
        rows, hits, gaps = [], [], []
        for recording, assignment, result in zip(given["recording"], assignments, results, strict=True):
            entry = assignment.entry
            row = {"recording": recording, "patient": entry.patient, "angle": entry.probe.angle}
            row["probe_mhz"] = entry.probe.mhz if entry.probe_known else np.nan
            if isinstance(result, InputError):
                rows.append(row | {"problem": str(result)})
                continue
            rows.append(row | _facts(result) | {"problem": ""})
            hits.append(hit_rows(assignment, result).assign(recording=recording))
            gaps += [(recording, *gap) for gap in result.gaps_s]
        recordings = pd.DataFrame(rows)[["recording", "patient", *_FACTS, "probe_mhz", "angle", "problem"]]
        recordings.insert(len(recordings.columns) - 1, "threshold_db", assignments[0].threshold_db)
        events = pd.concat(hits, ignore_index=True)
        events.insert(0, "recording", events.pop("recording"))
        per_event = given.drop(columns=[*_NOT_PER_EVENT, *events.columns[1:]], errors="ignore")
        return cls(
            recordings.join(given.drop(columns=recordings.columns, errors="ignore")),
            events.merge(per_event, on="recording", how="left"),
            pd.DataFrame(gaps, columns=["recording", "start_s", "end_s"]),
        )

    @classmethod
    def read(cls, folder: Path) -> Self:
        """The batch whose tables are in an output folder."""
        recordings, hits, gaps = (_read(folder / f"{name}.csv") for name in ("recordings", "hits", "gaps"))
        classes = [name[2:] for name in hits.columns if name.startswith("p_") and "predicted" in hits]
        for flag in {"clipped", "simulated", "check"} & set(hits.columns):
            hits[flag] = hits[flag].str.casefold() == "true"
        return cls(_uncounted(recordings), hits, gaps, tuple(classes))

    @property
    def threshold_db(self) -> float:
        """The least intensity of its events."""
        return float(self.recordings["threshold_db"].iloc[0])

    @property
    def classes_by_column(self) -> dict[str, tuple[str, ...]]:
        """The hits' columns that name a class beyond the criteria's two, with those classes."""
        return {"predicted": self.classes, "reviewed": self.reviewed_classes}

    @property
    def analysed(self) -> pd.DataFrame:
        """The recordings that had no problem."""
        return self.recordings[self.recordings["problem"] == ""]

    @property
    def rates(self) -> dict[str, Rate]:
        """The counts over all usable time; a recording that had none is left out."""
        usable = self.analysed[self.analysed["usable_minutes"] > 0]
        hits = self.hits[self.hits["recording"].isin(usable["recording"])]
        return count_hits(hits, usable["usable_minutes"].sum() / 60, self.classes_by_column)

    def only(self, recording: str) -> Self:
        """One of the recordings."""
        tables = {name: getattr(self, name) for name in ("recordings", "hits", "gaps")}
        return replace(self, **{name: table[table["recording"] == recording] for name, table in tables.items()})

    def counted(self) -> pd.DataFrame:
        """The recordings with their counts and rates, as in `recordings.csv`."""
        counts = pd.DataFrame(
            [
                rate_columns(count_hits(self.only(recording).hits, minutes / 60, self.classes_by_column))
                for recording, minutes in self.analysed[["recording", "usable_minutes"]].itertuples(index=False)
            ],
            index=self.analysed.index,
        )
        return pd.concat([self.recordings.iloc[:, :4], counts, self.recordings.iloc[:, 4:]], axis=1)


def _read(path: Path) -> pd.DataFrame:
    # No events and no gaps are results, where any other table without rows is a mistake.
    has_rows = not path.is_file() or len(path.read_bytes().splitlines()) != 1
    table = read_table(path, ("recording", *_NUMBERS)) if has_rows else Table.of(pd.read_csv(path))
    numeric = [name for name in table.columns if name in _NUMBERS or ("predicted" in table and name.startswith("p_"))]
    return pd.DataFrame({name: table.numbers(name) if name in numeric else table.text(name) for name in table.columns})


def _uncounted(recordings: pd.DataFrame) -> pd.DataFrame:
    return recordings.loc[:, ~recordings.columns.str.fullmatch(_COUNTS)]


def _facts(analysis: Analysis) -> dict[str, object]:
    minutes = round(analysis.duration_s / 60, 4), round(analysis.usable_s / 60, 4)
    flags = [str(flag).lower() for flag in (analysis.filtered, analysis.truncated, analysis.simulated)]
    return dict(zip(_FACTS, (*minutes, analysis.layout, analysis.sample_rate, *flags), strict=True))
