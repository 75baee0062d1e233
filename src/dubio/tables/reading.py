"""Reading CSV, TSV and Excel files into a `Table`."""

import csv
import os
import re
import zipfile
from collections.abc import Collection, Iterable, Mapping
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd
from python_calamine import CalamineError

from dubio.base.arrays import Array
from dubio.base.errors import InputError
from dubio.base.files import require_file
from dubio.tables.column import Column
from dubio.tables.delimited import read_delimited
from dubio.tables.limits import MAX_COLUMNS, check_size, check_text
from dubio.tables.table import Table, named

TableSource = str | os.PathLike[str] | pd.DataFrame

CLASS_PREFIXES = ("p_", "n_")

_SPREADSHEETS = {".xlsx", ".xlsm", ".xls", ".ods"}
TABLE_SUFFIXES = {".csv", ".tsv", ".txt", *_SPREADSHEETS}
_DELIMITERS = ",;\t|"
_HEADER_WITHIN_ROWS = 30
# Not P_01 or N_2.png, which are cells.
_CLASS_COLUMN = re.compile(r"[pn]_[^\d.]+")
_NUMBERED = "[_.]?(id|no|nr|number)[.]?"
PATIENT_NAMES = (f"(patient|pat|pt){_NUMBERED}", f"(participant|subject)({_NUMBERED})?", f"case{_NUMBERED}")


def read_table(
    source: TableSource, known: Collection[str], renamed: Mapping[str, str] | None = None, *, measures: bool = False
) -> Table:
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
    measures
        Whether the other columns are wanted only as numbers. Like scores, they then need not keep their spelling.
    """
    renamed = renamed or {}
    markers = {_key(name) for name in [*known, *renamed.values()]}
    table = Table.of(source) if isinstance(source, pd.DataFrame) else _read_file(Path(source), markers, measures)
    if not len(table):
        raise InputError(f"{table.source} has no rows under its header.")
    table = table.renamed({name: _spelled(name, known) for name in table.columns})
    if "patient" in known and "patient" not in {*table.columns, *renamed}:
        # Were it overlooked, patients would end up on both sides of a split.
        spare = [name for name in table.columns if _key(name) not in markers]
        if found := [name for form in PATIENT_NAMES for name in spare if re.fullmatch(form, _key(name))]:
            renamed = {**renamed, "patient": found[0]}
    standard = {table.find(theirs): ours for ours, theirs in renamed.items()}
    displaced = {ours: f"original_{ours}" for ours in renamed}
    return table.renamed(displaced | standard)


def _key(name: str) -> str:
    """What the ways to write one column's name have in common."""
    return "_".join(name.casefold().replace("-", " ").split())


def _spelled(name: str, known: Collection[str]) -> str:
    name = " ".join(name.split())
    if spellings := [each for each in known if _key(each) == _key(name)]:
        return spellings[0]
    return name[:2].lower() + name[2:] if name.lower().startswith(CLASS_PREFIXES) else name


def _read_file(path: Path, markers: set[str], measures: bool) -> Table:
    def is_measure(name: str) -> bool:
        return _key(name) not in markers and (measures or name.lower().startswith("p_"))

    require_file(path, "a table")
    try:
        check_size(path)
        if path.suffix.lower() in _SPREADSHEETS:
            delimiter, (header, names, columns) = "", _read_sheet(path, markers)
        else:
            check_text(path)
            with path.open(encoding="utf-8-sig") as file:
                delimiter, header = _find_form(file, markers)
                names, columns = read_delimited(file, delimiter, header, is_measure)
    except InputError:
        raise
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8' or as xlsx.") from error
    except pd.errors.EmptyDataError as error:
        raise InputError(f"{path} is empty.") from error
    except (OSError, ValueError, csv.Error, CalamineError, zipfile.BadZipFile) as error:
        cause = str(error).removeprefix("Error tokenizing data. C error: ").strip()
        raise InputError(f"{path} cannot be read as a table: {cause}.") from error
    cells = named(str(path), *_filled_columns(names, list(map(Column, columns))))
    row_numbers = header + 2 + np.arange(len(columns[0]))
    return _filled_rows(Table(cells, row_numbers, str(path), path.parent, decimal_comma=delimiter == ";"))


def _read_sheet(path: Path, markers: set[str]) -> tuple[int, list[str], list[Array]]:
    """The header's position, its names, and the cells under each."""
    grid = pd.read_excel(path, engine="calamine", header=None, dtype=str, na_filter=False).to_numpy(object)
    if not grid.size:
        raise pd.errors.EmptyDataError
    _, header = _find_header(grid[:_HEADER_WITHIN_ROWS].tolist(), markers)
    return header, grid[header].tolist(), list(grid[header + 1 :].T)


def _find_form(file: TextIO, markers: set[str]) -> tuple[str, int]:
    """The delimiter, and the header's position."""
    lines = list(islice(file, _HEADER_WITHIN_ROWS))
    if any(line.count(each) >= MAX_COLUMNS for line in lines for each in _DELIMITERS):
        raise InputError(f"{file.name} has more than {MAX_COLUMNS:,} columns. Give so many features as an .npy array.")
    found = {each: _find_header(csv.reader(lines, delimiter=each), markers) for each in _DELIMITERS}
    delimiter = max(found, key=lambda each: found[each][0])
    return delimiter, found[delimiter][1]


def _find_header(rows: Iterable[list[str]], markers: set[str]) -> tuple[tuple[int, int], int]:
    """The first row with the most known names, or else the most cells: its score and its position."""

    def score(row: list[str]) -> tuple[int, int]:
        cells = [_key(cell) for cell in row if cell.strip()]
        known = sum(cell in markers or bool(_CLASS_COLUMN.fullmatch(cell)) for cell in cells)
        return min(known, 2), min(len(cells), 2)

    scores = [score(row) for row in rows] or [(0, 0)]
    return max(scores), scores.index(max(scores))


def _filled_columns(names: list[str], columns: list[Column]) -> tuple[list[str], list[Column]]:
    """Those that have a name or a cell. A nameless one is called by its number."""
    kept = [at for at, name in enumerate(names) if name.strip() or not columns[at].empty.all()]
    return [names[at].strip() or f"column_{at + 1}" for at in kept], [columns[at] for at in kept]


def _filled_rows(table: Table) -> Table:
    blank = np.arange(len(table))
    for column in table.cells.values():
        blank = blank[(column if len(blank) == len(table) else column.take(blank)).empty]
        if not len(blank):
            return table
    return table.take(np.delete(np.arange(len(table)), blank))
