"""The recordings to analyse, from a table or from a list of files."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from dubio.base.arrays import FloatArray
from dubio.base.errors import InputError, choose, listing
from dubio.doppler.layouts import LAYOUTS
from dubio.doppler.physics import PAPER_PROBE_MHZ, Probe
from dubio.tables import Table, read_table
from dubio.tables.reading import TABLE_SUFFIXES

RecordingSource = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | pd.DataFrame

# Those of Ringelstein's items that only the laboratory knows.
REPORTED_COLUMNS = ("device", "transducer", "artery", "depth_mm", "scale", "sample_volume_mm", "high_pass_hz")

_KNOWN = ("recording", "patient", "side", "probe_mhz", "angle", "layout", "simulated", *REPORTED_COLUMNS)
_AUDIO_SUFFIXES = {".wav", ".flac"}
_PROBE_MHZ = (0.5, 50.0)
_STEEPEST_ANGLE = 85.0


@dataclass(frozen=True)
class Entry:
    """A recording, and what its row says about it.

    Attributes
    ----------
    name
        Its path as the user wrote it.
    probe_known
        Whether the probe's frequency was given, or is the paper's by default.
    """

    path: Path
    name: str
    patient: str
    layout: str
    probe: Probe
    probe_known: bool
    simulated: bool


def read_recordings(
    source: RecordingSource, *, layout: str = "auto", probe_mhz: float | None = None, angle: float | None = None
) -> tuple[Table, list[Entry]]:
    """A recording table and its entries. The keywords stand in where its cells are empty."""
    table = _open(source)
    if "recording" not in table:
        raise InputError(f"{table.source} has no recording column. It has {listing(table.columns, 20)}.")
    names, paths = table.text("recording"), table.paths("recording")
    mhz = _numbers(table, "probe_mhz", probe_mhz, *_PROBE_MHZ)
    angles = np.nan_to_num(_numbers(table, "angle", angle, 0, _STEEPEST_ANGLE))
    patients, layouts = (table.spelled(name) if name in table else [""] * len(table) for name in ("patient", "layout"))
    simulated = table.truths("simulated").tolist()
    choose({"auto": None, **LAYOUTS}, layout, "layout")
    entries: dict[Path, Entry] = {}
    for row, path in enumerate(paths):
        if path is None:
            raise table.error(row, "recording is empty.")
        if path.resolve() in entries:
            raise table.error(row, f"{names[row]} is listed twice, and would be counted twice. Keep one.")
        if (own_layout := layouts[row].casefold() or layout) not in ("auto", *LAYOUTS):
            raise table.error(row, f"layout is {layouts[row]!r}. The choices are {listing(['auto', *LAYOUTS])}.")
        known = not np.isnan(mhz[row])
        probe = Probe(float(mhz[row]) if known else PAPER_PROBE_MHZ, float(angles[row]))
        # An option that names a layout is the later word, also over a table that an earlier run wrote.
        chosen = own_layout if layout == "auto" else layout
        entries[path.resolve()] = Entry(
            path, names[row], patients[row] or names[row], chosen, probe, known, simulated[row]
        )
    return table, list(entries.values())


def _open(source: RecordingSource) -> Table:
    if isinstance(source, pd.DataFrame):
        return read_table(source, _KNOWN)
    paths = [Path(source)] if isinstance(source, str | os.PathLike) else [Path(each) for each in source]
    if tables := [path for path in paths if path.suffix.lower() in TABLE_SUFFIXES and len(paths) == 1]:
        return read_table(tables[0], _KNOWN)
    files = [file for path in paths for file in (_audio_files(path) if path.is_dir() else [path])]
    if not files:
        raise InputError("There are no recordings to analyse. Give WAV or FLAC files, a folder of them, or a table.")
    listed = pd.DataFrame({"recording": [file.as_posix() for file in files]})
    return Table.of(listed, "The list of recordings", first_row=1)


def _audio_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("[!.]*") if path.suffix.lower() in _AUDIO_SUFFIXES)


def _numbers(table: Table, column: str, default: float | None, least: float, most: float) -> FloatArray:
    if default is not None and not least <= default <= most:
        raise InputError(f"--{column.replace('_', '-')} must be from {least:g} to {most:g}, not {default:g}.")
    values = table.numbers(column) if column in table else np.full(len(table), np.nan)
    for row in np.flatnonzero((values < least) | (values > most))[:1]:
        raise table.error(row, f"{column} is {values[row]:g}. It must be from {least:g} to {most:g}.")
    return np.where(np.isnan(values), np.nan if default is None else default, values)
