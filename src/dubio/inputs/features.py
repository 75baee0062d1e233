"""Rows of numbers, from an array or a table, matched to the items of a label table."""

import hashlib
import os
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from dubio.base.arrays import Array, FloatArray, IntArray
from dubio.base.cache import fingerprint
from dubio.base.errors import InputError, listing
from dubio.inputs.samples import Preview, Samples
from dubio.labels import Sheet
from dubio.tables import Table, read_table
from dubio.tables.names import tidy_name
from dubio.tables.reading import TableSource

ArraySource = TableSource | Table | Array

# A sorted output's column that says where each item stood, so that it still pairs up with its features.
INPUT_ROW = "input_row"

_FEW_FEATURES, _FEW_VALUES = 5, 100
_NEVER_FEATURES = ("item", "path", "label", "patient", "split", INPUT_ROW)
# What a saved DataFrame's index is called. In a table sorted by class it would give the label away.
_INDEX_COLUMN = re.compile(r"column_1|Unnamed: 0")


@dataclass(frozen=True)
class FeaturePreprocessing:
    """How many features there are, and their names where they came from a table."""

    count: int
    names: tuple[str, ...] = ()
    kind: str = field(default="features", kw_only=True)


class Features(Samples):
    """An (n, features) float32 array. `source` holds the samples that an encoder made it from, if one did."""

    def __init__(self, values: Array, names: tuple[str, ...] = (), source: Samples | None = None) -> None:
        self.values = np.require(values, np.float32, ["C", "W"])
        self.source = source
        self.preprocessing = FeaturePreprocessing(values.shape[1], names)

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the values."""
        return fingerprint(self.values, self.preprocessing)

    def load(self, indices: IntArray, draws: FloatArray | None = None) -> Array:
        """The rows."""
        return self.values[indices]

    @cached_property
    def identities(self) -> IntArray | None:
        """From each row, unless the features are so few or coarse that different samples can be equal by chance."""
        first = self.values[:1000]
        if first.shape[1] < _FEW_FEATURES or len(np.unique(first)) < min(_FEW_VALUES, first.size / 2):
            return None
        return np.frombuffer(b"".join(hashlib.sha256(row.data).digest()[:8] for row in self.values), "<i8")

    def preview(self, index: int) -> Preview | None:
        """The sample behind the features, if there is one."""
        return None if self.source is None else self.source.preview(index)


def read_features(source: ArraySource, sheet: Sheet, like: FeaturePreprocessing | None = None) -> Features:
    """Each item's features, from an array, an .npy file or a table; `like` says which a run was trained on."""
    if is_array(source):
        values, names = read_rows(source, sheet, "features"), tuple[str, ...]()
    else:
        table = feature_table(source)
        names = (like and like.names) or _feature_columns(table, sheet)
        values = read_columns(table, names, sheet)
    if like and values.shape[1] != like.count:
        raise InputError(f"There are {values.shape[1]} features, but the model was trained on {like.count}.")
    return Features(values, names)


def feature_table(source: ArraySource) -> Table:
    """The table in a source that is no array."""
    return source if isinstance(source, Table) else read_table(source, _NEVER_FEATURES, measures=True)  # type: ignore[arg-type]


def is_array(source: ArraySource) -> bool:
    """Whether the source is an array or an .npy file, rather than a table."""
    if isinstance(source, str | os.PathLike):
        return Path(source).suffix.lower() == ".npy"
    return not isinstance(source, pd.DataFrame | Table)


def load_array(path: Path) -> Array:
    """The numbers in an .npy file, which is never unpickled."""
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except FileNotFoundError:
        raise InputError(f"{path} does not exist.") from None
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"{path} cannot be read as an .npy array of numbers: {error}") from error
    if array.dtype.kind not in "biufc":
        raise InputError(f"{path} holds {array.dtype} values, not numbers.")
    return np.asarray(array)


def read_rows(source: ArraySource, sheet: Sheet, what: str) -> FloatArray:
    """Each item's row of an array: the row that it names, if all items are whole numbers, or else the next."""
    name = str(source) if isinstance(source, str | os.PathLike) else f"the array of {what}"
    array = load_array(Path(source)) if isinstance(source, str | os.PathLike) else np.asarray(source)
    array = array[:, None] if array.ndim == 1 else array
    if array.ndim != 2 or not array.size or array.dtype.kind not in "biuf":
        raise InputError(f"{name} is {array.dtype} of shape {array.shape}. It must be (samples, {what}) real numbers.")
    rows = _named_rows(sheet)
    if rows is None:
        rows = _in_order(len(array), name, sheet)
    for item in np.flatnonzero(rows >= len(array))[:1]:
        raise sheet.table.error(
            item, f"item {rows[item]} is past the end of {name}, whose rows are numbered 0 to {len(array) - 1}."
        )
    with np.errstate(over="ignore"):
        values = array[rows].astype(np.float32, copy=False)
    for item in np.flatnonzero(~np.isfinite(values).all(axis=1))[:1]:
        column = np.isfinite(values[item]).argmin()
        value = "NaN" if np.isnan(values[item, column]) else array[rows[item], column]
        raise sheet.table.error(
            item, f"its {what} hold {value} (row {rows[item]}, column {column} of {name}). Fill it in or drop the item."
        )
    return values


def read_columns(table: Table, names: tuple[str, ...], sheet: Sheet) -> FloatArray:
    """Each item's numbers in a second table."""
    table = matched(table, sheet)
    with np.errstate(over="ignore"):
        values = np.stack([table.numbers(name) for name in names], axis=1, dtype=np.float32)
    for row, column in np.argwhere(~np.isfinite(values))[:1]:
        raise table.error(row, f"{names[column]} is empty, NaN or infinite. Fill it in or drop the item.")
    return values


def matched(table: Table, sheet: Sheet) -> Table:
    """Each item's row of a second table, by its `item` or `path` column, or else in order."""
    key = next((name for name in ("item", "path") if name in table), None)
    if key is None:
        return table.take(_in_order(len(table), table.source, sheet))
    keys = pd.Index(table.text(key))
    for row in np.flatnonzero(keys.duplicated())[:1]:
        raise table.error(row, f"{keys[row]} has an earlier row too. Keep one of them.")
    wanted = sheet.table.text(key) if key in sheet.table else sheet.labels.items
    rows = keys.get_indexer(pd.Index(wanted))
    if key == "path" and (rows < 0).any():
        # An output table's paths start from its own folder, and its items keep the names that they had.
        rows = np.where(rows < 0, keys.get_indexer(pd.Index(sheet.labels.items)), rows)
    for item in np.flatnonzero(rows < 0)[:1]:
        raise sheet.table.error(item, f"{key} {wanted[item]} has no row in {table.source}.")
    return table.take(rows)


def _feature_columns(table: Table, sheet: Sheet) -> tuple[str, ...]:
    about_labels = {name.casefold() for name in (*_NEVER_FEATURES, *sheet.label_columns)}
    names = [
        name for name in table.columns if name.casefold() not in about_labels and not _INDEX_COLUMN.fullmatch(name)
    ]
    if not names:
        raise InputError(f"{table.source} has no columns of features, only {listing(table.columns)}.")
    return tuple(names)


def _named_rows(sheet: Sheet) -> IntArray | None:
    if "item" not in sheet.table:
        return None
    items = [item if item.isdecimal() else tidy_name(item) for item in sheet.labels.items]
    return np.array(items, dtype=np.int64) if all(item.isdecimal() and len(item) < 19 for item in items) else None


def _in_order(count: int, name: str, sheet: Sheet) -> IntArray:
    if INPUT_ROW in sheet.table:
        rows = sheet.table.numbers(INPUT_ROW)
        for item in np.flatnonzero(~np.isin(rows, np.arange(count)))[:1]:
            raise sheet.table.error(item, f"{INPUT_ROW} is {rows[item]:g}, but {name} has rows 0 to {count - 1}.")
        return rows.astype(int)
    if count != len(sheet.labels):
        raise InputError(
            f"{sheet.table.source} has {len(sheet.labels):,} items but {name} has {count:,} rows. "
            "Make the counts agree, or add an item column that says which row is whose."
        )
    return np.arange(count)
