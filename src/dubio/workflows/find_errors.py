"""`find_label_errors`: an audit of arrays in memory."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dubio.audit.in_sample import in_sample_warnings
from dubio.audit.judging import judge
from dubio.audit.probabilities import read_probabilities
from dubio.base.arrays import Array
from dubio.base.errors import InputError
from dubio.inputs.features import read_features
from dubio.labels import Sheet
from dubio.labels.arrays import labels_from_arrays
from dubio.labels.splits import check_trainable
from dubio.tables import Table
from dubio.training.settings import Settings
from dubio.workflows.common import check_auditable, read_frame, warn_of_columns


def find_label_errors(
    X: ArrayLike | None,
    y: ArrayLike,
    groups: ArrayLike | None = None,
    *,
    probs: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    order: Sequence[Any] = (),
    **settings: Any,
) -> pd.DataFrame:
    """The rows of `audit.csv`, most doubtful first. An `item` is a row of X, from 0.

    Parameters
    ----------
    X
        (n, features) numbers with NaN for a gap, or a DataFrame as `Classifier` takes it; None with `probs`.
    y
        Class names, or an (n, classes) array of scores or vote counts.
    groups
        Each sample's patient. No label is judged by a model that trained on the same patient.
    probs
        Any model's out-of-fold (n, classes) probabilities, with the classes in sorted order.
    order
        All the classes, in the order of the columns of `probs`. Needed if one of them is in no label.
    **settings
        The fields of `Settings`, such as `method`, `folds` and `seed`.
    """
    if (X is None) == (probs is None):
        raise InputError("Give either the features X or the probabilities probs.")
    evidence = X if isinstance(X, pd.DataFrame) else _numbers(np.asarray(probs if X is None else X))
    labels, classes = labels_from_arrays(y, len(evidence), groups, weights, order)
    sheet = Sheet(labels, Table({}, np.arange(len(labels)), "X" if probs is None else "probs"))
    chosen = Settings(**settings)
    if probs is None:
        samples, labels = (
            read_frame(X, labels) if isinstance(X, pd.DataFrame) else (read_features(evidence, sheet), labels)
        )
        labels = replace(labels, copies=samples.copies)
        check_auditable(labels, chosen)
        warn_of_columns(samples, labels)
        from dubio.training.fitting import fit

        audit = fit(samples, labels, chosen).audit
        assert audit is not None
    else:
        check_trainable(labels)
        audit = judge(labels, read_probabilities(evidence, sheet, labels.classes), reference=chosen.reference)
        for sentence in in_sample_warnings(labels, audit.predictions):
            warnings.warn(sentence, stacklevel=2)
    own_values = {
        "item": np.arange(len(labels)),
        "given": classes[labels.given],
        "suggested": classes[audit.suggested],
        "predicted": classes[audit.predictions.predicted],
    }
    return audit.frame().assign(**own_values).iloc[audit.ranking].reset_index(drop=True)


def _numbers(values: Array) -> Array:
    try:
        return values if values.dtype.kind in "biuf" else values.astype(np.float32)
    except (TypeError, ValueError) as error:
        raise InputError(f"An array must hold only numbers: {error}. Give text in a DataFrame.") from error
