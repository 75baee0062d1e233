"""A table's slides, opened and tiled. One that cannot be read is set aside, and the rest go on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import pandas as pd

from dubio.base.errors import InputError
from dubio.base.parallel import parallel_map
from dubio.base.progress import say, track
from dubio.results import Names, Workspace
from dubio.slides.grid import Grid, tissue_grid
from dubio.slides.outlines import Naming, Outlines, read_outlines
from dubio.slides.reading import UnknownResolutionError, open_slide
from dubio.slides.table import Entry
from dubio.slides.tiling import Tiling, shared_mpp

R = TypeVar("R")

PROBLEMS = "problems.csv"


@dataclass
class Problems:
    """The slides that were set aside, each with the reason."""

    reasons: dict[str, str] = field(default_factory=dict)

    def each(
        self,
        work: Callable[[Entry], R],
        entries: Sequence[Entry],
        title: str,
        jobs: int = 1,
        cluster: str | None = None,
    ) -> dict[Entry, R]:
        """The result for each slide on which the work succeeds. It is an error if there is none."""
        done: dict[Entry, R] = {}
        results = track(parallel_map(work, entries, jobs, cluster), title, len(entries))
        for entry, result in zip(entries, results, strict=True):
            if isinstance(result, InputError):
                self.reasons[entry.name] = str(result)
                if len(entries) > 1:
                    say(f"Skipped: {result}")
            else:
                done[entry] = result
        if not done:
            first = next(iter(self.reasons.values()))
            raise InputError(first if len(self.reasons) == 1 else f"No slide could be used. The first: {first}")
        return done

    def sentences(self, names: Names | None) -> list[str]:
        """What a summary must say of them. Without `names`, as in a run's manifest, it names no slide."""
        if not self.reasons:
            return []
        count = "1 slide was" if len(self.reasons) == 1 else f"{len(self.reasons):,} slides were"
        first = "" if names is None or names.pseudonyms else f" {names.reason(next(iter(self.reasons.values())))}"
        return [f"{count} skipped, and {PROBLEMS} says why.{first}"]

    def write(self, work: Workspace) -> None:
        """Write the table of them, if there are any."""
        if self.reasons:
            work.write_table(PROBLEMS, pd.DataFrame(list(self.reasons.items()), columns=["slide", "problem"]))


def cohort_mpp(entries: Sequence[Entry]) -> float:
    """The resolution at which to tile these slides. Those that cannot be read have no say."""
    mpps = list(parallel_map(_own_mpp, entries))
    known = [mpp for mpp in mpps if not isinstance(mpp, InputError)]
    if not known:
        raise InputError(str(mpps[0]))
    return shared_mpp(known)


def check_resolutions(entries: Sequence[Entry]) -> None:
    """Refuse a table that lacks a resolution, rather than leave out a slide with nothing else wrong."""
    for result in parallel_map(_own_mpp, [entry for entry in entries if entry.mpp is None]):
        if isinstance(result, UnknownResolutionError):
            raise result


def grid_of(entry: Entry, tiling: Tiling) -> Grid:
    """A slide's tissue."""
    return tissue_grid(open_slide(entry.path, entry.mpp), tiling)


def outlines_of(entry: Entry, grid: Grid, naming: Naming) -> Outlines | None:
    """A slide's outlines, if it has a file of them."""
    return read_outlines(entry.outlines, grid, naming, entry.label) if entry.outlines else None


def _own_mpp(entry: Entry) -> float:
    return entry.mpp or open_slide(entry.path).mpp
