"""The cells of a CSV or TSV file."""

import csv
import re
from collections.abc import Collection
from dataclasses import replace
from io import BytesIO, TextIOWrapper
from itertools import islice
from pathlib import Path
from typing import Any

import charset_normalizer
import numpy as np
import pandas as pd

from dubio.base.errors import InputError
from dubio.tables.column import Column
from dubio.tables.header import HEADER_WITHIN_ROWS, find_header
from dubio.tables.limits import check_lines
from dubio.tables.names import column_key
from dubio.tables.table import Table

SAMPLED_ROWS = 100

_DELIMITERS = ",;\t|"
# What spreadsheets write. Left to choose among all encodings, the library reads "5 µm" as Korean.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_GUESSED = "is not Unicode, and was read as Windows-1252 (cp1252). If letters look wrong, save it as 'CSV UTF-8'."
_LONE_QUOTE = 'Remove it, or write a cell that is one quote mark as """", or save the table as xlsx.'


def read_delimited(path: Path, markers: Collection[str], measures: bool) -> Table:
    """Every row under the header. With `measures`, columns of fractions that no marker names are held as numbers."""
    decoded = charset_normalizer.from_path(
        path, steps=1, chunk_size=1, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    # The parser would cut a cell short at a zero.
    if decoded is None or b"\0" in (content := decoded.output()):
        raise InputError(f"{path} is damaged, or is in an unknown encoding. Save it as 'CSV UTF-8' or as xlsx.")
    file = TextIOWrapper(BytesIO(content), encoding="utf-8-sig")
    lines = list(islice(file, HEADER_WITHIN_ROWS))
    check_lines(
        path, content.count(b"\n"), max((line.count(each) for line in lines for each in _DELIMITERS), default=0)
    )
    found = {each: find_header(csv.reader(lines, delimiter=each), markers) for each in _DELIMITERS}
    delimiter = max(found, key=lambda each: found[each][0])
    header = found[delimiter][1]

    def read(**options: Any) -> pd.DataFrame:
        file.seek(0)
        form = {"sep": delimiter, "skiprows": header, "skip_blank_lines": False, "skipinitialspace": True}
        try:
            return pd.read_csv(file, keep_default_na=False, **form, **options)  # type: ignore[call-overload,no-any-return]
        except pd.errors.ParserError as error:
            if row := re.search(r"EOF inside string starting at row (\d+)", str(error)):
                raise InputError(f"{path}, row {int(row[1]) + 1}: a quote is never closed. {_LONE_QUOTE}") from None
            raise

    grid = read(header=None, dtype=object, na_filter=False, nrows=SAMPLED_ROWS + 1 if measures else None)
    names, frame = grid.iloc[0].tolist(), grid.iloc[1:]
    if measures and len(frame) == SAMPLED_ROWS:
        # A string for each cell of a table of embeddings would take ten times the memory.
        numeric = [at for at, name in enumerate(names) if column_key(name) not in markers and _are_fractions(frame[at])]
        whole, text = {"header": 0, "names": range(len(names))}, dict.fromkeys(frame, object)
        try:
            frame = read(**whole, dtype=text | dict.fromkeys(numeric, float), na_values={at: [""] for at in numeric})
        except ValueError:  # A later cell is no plain number, or the file has a fault that will now show again.
            frame = read(**whole, dtype=text, na_filter=False)
    table = Table.under_header(path, header, names, [Column(cells.to_numpy()) for _, cells in frame.items()])
    if b'"' in content:
        _check_quotes(table, delimiter, lines[header])
    notes = (f"A table {_GUESSED}",) if decoded.encoding == "cp1252" else ()
    return replace(table, decimal_comma=delimiter == ";", notes=notes)


def _are_fractions(cells: "pd.Series[Any]") -> bool:
    numbers = Column(cells.to_numpy()[cells.to_numpy() != ""]).as_floats()
    return numbers is not None and bool((numbers > np.floor(numbers)).any())


def _check_quotes(table: Table, delimiter: str, header: str) -> None:
    """Refuse a quoted cell whose lines look like rows: two ditto or inch marks make one of all that lies between."""
    # A comma with a space after it is prose, unless the header is written so too.
    separator = re.compile(re.escape(delimiter) + ("" if f"{delimiter} " in header else "(?! )"))
    for at, (name, column) in enumerate(table.cells.items()):
        if not column.is_text or "\n" not in "".join(column.cells):
            continue
        for row, cell in enumerate(column.cells):
            breaks = len(re.findall("\n+", cell))
            if breaks and len(separator.findall(cell)) >= max(at, breaks * (len(table.cells) - 1) / 2):
                raise table.error(row, f"a quote in {name} makes one cell of the rows that follow. {_LONE_QUOTE}")
