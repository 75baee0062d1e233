"""ROC curves and the area under them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from dubio.base.arrays import FloatArray, IntArray
from dubio.base.errors import InputError
from dubio.metrics.bootstrap import Bootstrap, ratio


@dataclass(frozen=True, eq=False)
class Roc:
    """Points of an ROC curve, from the strictest threshold on. A score at or above the threshold is positive."""

    threshold: FloatArray
    false_positive_rate: FloatArray
    sensitivity: FloatArray

    @property
    def area(self) -> float:
        """The area under the curve."""
        return float(np.trapezoid(self.sensitivity, self.false_positive_rate))

    def thinned(self, points: int = 400) -> Self:
        """At most that many of the points, evenly spread along the curve."""
        along = np.nan_to_num(self.false_positive_rate + self.sensitivity)
        kept = np.unique(np.searchsorted(along, np.linspace(0, along[-1], points)))
        return type(self)(self.threshold[kept], self.false_positive_rate[kept], self.sensitivity[kept])


def roc_curve(scores: ArrayLike, positive: ArrayLike) -> Roc:
    """The ROC curve of (n,) scores. `positive` says, from 0 to 1, how far each item is a positive."""
    scores, positive = np.asarray(scores, dtype=float), np.asarray(positive, dtype=float)
    if scores.ndim != 1 or scores.shape != positive.shape or ((positive < 0) | (positive > 1)).any():
        raise InputError("An ROC curve takes one score for each item, and whether it is positive (0 to 1).")
    return _ranked(scores, positive)[0]


def auc(scores: ArrayLike, positive: ArrayLike) -> float:
    """The chance that a positive scores above a negative, a tie counting half. NaN without both.

    Examples
    --------
    >>> auc([0.1, 0.4, 0.35, 0.8], [False, False, True, True])
    0.75
    """
    return roc_curve(scores, positive).area


def resampled_auc(scores: FloatArray, positive: FloatArray, bootstrap: Bootstrap) -> tuple[Roc, FloatArray]:
    """The ROC curve, and its area for each of the bootstrap's draws.

    The items are ranked once. A draw then moves the area by the mean placement of the positives and of the
    negatives that it holds: the first-order terms, on which DeLong's variance also rests.
    """
    curve, step = _ranked(scores, positive)
    negatives_below = 1 - (curve.false_positive_rate[step] + curve.false_positive_rate[step + 1]) / 2
    positives_above = (curve.sensitivity[step] + curve.sensitivity[step + 1]) / 2
    placements = [
        ratio(bootstrap.totals(side * placement), bootstrap.totals(side))
        for side, placement in [(positive, negatives_below), (1 - positive, positives_above)]
    ]
    return curve, (placements[0] + placements[1] - curve.area).clip(0, 1)


def _ranked(scores: FloatArray, positive: FloatArray) -> tuple[Roc, IntArray]:
    """The curve, and for each item the step of it that holds its score."""
    negated, step = np.unique(-scores, return_inverse=True)
    found, false = (np.r_[0, np.bincount(step, side).cumsum()] for side in (positive, 1 - positive))
    return Roc(np.r_[np.inf, -negated], ratio(false, false[-1]), ratio(found, found[-1])), step
