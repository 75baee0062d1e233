"""dubio for arrays in memory, in scikit-learn's manner."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from dubio.base.arrays import Array, FloatArray
from dubio.inputs import FeaturePreprocessing, Features
from dubio.inputs.encoding import encode
from dubio.inputs.features import feature_table
from dubio.labels.arrays import labels_from_arrays
from dubio.training.fitting import fit
from dubio.training.settings import Settings
from dubio.workflows.common import read_frame, warn_of_columns

_SETTINGS = ("method", "model", "balance", "reference", "epochs", "device")
_NUMBERS = {"dtype": np.float32, "ensure_all_finite": "allow-nan"}


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier of features that tolerates wrong labels. It writes no files.

    X is an array of numbers with NaN for a gap, or a DataFrame with numbers, text, booleans, dates and gaps, which
    is read as `dubio train --features` reads a table. At prediction a DataFrame's columns are found by name.

    Parameters
    ----------
    method
        How to train: "auto", or a loss such as "ce", "jsd" or "elr".
    model
        "linear", "mlp" or "trees"; by default, cross-validation chooses among them or weighs them.
    balance
        How far rare classes are weighted up: 0 not at all, 1 until every class weighs the same. At 0 the
        probabilities reflect the prevalence.
    reference
        Whether the labels are the reference standard, so that none is discounted.
    random_state
        Decides all that is random.

    Attributes
    ----------
    classes_
        In the order of `predict_proba`'s columns. For soft labels, a DataFrame's columns or else 0, 1, ...
    run_
        The trained model. `run_.save(folder)` stores it for `dubio predict`.
    column_warnings_
        Sentences, also issued as warnings, on the columns that give the label away or were left out.

    Examples
    --------
    >>> X = np.repeat([[0.0], [1.0]], 20, axis=0) + np.linspace(0, 0.2, 40)[:, None]
    >>> y = ["gas"] * 19 + ["solid"] * 21
    >>> Classifier().fit(X, y).predict([[0.1], [1.1]]).tolist()
    ['gas', 'solid']
    """

    def __init__(
        self,
        method: str = "auto",
        model: str | None = None,
        *,
        balance: float = 0.0,
        reference: bool = False,
        epochs: int | None = None,
        device: str = "auto",
        random_state: Any = 0,
    ) -> None:
        self.method = method
        self.model = model
        self.balance = balance
        self.reference = reference
        self.epochs = epochs
        self.device = device
        self.random_state = random_state

    def fit(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None, weights: ArrayLike | None = None
    ) -> Self:
        """Train on class names, or on an (n, classes) array of scores or vote counts.

        `groups` names each sample's patient, and `weights` says how far to trust each label. Without `groups`, a
        DataFrame's `patient` column names them.
        """
        if y is None:
            raise ValueError("Classifier requires y to be passed, but the target y is None.")
        if isinstance(X, pd.DataFrame):
            validate_data(self, X, skip_check_array=True)
            labels, self.classes_ = labels_from_arrays(_without_column_axis(y), len(X), groups, weights)
            samples, labels = read_frame(X, labels)
        else:
            samples = Features(validate_data(self, X, ensure_min_samples=2, **_NUMBERS))
            labels, self.classes_ = labels_from_arrays(_without_column_axis(y), len(samples), groups, weights)
        self.column_warnings_ = warn_of_columns(samples, labels)
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        settings = Settings(seed=int(seed), **{name: getattr(self, name) for name in _SETTINGS})
        self.run_ = fit(samples, replace(labels, copies=samples.copies), settings).run
        return self

    def predict_proba(self, X: ArrayLike) -> FloatArray:
        """Calibrated (n, classes) chances of each true class."""
        check_is_fitted(self)
        return self.run_.predict(self._read(X), device=self.device).probabilities

    def predict(self, X: ArrayLike) -> Array:
        """Each sample's most probable class."""
        chosen = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[chosen])

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy on the samples that have a label. A soft one counts as its most likely class."""
        predicted = self.predict(X)
        labels, classes = labels_from_arrays(_without_column_axis(y), len(predicted), weights=sample_weight)
        if np.ndim(y) == 2 and np.shape(y)[1] > 1 and not isinstance(y, pd.DataFrame):
            classes = self.classes_
        known = labels.labelled
        return float(
            accuracy_score(classes[labels.given[known]], predicted[known], sample_weight=labels.weights[known])
        )

    def __getstate__(self) -> Any:
        # Weights pickled on a GPU load only where there is one. A prediction moves them to its device again.
        for network in self.run_.networks if hasattr(self, "run_") else ():
            network.cpu()
        return super().__getstate__()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _read(self, X: ArrayLike) -> Features:
        like = FeaturePreprocessing.from_stored(self.run_.preprocessing)
        as_given = like.count == self.n_features_in_ and not (like.categories or like.dates or like.units)
        if isinstance(X, pd.DataFrame):
            # A table costs a little for each column, which adds up over thousands of plain ones.
            as_given &= all(dtype.kind in "biuf" for dtype in set(X.dtypes)) and tuple(map(str, X)) == like.names
        if as_given or not like.names:
            return Features(validate_data(self, X, reset=False, **_NUMBERS), preprocessing=like)
        if not isinstance(X, pd.DataFrame):
            cells = validate_data(self, X, reset=False, dtype=object, ensure_all_finite=False)
            X = pd.DataFrame(cells, columns=getattr(self, "feature_names_in_", None))
        return Features(encode(replace(feature_table(X), source="X"), like), preprocessing=like)


def _without_column_axis(y: ArrayLike) -> ArrayLike:
    return column_or_1d(y, warn=True) if np.asarray(y).shape[1:] == (1,) else y
