"""Refusing a table that is too large, before it is parsed."""

import re
import zipfile
from pathlib import Path

from dubio.base.errors import InputError

MAX_BYTES = 2**31
MAX_ROWS = 50_000_000
MAX_COLUMNS = 100_000
MAX_SHEET_CELLS = 100_000_000

# Not a cell that is only formatted, whose element is empty.
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^>]*(?<!/)>(?!</c>)')


def check_size(path: Path) -> None:
    """Refuse a file of too many bytes. A workbook counts as it would unpack."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            _check_bytes(path, sum(part.file_size for part in archive.infolist()))
            for part in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, archive.namelist()):
                _check_reach(path, archive.read(part))
        return
    _check_bytes(path, path.stat().st_size)


def check_lines(path: Path, rows: int, delimiters: int) -> None:
    """Refuse a text file of too many rows, or with too many delimiters in one."""
    if rows > MAX_ROWS:
        raise InputError(f"{path} has more than {MAX_ROWS:,} rows, the limit for a table.")
    if delimiters >= MAX_COLUMNS:
        raise InputError(f"{path} has more than {MAX_COLUMNS:,} columns. Give so many features as an .npy array.")


def _check_bytes(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{path} holds more than {MAX_BYTES // 2**30} GiB, the limit for a table.")


def _check_reach(path: Path, sheet: bytes) -> None:
    """A sheet is read as a full rectangle, so one stray cell in a small file could ask for hundreds of gigabytes."""
    columns, last_row = {b"A"}, b"1"
    for cell in _FILLED_CELL.finditer(sheet):
        column, last_row = cell.groups()
        columns.add(column)
    last_column = max(columns, key=lambda letters: (len(letters), letters))
    width = sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(last_column)))
    if width * int(last_row) > MAX_SHEET_CELLS:
        raise InputError(
            f"{path} has cells as far as column {last_column.decode()} and row {int(last_row):,}, and a sheet may "
            f"span {MAX_SHEET_CELLS:,}. Clear any stray ones, or save the table as CSV."
        )
