"""The tables of a batch of recordings. Its report is made from them and from the clips, and from nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from dubio.base.errors import InputError
from dubio.doppler.analysis import Analysis, Assignment
from dubio.doppler.counts import Rate, count_hits, rate_columns
from dubio.doppler.hits import hit_rows

_FACTS = ("duration_minutes", "usable_minutes", "layout", "sample_rate_hz", "wall_filtered", "truncated", "simulated")
# Columns that an earlier run wrote about a whole recording, or that would mislead `train` about an event.
_COUNTS = r"(emboli|artifacts|predicted)(_.*)?"
_NOT_PER_EVENT = ("item", "annotator", "problem", *_FACTS)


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
    """

    recordings: pd.DataFrame
    hits: pd.DataFrame
    gaps: pd.DataFrame
    threshold_db: float
    classes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, given: pd.DataFrame, assignments: Sequence[Assignment], results: Sequence[Analysis | InputError]
    ) -> Self:
        """The tables for these results, with the other columns of the `given` recording table."""
        given = given.loc[:, ~given.columns.str.fullmatch(_COUNTS)]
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
        events = pd.concat(hits, ignore_index=True)
        events.insert(0, "recording", events.pop("recording"))
        per_event = given.drop(columns=[*_NOT_PER_EVENT, *events.columns[1:]], errors="ignore")
        return cls(
            recordings.join(given.drop(columns=recordings.columns, errors="ignore")),
            events.merge(per_event, on="recording", how="left"),
            pd.DataFrame(gaps, columns=["recording", "start_s", "end_s"]),
            assignments[0].threshold_db,
        )

    @property
    def analysed(self) -> pd.DataFrame:
        """The recordings that had no problem."""
        return self.recordings[self.recordings["problem"] == ""]

    @property
    def rates(self) -> dict[str, Rate]:
        """The counts over all usable time; a recording that had none is left out."""
        usable = self.analysed[self.analysed["usable_minutes"] > 0]
        hits = self.hits[self.hits["recording"].isin(usable["recording"])]
        return count_hits(hits, usable["usable_minutes"].sum() / 60, self.classes)

    def only(self, recording: str) -> Self:
        """One of the recordings."""
        tables = {name: getattr(self, name) for name in ("recordings", "hits", "gaps")}
        return replace(self, **{name: table[table["recording"] == recording] for name, table in tables.items()})

    def counted(self) -> pd.DataFrame:
        """The recordings with their counts and rates, as in `recordings.csv`."""
        counts = pd.DataFrame(
            [
                rate_columns(count_hits(self.only(recording).hits, minutes / 60, self.classes))
                for recording, minutes in self.analysed[["recording", "usable_minutes"]].itertuples(index=False)
            ],
            index=self.analysed.index,
        )
        return pd.concat([self.recordings.iloc[:, :4], counts, self.recordings.iloc[:, 4:]], axis=1)


def _facts(analysis: Analysis) -> dict[str, object]:
    minutes = round(analysis.duration_s / 60, 4), round(analysis.usable_s / 60, 4)
    flags = [str(flag).lower() for flag in (analysis.filtered, analysis.truncated, analysis.simulated)]
    return dict(zip(_FACTS, (*minutes, analysis.layout, analysis.sample_rate, *flags), strict=True))
