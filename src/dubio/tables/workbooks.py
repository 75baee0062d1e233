"""The cells of a workbook's sheet."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from dubio.base.errors import InputError, listing
from dubio.tables.column import Column
from dubio.tables.header import HEADER_WITHIN_ROWS, find_header
from dubio.tables.names import column_key
from dubio.tables.table import Table


def read_sheet(path: Path, markers: Collection[str], sheet: str | None) -> Table:
    """Every row under the header of the named sheet, or else of the first visible one."""
    with pd.ExcelFile(path, engine="calamine") as file:
        book: CalamineWorkbook = file.book
        sheets = {each.name: each.visible for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet}
        visible = [name for name in sheets if sheets[name] == SheetVisibleEnum.Visible]
        names = [name for name in sheets if column_key(name) == column_key(sheet)][:1] if sheet else visible
        choice = f"Its sheets are {listing(map(repr, visible), 20)}. Name one with --sheet, or save it as its own file."
        if not names:
            raise InputError(f"{path} has no sheet {repr(sheet) if sheet else 'that is visible'}. {choice}")
        grids = [
            pd.read_excel(file, name, header=None, dtype=str, na_filter=False, nrows=HEADER_WITHIN_ROWS if at else None)
            for at, name in enumerate(names)
        ]
    (rank, header, own), *later = (_describe(grid, markers) for grid in grids)
    if any(other > rank or 2 * len(theirs & own) > len(theirs | own) for other, _, theirs in later):
        raise InputError(f"{path} has a later sheet that may be the table. {choice}")
    if not own:
        raise pd.errors.EmptyDataError
    cells = grids[0].to_numpy(object)
    return Table.under_header(path, header, cells[header].tolist(), list(map(Column, cells[header + 1 :].T)))


def _describe(grid: pd.DataFrame, markers: Collection[str]) -> tuple[tuple[int, int], int, set[str]]:
    """How much a sheet looks like a table, the position of its header, and the names in that."""
    rows = grid.head(HEADER_WITHIN_ROWS).to_numpy(object).tolist() or [[]]
    rank, header = find_header(rows, markers)
    return rank, header, set(map(column_key, rows[header])) - {""}
