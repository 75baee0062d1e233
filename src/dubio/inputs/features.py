"""Rows of features, from an array or a table, matched to the items of a label table."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from dubio.base.arrays import Array, FloatArray, IntArray
from dubio.base.cache import fingerprint
from dubio.base.errors import InputError, listing
from dubio.inputs.encoding import FeaturePreprocessing, encode, fit_encoding
from dubio.inputs.identities import row_identities
from dubio.inputs.samples import Preview, Samples
from dubio.inputs.selection import OWN, own_columns
from dubio.labels import Sheet
from dubio.tables import Table, read_table
from dubio.tables.column import first_rows
from dubio.tables.gaps import GAPS
from dubio.tables.names import category_key, plain_name, tidy_name
from dubio.tables.reading import TableSource

ArraySource = TableSource | Table | Array

# A sorted output's column that says where each item stood, so that it still pairs up with its features.
INPUT_ROW = "input_row"

ROLE_COLUMNS = ("item", "path", "label", "annotator", "patient", "split", INPUT_ROW)


class Features(Samples):
    """An (n, features) float32 array, with NaN for a gap.

    `source` holds the samples that an encoder made it from, if one did, and `preprocessing` how a table was read.
    """

    def __init__(
        self,
        values: Array,
        names: tuple[str, ...] = (),
        source: Samples | None = None,
        *,
        preprocessing: FeaturePreprocessing | None = None,
    ) -> None:
        self.values = np.require(values, np.float32, ["C", "W"])
        self.source = source
        self.preprocessing = preprocessing or FeaturePreprocessing(values.shape[1], names)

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
        form = self.preprocessing
        coarse = {at for at, name in enumerate(form.names) if name in form.categories or name in form.dates}
        return row_identities(self.values, [at for at in range(form.count) if at not in coarse])

    def preview(self, index: int) -> Preview | None:
        """The sample behind the features, if there is one."""
        return None if self.source is None else self.source.preview(index)


def read_features(
    source: ArraySource, sheet: Sheet, like: FeaturePreprocessing | None = None, ignore: Sequence[str] = ()
) -> Features:
    """Each item's features, from an array, an .npy file or a table, less the columns to `ignore`.

    `like` says which a run was trained on.
    """
    if is_array(source):
        if like and (like.categories or like.dates):
            worded = listing([*like.categories, *like.dates])
            raise InputError(f"The model reads text or dates in {worded}. Give a table, not an array.")
        features = Features(read_rows(source, sheet, "features", gaps=True))
    else:
        table = feature_table(source)
        left_out = dict.fromkeys(map(table.find, ignore), "ignored, as asked")
        table, varying = one_row_each(table)
        for name in like.names if like else ():
            if name in varying:
                raise InputError(f"{table.source} has an item whose rows differ in {name}. Make them agree.")
        left_out |= dict.fromkeys(varying, "not the same in all of an item's rows")
        features = table_features(matched(table, sheet), sheet, like, left_out)
    if like and (count := features.preprocessing.count) != like.count:
        raise InputError(f"There are {count} features, but the model was trained on {like.count}.")
    return features


def table_features(
    table: Table, sheet: Sheet, like: FeaturePreprocessing | None = None, left_out: Mapping[str, str] | None = None
) -> Features:
    """The features in a table that has the sheet's items in its order. `left_out` gives columns a reason to be none."""
    if like and like.names:
        return Features(encode(table, like), preprocessing=like)
    roles = {plain_name(name) for name in (*ROLE_COLUMNS, *sheet.label_columns)}
    with_role = {name for name in table.columns if plain_name(name) in roles}
    reasons = {**(left_out or {}), **dict.fromkeys(own_columns(table, sheet.labels.classes), OWN)}
    patients = None if sheet.labels.patients is None else sheet.labels.patient_codes
    values, form = fit_encoding(
        table.without(with_role), {name: why for name, why in reasons.items() if name not in with_role}, patients
    )
    return Features(values, preprocessing=form)


def feature_table(source: ArraySource, renamed: Mapping[str, str] | None = None, sheet: str | None = None) -> Table:
    """The table in a source that is no array. `renamed` has its own names for standard columns."""
    if isinstance(source, Table):
        return source
    return read_table(source, ROLE_COLUMNS, renamed, measures=True, sheet=sheet)  # type: ignore[arg-type]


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


def read_rows(source: ArraySource, sheet: Sheet, what: str, *, gaps: bool = False) -> FloatArray:
    """Each item's row of an array: the row that it names, if all items are whole numbers, or else the next.

    NaN is refused unless there may be `gaps`.
    """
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
    faulty = np.isinf(values) if gaps else ~np.isfinite(values)
    for item in np.flatnonzero(faulty.any(axis=1))[:1]:
        column = faulty[item].argmax()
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
    key = _item_column(table) or (INPUT_ROW if INPUT_ROW in table and INPUT_ROW in sheet.table else None)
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
    return table if np.array_equal(rows, np.arange(len(table))) else table.take(rows)


def _item_column(table: Table) -> str | None:
    return next((name for name in ("item", "path") if name in table), None)


def one_row_each(table: Table) -> tuple[Table, list[str]]:
    """A row for each item of a table that has one for each annotator, and the columns in which an item's rows differ.

    A value need stand in only one of its item's rows.
    """
    if "annotator" not in table or (key := _item_column(table)) is None:
        return table, []
    items, _ = table.coded(key)
    firsts, cells, varying = first_rows(items), {}, []
    for name, column in table.cells.items():
        spellings, rows = column.coded[1], firsts.copy()
        keys = [None if cell.casefold() in GAPS else category_key(cell) for cell in spellings]
        codes = pd.factorize(np.array(keys, dtype=object))[0][column.coded[0]]
        filled = np.flatnonzero(codes >= 0)
        rows[items[filled[::-1]]] = filled[::-1]
        cells[name] = column.take(rows)
        if (codes[filled] != codes[rows[items[filled]]]).any():
            varying.append(name)
    return replace(table, cells=cells, row_numbers=table.row_numbers[firsts]), varying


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
