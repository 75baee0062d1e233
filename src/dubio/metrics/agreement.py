"""Scores of the class that was chosen.

The functions take `predicted` and `expected` as (n,) class indices or as (n, classes) probabilities. A row of
probabilities stands for its most likely class; where expected classes tie, the item counts in part for each.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from dubio.base.arrays import FloatArray
from dubio.base.errors import InputError
from dubio.labels import normalised, one_hot
from dubio.metrics.bootstrap import mean_of_known, ratio


@dataclass(frozen=True, eq=False)
class Margins:
    """The diagonal, row sums and column sums of confusion matrices, with classes on the last axis."""

    hits: FloatArray
    expected: FloatArray
    predicted: FloatArray

    @classmethod
    def of(cls, confusion: FloatArray) -> Self:
        """The margins of one matrix, whose rows are the expected classes."""
        return cls(np.diagonal(confusion), confusion.sum(axis=1), confusion.sum(axis=0))

    @property
    def total(self) -> FloatArray:
        """The number of items."""
        return np.asarray(self.predicted.sum(axis=-1))

    @property
    def others(self) -> FloatArray:
        """For each class, the number of items that are of another."""
        return np.asarray(self.expected.sum(axis=-1, keepdims=True) - self.expected)

    @property
    def rejections(self) -> FloatArray:
        """For each class, the number of items that are of another and were not taken for it."""
        return self.others - (self.predicted - self.hits)

    @property
    def balanced_accuracy(self) -> FloatArray:
        """The mean sensitivity of the classes that are expected at all."""
        return mean_of_known(ratio(self.hits, self.expected))

    @property
    def mcc(self) -> FloatArray:
        """Gorodkin's form of the Matthews correlation."""
        covariance = self.hits.sum(axis=-1) * self.total - (self.expected * self.predicted).sum(axis=-1)
        expected = (self.expected * self.others).sum(axis=-1)
        predicted = self.total**2 - (self.predicted**2).sum(axis=-1)
        # A model that always says the same has earned 0. A reference that does leaves nothing to measure.
        return np.where(expected > 0, np.nan_to_num(ratio(covariance, np.sqrt(expected * predicted))), np.nan)

    def kappa(self, squared_steps: FloatArray) -> FloatArray:
        """Quadratic κ, given the items' sum of squared distances between the expected and the predicted grade."""
        by_chance = ((self.expected @ grade_costs(self.hits.shape[-1])) * self.predicted).sum(axis=-1) / self.total
        return 1 - ratio(squared_steps, by_chance)


def grade_costs(classes: int) -> FloatArray:
    """The squared number of steps between each two grades."""
    return np.asarray(np.subtract.outer(np.arange(classes), np.arange(classes)) ** 2, dtype=float)


def likeliest(distributions: FloatArray) -> FloatArray:
    """Rows with a 1 at the most likely class, shared equally where several tie.

    Examples
    --------
    >>> likeliest(np.array([[0.7, 0.3], [0.5, 0.5]])).tolist()
    [[1.0, 0.0], [0.5, 0.5]]
    """
    return normalised((distributions >= distributions.max(axis=1, keepdims=True) * (1 - 1e-9)).astype(float))


def as_rows(predicted: ArrayLike, expected: ArrayLike) -> tuple[FloatArray, FloatArray]:
    """Both as (n, classes) rows, whether they came so or as class indices."""
    given = [np.asarray(predicted), np.asarray(expected)]
    for array in given:
        indices = array.ndim == 1 and array.dtype.kind in "biuf" and (array >= 0).all() and not (array % 1).any()
        if not indices and array.ndim != 2:
            raise InputError("Give class indices from 0, or a row of class probabilities for each item.")
    classes = max(array.shape[1] if array.ndim == 2 else int(array.max(initial=0)) + 1 for array in given)
    first, second = (array.astype(float) if array.ndim == 2 else one_hot(array, classes) for array in given)
    if first.shape != second.shape:
        raise InputError(f"The predictions have {first.shape} items and classes, but the labels {second.shape}.")
    return first, second


def confusion_matrix(predicted: ArrayLike, expected: ArrayLike) -> FloatArray:
    """Counts of items, with a row for each expected class and a column for each predicted one.

    Examples
    --------
    >>> confusion_matrix([0, 1, 1], [0, 0, 1]).tolist()
    [[1.0, 1.0], [0.0, 1.0]]
    """
    predicted, expected = as_rows(predicted, expected)
    chosen, classes = predicted.argmax(axis=1), predicted.shape[1]
    return np.array([np.bincount(chosen, column, classes) for column in likeliest(expected).T], dtype=float)


def accuracy(predicted: ArrayLike, expected: ArrayLike) -> float:
    """The share of items whose predicted class is the expected one."""
    margins = Margins.of(confusion_matrix(predicted, expected))
    return float(ratio(margins.hits.sum(), margins.total))


def balanced_accuracy(predicted: ArrayLike, expected: ArrayLike) -> float:
    """The mean sensitivity of the classes that occur in `expected`."""
    return float(Margins.of(confusion_matrix(predicted, expected)).balanced_accuracy)


def mcc(predicted: ArrayLike, expected: ArrayLike) -> float:
    """Matthews correlation: 1 is perfect and 0 is chance. NaN if only one class is expected."""
    return float(Margins.of(confusion_matrix(predicted, expected)).mcc)


def sensitivity(predicted: ArrayLike, expected: ArrayLike) -> FloatArray:
    """For each class, the share of its items that were found."""
    margins = Margins.of(confusion_matrix(predicted, expected))
    return ratio(margins.hits, margins.expected)


def specificity(predicted: ArrayLike, expected: ArrayLike) -> FloatArray:
    """For each class, the share of the other items that were not taken for it."""
    margins = Margins.of(confusion_matrix(predicted, expected))
    return ratio(margins.rejections, margins.others)


def weighted_kappa(predicted: ArrayLike, expected: ArrayLike) -> float:
    """Cohen's κ with quadratic weights, for classes that are grades in order."""
    confusion = confusion_matrix(predicted, expected)
    return float(Margins.of(confusion).kappa(np.asarray((confusion * grade_costs(len(confusion))).sum())))
