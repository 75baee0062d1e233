"""Calibrating probabilities against labels of which an unknown share is wrong."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from dubio.audit.mislabelling import Mislabelling
from dubio.base.arrays import BoolArray, FloatArray
from dubio.labels import Labels, one_hot

_MOST_ITEMS = 100_000
# Of the priors on the log temperature and on the tilt, both centred on no change.
_PRECISIONS = np.array([1.0, 4.0])


@dataclass(frozen=True, eq=False)
class Calibration:
    """What turns a model's log probabilities into chances of the true class.

    Attributes
    ----------
    temperature, shifts
        The log probabilities are divided by the one, and each class's is moved by the other. The shifts undo a tilt
        towards or away from rare classes, and no more: free ones would learn the annotators' favourite errors.
    mislabelling
        The noise that was allowed for.
    """

    temperature: float
    shifts: FloatArray
    mislabelling: Mislabelling

    @classmethod
    def fit(cls, log_p: FloatArray, labels: Labels, usable: BoolArray) -> Self:
        """The calibration that best explains how often the `usable` labels agree with the predictions.

        Which other class a disagreeing label names is left out of the fit. People's errors favour the runner-up,
        and would pass for the model's doubt.
        """
        mislabelling = Mislabelling.estimate(log_p, labels, usable)
        rows = np.flatnonzero(usable)[:: 1 + usable.sum() // _MOST_ITEMS]
        predicted = one_hot(log_p.argmax(axis=1), log_p.shape[1])
        agrees_if_true = mislabelling.of_labels(predicted)[rows]
        agreement = (labels.distributions * predicted)[rows].sum(axis=1)
        logits = log_p[rows] - log_p[rows].max(axis=1, keepdims=True)
        commonness = np.log(labels.distributions[rows].sum(axis=0) + 1)

        def objective(values: FloatArray) -> tuple[float, FloatArray]:
            scaled = logits * np.exp(-values[0])
            truth = softmax(scaled + values[1] * commonness, axis=1)
            chance = (truth * agrees_if_true).sum(axis=1).clip(1e-12, 1 - 1e-12)
            loss = _PRECISIONS @ values**2 / 2 - agreement @ np.log(chance) - (1 - agreement) @ np.log1p(-chance)
            residual = (chance - agreement) / (chance * (1 - chance))
            slopes = residual[:, None] * truth * (agrees_if_true - chance[:, None])
            gradient = _PRECISIONS * values + [-np.vdot(slopes, scaled), slopes.sum(axis=0) @ commonness]
            return float(loss) / len(rows), gradient / len(rows)

        best = minimize(objective, np.zeros(2), jac=True, method="L-BFGS-B", bounds=[(-4, 4)] * 2, tol=1e-6).x
        return cls(float(np.exp(best[0])), best[1] * commonness, mislabelling)

    def truth(self, log_p: FloatArray) -> FloatArray:
        """The chances of each true class, before the label is seen."""
        return np.asarray(softmax(log_p / self.temperature + self.shifts, axis=1))
