"""`dubio predict`: a run's answers for new samples."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from dubio.base.errors import InputError
from dubio.inputs import ArraySource, Reading, read_samples
from dubio.inputs.features import is_array, load_array
from dubio.labels import Columns, LabelSource, Sheet
from dubio.labels.folders import IMAGE_SUFFIXES, SIGNAL_SUFFIXES, sample_files
from dubio.labels.reader import read_items
from dubio.results.single import write_single
from dubio.tables import Table, to_csv
from dubio.workflows.common import Folder, files_among, inputs_of, open_features

if TYPE_CHECKING:
    from dubio.training.run import Run


def predict(
    run: Folder,
    inputs: LabelSource | Sequence[Folder] | None = None,
    output: Folder | None = None,
    *,
    features: ArraySource | None = None,
    columns: Columns | None = None,
    sample_rate: float | None = None,
    device: str = "auto",
    overwrite: bool = False,
) -> pd.DataFrame:
    """The rows of `predictions.csv`, in input order, which are also written to `output` if it is given.

    Parameters
    ----------
    inputs
        A table, or image and signal files and folders of them. Features need none: their rows are the items.
    """
    from dubio.training.run import Run

    model = Run.load(run)
    if model.preprocessing["kind"] == "tiles":
        raise InputError(f"{run} was trained on slides. Apply it with dubio slide map.")
    sources: list[Any] = list(inputs) if isinstance(inputs, list | tuple) else [] if inputs is None else [inputs]
    if features is None and model.preprocessing["kind"] == "features" and len(sources) == 1:
        features = sources[0] if model.preprocessing["names"] or is_array(sources[0]) else None
        sources = [] if features is not None and is_array(features) else sources
    sheet = _sheet(sources, features, columns)
    source = features
    if features is not None and not is_array(features):
        source = open_features(features, sources[0] if sources else features, columns)
    frame = predicted_rows(model, sheet, source, sample_rate, device, Path(output).parent if output else Path())
    if output is not None:
        files = [*inputs_of(sheet, *sources, features), *Path(run).iterdir()]
        write_single(Path(output), to_csv(frame).encode(), files, overwrite=overwrite)
    return frame


def predicted_rows(
    model: "Run", sheet: Sheet, features: ArraySource | None, sample_rate: float | None, device: str, folder: Path
) -> pd.DataFrame:
    """A row for each item, for a table in `folder`."""
    samples = read_samples(sheet, features, Reading(sample_rate=sample_rate), like=model.preprocessing)
    return sheet.beside(model.predict(samples, sheet.labels.items, device).frame(), folder)


def _sheet(sources: list[LabelSource], features: ArraySource | None, columns: Columns | None) -> Sheet:
    paths = files_among(*sources)
    is_sample = [path.is_dir() or path.suffix.lower() in IMAGE_SUFFIXES | SIGNAL_SUFFIXES for path in paths]
    if len(sources) == 1 and not any(is_sample):
        return read_items(sources[0], columns)
    if sources and all(is_sample):
        return read_items(Table.of(pd.DataFrame({"path": _files(paths)}), "the list of files"))
    if sources:
        raise InputError(f"{paths[is_sample.index(False)]} is no image or signal. Give one table, or only such files.")
    if features is None:
        raise InputError("There is nothing to predict. Give a table, files or --features.")
    if not is_array(features):
        return read_items(features, columns)  # type: ignore[arg-type]
    rows = load_array(Path(features)) if isinstance(features, str | os.PathLike) else features
    return read_items(pd.DataFrame({"item": np.arange(len(rows))}))


def _files(paths: list[Path]) -> list[str]:
    found = []
    for path in paths:
        inside = [path / name for name in sample_files(path)] if path.is_dir() else [path]
        if not inside:
            raise InputError(f"{path} holds no images or signals.")
        found += [file.as_posix() for file in inside]
    return list(dict.fromkeys(found))
