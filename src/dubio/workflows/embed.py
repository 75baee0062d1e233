"""`dubio embed`: a frozen encoder's features of a table's images, in a file that `--features` takes."""

import io
from pathlib import Path

import numpy as np
import pandas as pd

from dubio.base.arrays import Array
from dubio.base.errors import InputError
from dubio.inputs import Reading, read_samples
from dubio.inputs.features import read_rows
from dubio.labels import Columns, LabelSource, Sheet, read_labels
from dubio.labels.copies import COPY_GROUP, number_copies
from dubio.results import Inputs
from dubio.results.single import check_writable, write_single
from dubio.tables import to_csv
from dubio.training.settings import Settings
from dubio.workflows.common import Folder, encoder_files
from dubio.workflows.copies import copies_file, with_copies


def embed(
    table: LabelSource,
    output: Folder | None = None,
    *,
    model: str | None = None,
    size: int | None = None,
    columns: Columns | None = None,
    device: str = "auto",
    precision: str = "auto",
    overwrite: bool = False,
) -> pd.DataFrame:
    """Compute the features that `train` would learn from, for every image of a table, labelled or not.

    Parameters
    ----------
    table
        A table with a `path` column, as a file or a DataFrame, or a folder with a subfolder for each class.
    output
        A .csv file for the result, or an .npy file for the features alone, with the copy groups in a file beside it.
    model, size, device, precision
        As in `train`.

    Returns
    -------
    DataFrame
        A row for each item, in the table's order: `item`, `copy_group`, and `feature_0`, `feature_1` and so on.
    """
    settings = Settings(model=model, size=size, device=device, precision=precision)
    sheet = read_labels(table, columns, required=False)
    path = None if output is None else Path(output)
    if path is not None:
        _check_format(path, sheet)
    images = read_samples(sheet, reading=Reading(size))
    if images.preprocessing.kind != "images":
        raise InputError(f"{sheet.table.source} lists {images.preprocessing.kind}. Only images have a frozen encoder.")
    copies = with_copies(sheet, images).labels.copies
    from dubio.training import devices, embedding, fitting

    encoder, rows = fitting.frozen_encoder(images, settings), np.arange(len(images))
    values = embedding.features_at(encoder, images, rows, devices.find_device(device), precision)
    keys = pd.DataFrame({"item": sheet.labels.items, COPY_GROUP: number_copies(copies, len(images))})
    frame = pd.concat([keys, pd.DataFrame(values).add_prefix("feature_")], axis=1)
    if path is not None:
        if path.suffix.lower() == ".csv":
            files = {path: to_csv(frame).encode()}
        else:
            files = {copies_file(path): _npy(np.asarray(copies)), path: _npy(values)}
        inputs: Inputs = [sheet.table, *encoder_files(model)]
        for each, content in files.items():
            check_writable(each, content, inputs, overwrite=overwrite)
        for each, content in files.items():
            write_single(each, content, inputs, overwrite=overwrite)
    return frame


def _check_format(path: Path, sheet: Sheet) -> None:
    if path.suffix.lower() not in (".csv", ".npy"):
        raise InputError(f"{path} is neither a .csv nor an .npy file. Name one of those for the features.")
    if path.suffix.lower() == ".npy" and not _pairs_in_order(sheet):
        raise InputError(
            f"{sheet.table.source} numbers its items, or was sorted by dubio, so its rows would not pair up with "
            "those of an array. Write a .csv file, which names each row's item."
        )


def _pairs_in_order(sheet: Sheet) -> bool:
    rows = np.arange(len(sheet.labels))
    try:
        return np.array_equal(read_rows(rows, sheet, "features")[:, 0], rows)
    except InputError:
        return False


def _npy(values: Array) -> bytes:
    np.save(buffer := io.BytesIO(), values)
    return buffer.getvalue()
