"""Labels from arrays in memory."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dubio.base.arrays import Array, FloatArray
from dubio.base.errors import InputError
from dubio.labels.labels import MAX_CLASSES, Labels, normalised, one_hot


def labels_from_arrays(
    y: ArrayLike, count: int, groups: ArrayLike | None = None, weights: ArrayLike | None = None, order: ArrayLike = ()
) -> tuple[Labels, Array]:
    """The labels of `count` items, and the classes as the caller's own values.

    `y` holds class names, with None or NaN for an unlabelled item, or (count, classes) scores or vote counts.
    `order` lists all the classes, of which `y` may lack some.
    """
    values = _with_length(y, count, "y")
    if values.ndim == 1:
        distributions, classes = _from_names(values)
    else:
        distributions = _from_scores(values)
        columns = y.columns if isinstance(y, pd.DataFrame) else range(values.shape[1])
        classes = np.array([name.removeprefix("p_") if isinstance(name, str) else name for name in columns])
    labels = Labels.of(distributions, [str(name) for name in classes])
    if np.size(order):
        classes = np.asarray(order)
        labels = labels.with_classes([str(name) for name in classes], "order")
    if groups is not None:
        patients = _with_length(groups, count, "groups").ravel()
        _refuse(pd.isna(patients), "groups is missing")
        labels = replace(labels, patients=patients.astype(str).astype(object))
    if weights is not None:
        trust = _with_length(weights, count, "weights").astype(float)
        _refuse(~np.isfinite(trust) | (trust < 0), "weights is not a number from 0 up")
        labels = replace(labels, weights=trust)
    return labels, classes


def _from_names(values: Array) -> tuple[FloatArray, Array]:
    known = ~pd.isna(values)
    # None among numbers makes objects of them all.
    given = (
        pd.Series(values[known], dtype=object).infer_objects().to_numpy() if values.dtype == object else values[known]
    )
    if given.dtype.kind == "f" and (np.isinf(given) | (given != given.round())).any():
        raise InputError("Unknown label type: y is continuous. Give class names, or a column of scores for each.")
    try:
        classes, codes = np.unique(given, return_inverse=True)
    except TypeError as error:
        raise InputError("Unknown label type: y mixes text and numbers.") from error
    if len(classes) > MAX_CLASSES:
        raise InputError(f"y has {len(classes):,} classes, and the limit is {MAX_CLASSES:,}.")
    indices = np.full(len(values), -1)
    indices[known] = codes
    return one_hot(indices, len(classes)), classes


def _from_scores(values: Array) -> FloatArray:
    if values.ndim != 2:
        raise InputError(f"y has shape {values.shape}. It must be class names, or (samples, classes) scores.")
    scores = values.astype(float)
    _refuse(~(np.isfinite(scores) & (scores >= 0)).all(axis=1), "y's scores are not all numbers from 0 up")
    _refuse(~scores.any(axis=1), "y's scores are all 0")
    return normalised(scores)


def _with_length(values: ArrayLike, count: int, name: str) -> Array:
    array = np.asarray(values)
    if array.shape[:1] != (count,):
        raise InputError(f"There are {count:,} samples, but {name} has shape {array.shape}.")
    return array


def _refuse(faulty: Array | np.bool, problem: str) -> None:
    if faulty.any():
        raise InputError(f"{problem} in row {faulty.argmax()}.")
