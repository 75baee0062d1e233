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
from dubio.inputs import Features
from dubio.labels.arrays import labels_from_arrays
from dubio.training.fitting import fit
from dubio.training.settings import Settings
from dubio.workflows.common import copies_among


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier of features that tolerates wrong labels. It writes no files.

    Parameters
    ----------
    method
        How to train: "auto", or a loss such as "ce", "jsd" or "elr".
    model
        "linear" or "mlp"; by default, whichever cross-validates better.
    balance
        How far rare classes are weighted up: 0 not at all, 1 until every class weighs the same.
    random_state
        Decides all that is random.

    Attributes
    ----------
    classes_
        In the order of `predict_proba`'s columns. For soft labels, a DataFrame's columns or else 0, 1, ...
    run_
        The trained model. `run_.save(folder)` stores it for `dubio predict`.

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
        balance: float = 0.5,
        epochs: int | None = None,
        device: str = "auto",
        random_state: Any = 0,
    ) -> None:
        self.method = method
        self.model = model
        self.balance = balance
        self.epochs = epochs
        self.device = device
        self.random_state = random_state

    def fit(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None, weights: ArrayLike | None = None
    ) -> Self:
        """Train on class names, or on an (n, classes) array of scores or vote counts.

        `groups` names each sample's patient, and `weights` says how far to trust each label.
        """
        if y is None:
            raise ValueError("Classifier requires y to be passed, but the target y is None.")
        values = validate_data(self, X, dtype=np.float32, ensure_min_samples=2)
        samples = Features(values, tuple(getattr(self, "feature_names_in_", ())))
        labels, self.classes_ = labels_from_arrays(_without_column_axis(y), len(samples), groups, weights)
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        settings = Settings(
            self.method, self.model, seed=int(seed), balance=self.balance, epochs=self.epochs, device=self.device
        )
        self.run_ = fit(samples, replace(labels, copies=copies_among(samples)), settings).run
        return self

    def predict_proba(self, X: ArrayLike) -> FloatArray:
        """Calibrated (n, classes) chances of each true class."""
        check_is_fitted(self)
        samples = Features(validate_data(self, X, dtype=np.float32, reset=False))
        return self.run_.predict(samples, device=self.device).probabilities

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


def _without_column_axis(y: ArrayLike) -> ArrayLike:
    return column_or_1d(y, warn=True) if np.asarray(y).shape[1:] == (1,) else y
