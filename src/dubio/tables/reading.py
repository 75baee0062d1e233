"""Reading CSV, TSV and Excel files into a `Table`."""

import csv
import os
import zipfile
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd
from python_calamine import CalamineError

from dubio.base.errors import InputError
from dubio.base.files import require_file
from dubio.tables.delimited import read_delimited
from dubio.tables.gaps import are_gaps
from dubio.tables.header import patient_columns
from dubio.tables.limits import check_size
from dubio.tables.names import column_key
from dubio.tables.rows import sample_rows
from dubio.tables.table import Table
from dubio.tables.workbooks import read_sheet

TableSource = str | os.PathLike[str] | pd.DataFrame

CLASS_PREFIXES = ("p_", "n_")

_SPREADSHEETS = {".xlsx", ".xlsm", ".xls", ".ods"}
TABLE_SUFFIXES = {".csv", ".tsv", ".txt", *_SPREADSHEETS}


def read_table(
    source: TableSource,
    known: Collection[str],
    renamed: Mapping[str, str] | None = None,
    *,
    measures: bool = False,
    sheet: str | None = None,
) -> Table:
    """Read a table. In a file, a title above the header and rows that are no samples are skipped.

    Parameters
    ----------
    source
        A CSV or TSV file, a workbook, or a DataFrame.
    known
        The columns that the caller understands, in lower case. They mark the header row, and get this
        spelling whatever their case in the file.
    renamed
        For a known column, the user's own name for it.
    measures
        Whether the other columns are wanted only as numbers, and so need not keep their spelling.
    sheet
        The name of a workbook's sheet, if it is not the first visible one.
    """
    renamed = renamed or {}
    markers = {column_key(name) for name in [*known, *renamed.values()]}
    table = Table.of(source) if isinstance(source, pd.DataFrame) else _read_file(Path(source), markers, measures, sheet)
    if not len(table):
        raise InputError(f"{table.source} has no rows under its header.")
    table = table.renamed({name: _spelled(name, known) for name in table.columns})
    if "patient" in known and "patient" not in {*table.columns, *renamed}:
        # Were it overlooked, patients would end up on both sides of a split.
        found = patient_columns([name for name in table.columns if column_key(name) not in markers])
        if filled := [name for name in found if not are_gaps(table.coded(name)[1]).all()]:
            renamed = {**renamed, "patient": filled[0]}
    headers = {ours: table.find(theirs) for ours, theirs in renamed.items()}
    displaced = {ours: f"original_{ours}" for ours in renamed}
    return replace(table.renamed(displaced | {theirs: ours for ours, theirs in headers.items()}), headers=headers)


def _spelled(name: str, known: Collection[str]) -> str:
    name = " ".join(name.split())
    if spellings := [each for each in known if column_key(each) == column_key(name)]:
        return spellings[0]
    return name[:2].lower() + name[2:] if name.lower().startswith(CLASS_PREFIXES) else name


def _read_file(path: Path, markers: set[str], measures: bool, sheet: str | None) -> Table:
    require_file(path, "a table")
    try:
        check_size(path)
        is_workbook = path.suffix.lower() in _SPREADSHEETS
        table = read_sheet(path, markers, sheet) if is_workbook else read_delimited(path, markers, measures)
    except InputError:
        raise
    except pd.errors.EmptyDataError as error:
        raise InputError(f"{path} is empty.") from error
    except (OSError, ValueError, csv.Error, CalamineError, zipfile.BadZipFile) as error:
        cause = str(error).removeprefix("Error tokenizing data. C error: ").strip()
        raise InputError(f"{path} cannot be read as a table: {cause}.") from error
    return sample_rows(table)
