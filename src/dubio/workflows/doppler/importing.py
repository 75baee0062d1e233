"""`dubio doppler import`: from the folder layout of the paper's authors to a label table."""

import os
from pathlib import Path

import numpy as np

from dubio.doppler.authors import read_events
from dubio.report.wording import counted
from dubio.results import Job, Output, Workspace, produce


def import_doppler(
    folder: str | os.PathLike[str], output: str | os.PathLike[str], *, overwrite: bool = False
) -> Output:
    """Write `events.csv`, which `train` takes as it is. The events' own files stay where they are."""
    table = read_events(Path(folder))
    frame = table.carried(Path(output))

    def make(work: Workspace) -> list[str]:
        work.write_table("events.csv", frame)
        scores = np.stack([table.numbers(f"p_{name}") for name in ("artifact", "gaseous", "solid")], axis=1)
        tied = ((scores == scores.max(axis=1, keepdims=True)).sum(axis=1) > 1).sum()
        return [
            f"events.csv: {counted(len(table), 'event')} of {counted(frame['patient'].nunique(), 'subject')}.",
            f"{tied:,} with two classes tied for the top score; {np.isnan(scores[:, 0]).sum():,} with no score.",
        ]

    job = Job("doppler import", frame.to_dict("list"), ["events.csv"], [table])
    return produce(output, job, make, overwrite=overwrite)
