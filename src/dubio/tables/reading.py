"""Reading CSV, TSV and Excel files into a `Table`."""

import csv
import os
import re
import zipfile
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd
from python_calamine import CalamineError

from dubio.base.errors import InputError
from dubio.base.files import require_file
from dubio.tables.table import Table

TableSource = str | os.PathLike[str] | pd.DataFrame

MAX_BYTES = 2**31
MAX_ROWS = 50_000_000
MAX_COLUMNS = 100_000
CLASS_PREFIXES = ("p_", "n_")

_SPREADSHEETS = {".xlsx", ".xlsm", ".xls", ".ods"}
TABLE_SUFFIXES = {".csv", ".tsv", ".txt", *_SPREADSHEETS}
_DELIMITERS = ",;\t|"
_HEADER_WITHIN_ROWS = 30
# Not P_01 or N_2.png, which are cells.
_CLASS_COLUMN = re.compile(r"[pn]_[^\d.]+")
_NUMBERED = "[_.]?(id|no|nr|number)[.]?"
_PATIENT_NAMES = (f"(patient|pat|pt){_NUMBERED}", f"(participant|subject)({_NUMBERED})?", f"case{_NUMBERED}")


def read_table(source: TableSource, known: Collection[str], renamed: Mapping[str, str] | None = None) -> Table:
    """Read a table, skipping empty rows and any title above the header.

    Parameters
    ----------
    source
        A CSV or TSV file in UTF-8, a workbook (its first sheet), or a DataFrame.
    known
        The columns that the caller understands, in lower case. They mark the header row, and get this
        spelling whatever their case in the file.
    renamed
        For a known column, the user's own name for it.
    """
    renamed = renamed or {}
    markers = {_key(name) for name in [*known, *renamed.values()]}
    table = Table.of(source) if isinstance(source, pd.DataFrame) else _read_file(Path(source), markers)
    if not len(table):
        raise InputError(f"{table.source} has no rows under its header.")
    table = _with_columns(table, [_spelled(name, known) for name in table.columns])
    if "patient" in known and "patient" not in {*table.columns, *renamed}:
        # Were it overlooked, patients would end up on both sides of a split.
        spare = [name for name in table.columns if _key(name) not in markers]
        if found := [name for form in _PATIENT_NAMES for name in spare if re.fullmatch(form, _key(name))]:
            renamed = {**renamed, "patient": found[0]}
    standard = {table.find(theirs): ours for ours, theirs in renamed.items()}
    displaced = {ours: f"original_{ours}" for ours in renamed}
    return _with_columns(table, [(displaced | standard).get(name, name) for name in table.columns])


def _key(name: str) -> str:
    """What the ways to write one column's name have in common."""
    return "_".join(name.casefold().replace("-", " ").split())


def _spelled(name: str, known: Collection[str]) -> str:
    name = " ".join(name.split())
    if spellings := [each for each in known if _key(each) == _key(name)]:
        return spellings[0]
    return name[:2].lower() + name[2:] if name.lower().startswith(CLASS_PREFIXES) else name


def _with_columns(table: Table, names: list[str]) -> Table:
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(f"{table.source} has {count} columns called {name!r}. Rename or remove all but one.")
    return replace(table, cells=table.cells.set_axis(names, axis=1))


def _read_file(path: Path, markers: set[str]) -> Table:
    require_file(path, "a table")
    try:
        _check_size(path)
        if path.suffix.lower() in _SPREADSHEETS:
            grid, delimiter = _read_sheet(path, markers), ""
        else:
            with path.open(encoding="utf-8-sig") as file:
                grid, delimiter = _read_text(file, markers)
    except InputError:
        raise
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8' or as xlsx.") from error
    except pd.errors.EmptyDataError as error:
        raise InputError(f"{path} is empty.") from error
    except (OSError, ValueError, csv.Error, CalamineError, zipfile.BadZipFile) as error:
        cause = str(error).removeprefix("Error tokenizing data. C error: ").strip()
        raise InputError(f"{path} cannot be read as a table: {cause}.") from error
    return Table(_under_header(grid), str(path), path.parent, decimal_comma=delimiter == ";")


def _check_size(path: Path) -> None:
    packed = path.suffix.lower() in _SPREADSHEETS and zipfile.is_zipfile(path)
    with zipfile.ZipFile(path) if packed else nullcontext() as archive:
        size = sum(part.file_size for part in archive.infolist()) if archive else path.stat().st_size
    if size > MAX_BYTES:
        raise InputError(f"{path} holds more than {MAX_BYTES // 2**30} GiB, the limit for a table.")
    if size > MAX_ROWS and not packed:
        with path.open("rb") as file:
            if sum(block.count(b"\n") for block in iter(lambda: file.read(2**20), b"")) > MAX_ROWS:
                raise InputError(f"{path} has more than {MAX_ROWS:,} rows, the limit for a table.")


def _read_sheet(path: Path, markers: set[str]) -> pd.DataFrame:
    grid = pd.read_excel(path, engine="calamine", header=None, dtype=str, na_filter=False).astype(object)
    if grid.empty:
        raise pd.errors.EmptyDataError
    _, header = _find_header(grid.head(_HEADER_WITHIN_ROWS).to_numpy().tolist(), markers)
    return grid.set_axis(grid.index + 1).iloc[header:]


def _read_text(file: TextIO, markers: set[str]) -> tuple[pd.DataFrame, str]:
    lines = list(islice(file, _HEADER_WITHIN_ROWS))
    if any(line.count(each) >= MAX_COLUMNS for line in lines for each in _DELIMITERS):
        raise InputError(f"{file.name} has more than {MAX_COLUMNS:,} columns. Give so many features as an .npy array.")
    found = {each: _find_header(csv.reader(lines, delimiter=each), markers) for each in _DELIMITERS}
    delimiter = max(found, key=lambda each: found[each][0])
    header = found[delimiter][1]
    file.seek(0)
    grid = pd.read_csv(
        file,
        sep=delimiter,
        header=None,
        skiprows=header,
        dtype=object,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    )
    return grid.set_axis(grid.index + header + 1), delimiter


def _find_header(rows: Iterable[list[str]], markers: set[str]) -> tuple[tuple[int, int], int]:
    """The first row with the most known names, or else the most cells: its score and its position."""

    def score(row: list[str]) -> tuple[int, int]:
        cells = [_key(cell) for cell in row if cell.strip()]
        known = sum(cell in markers or bool(_CLASS_COLUMN.fullmatch(cell)) for cell in cells)
        return min(known, 2), min(len(cells), 2)

    scores = [score(row) for row in rows] or [(0, 0)]
    return max(scores), scores.index(max(scores))


def _under_header(grid: pd.DataFrame) -> pd.DataFrame:
    """The rows and columns that hold something, named by the grid's first row."""
    names = [name.strip() or f"column_{number}" for number, name in enumerate(grid.iloc[0], start=1)]
    body = grid.iloc[1:].set_axis(names, axis=1)
    blank = body
    for position in range(body.shape[1]):
        blank = blank.loc[~np.fromiter(map(str.strip, blank.iloc[:, position].to_numpy()), bool, len(blank))]
    filled = [bool(name.strip()) or any(body.iloc[:, at]) for at, name in enumerate(grid.iloc[0])]
    return (body.drop(index=blank.index) if len(blank) else body).loc[:, filled]
