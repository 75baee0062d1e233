"""`tiles.csv`, written a slide at a time so that a cohort's never has to fit in memory."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from dubio.base.arrays import Array
from dubio.base.files import atomic, write_text
from dubio.results import Workspace
from dubio.slides import Grid
from dubio.slides.table import Entry, SlideTable
from dubio.tables import to_csv

TILES = "tiles.csv"


def write_tile_table(
    work: Workspace, table: SlideTable, entry: Entry, grid: Grid, columns: Mapping[str, Array]
) -> None:
    """Store a slide's rows: each tile's place, then `columns`, then the slide's own other columns."""
    x, y = grid.corners.T
    frame = pd.DataFrame({"slide": entry.name, "x": x, "y": y, "size": grid.side, **columns})
    others = table.table.take(np.array([entry.row])).carried(work.folder, without=[*frame.columns, "outlines"])
    write_text(tile_table(work, entry), to_csv(frame.assign(**{name: others[name][0] for name in others.columns})))


def tile_table(work: Workspace, entry: Entry) -> Path:
    """Where a slide's rows are stored."""
    return work.scratch / f"{entry.stem}.csv"


def join_tile_tables(work: Workspace, entries: Sequence[Entry]) -> None:
    """Put the slides' rows, which have the same columns, under one header."""
    with atomic(work.staged / TILES) as partial, partial.open("wb") as joined:
        for number, entry in enumerate(entries):
            with tile_table(work, entry).open("rb") as part:
                if number:
                    part.readline()
                shutil.copyfileobj(part, joined)
