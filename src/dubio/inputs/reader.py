"""The samples that a label table speaks of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dubio.base.errors import InputError
from dubio.inputs.encoding import FeaturePreprocessing
from dubio.inputs.features import ArraySource, is_array, read_features
from dubio.inputs.samples import Samples
from dubio.labels import Sheet
from dubio.labels.folders import SIGNAL_SUFFIXES
from dubio.tables import Table


@dataclass(frozen=True)
class Reading:
    """What files cannot say for themselves.

    Attributes
    ----------
    size
        The side, in pixels, at which the encoder sees images.
    sample_rate
        That of .npy signals, in Hz.
    ignore
        Columns of a table of features that are not to be used.
    """

    size: int | None = None
    sample_rate: float | None = None
    ignore: Sequence[str] = ()


def read_samples(
    sheet: Sheet,
    features: ArraySource | None = None,
    reading: Reading | None = None,
    like: Mapping[str, Any] | None = None,
) -> Samples:
    """The items' features if there are any, and else the files in the `path` column, all checked.

    `like` is a run's stored preprocessing, to which the samples are converted.
    """
    reading = reading or Reading()
    ignore = [reading.ignore] if isinstance(reading.ignore, str) else reading.ignore
    if ignore and (features is None or is_array(features)):
        raise InputError("--ignore names columns of a table of features. Give that table with --features.")
    if features is not None:
        _check_kind("features", like)
        return read_features(features, sheet, FeaturePreprocessing.from_stored(like) if like else None, ignore)
    if like and like["kind"] == "features":
        raise InputError("The model was trained on features. Give the new items' features with --features.")
    paths = _existing_paths(sheet.table)
    is_signal = [path.suffix.lower() in SIGNAL_SUFFIXES for path in paths]
    if len(set(is_signal)) > 1:
        row = is_signal.index(not is_signal[0])
        raise sheet.table.error(row, f"{paths[row].name} and {paths[0].name} are not both images or both signals.")
    _check_kind("signals" if is_signal[0] else "images", like)
    # Each kind's decoders load only when they are needed.
    if is_signal[0]:
        from dubio.inputs.signals import SignalPreprocessing, read_signals

        return read_signals(paths, sheet.table, reading.sample_rate, SignalPreprocessing(**like) if like else None)
    from dubio.inputs.images import ImagePreprocessing, read_images

    return read_images(paths, sheet.table, reading.size, ImagePreprocessing(**like) if like else None)


def _check_kind(kind: str, like: Mapping[str, Any] | None) -> None:
    if like and like["kind"] != kind:
        raise InputError(f"The model was trained on {like['kind']}, but these are {kind}.")


def _existing_paths(table: Table) -> list[Path]:
    if "path" not in table:
        raise InputError(f"{table.source} has no path column. Add one, or give the items' features with --features.")
    paths = []
    for row, path in enumerate(table.paths("path")):
        if path is None or not path.is_file():
            cause = "path is empty." if path is None else f"{path} does not exist. Paths are relative to the table."
            raise table.error(row, cause)
        paths.append(path)
    return paths
