"""Calibrating probabilities against labels of which an unknown share is wrong."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from dubio.audit.noise_model import NoiseModel
from dubio.base.arrays import BoolArray, FloatArray
from dubio.labels import Labels, one_hot

_MOST_VALUES = 2_000_000
# Of the priors on the log temperature and on each shift. They keep a small table's calibration close to none.
_TEMPERATURE_PRECISION, _SHIFT_PRECISION = 10.0, 2.0


@dataclass(frozen=True)
class Calibration:
    """Bias-corrected temperature scaling (Alexandari et al. 2020): softmax(log p / temperature + shifts).

    Attributes
    ----------
    shifts
        One for each class, or none.
    """

    temperature: float = 1.0
    shifts: tuple[float, ...] = ()

    @classmethod
    def fit(cls, log_p: FloatArray, targets: FloatArray, usable: BoolArray) -> Self:
        """The calibration with the least cross entropy against the `usable` rows of (n, classes) `targets`."""
        rows = np.flatnonzero(usable)[:: 1 + usable.sum() * log_p.shape[1] // _MOST_VALUES]
        logits = np.ascontiguousarray((log_p[rows] - log_p[rows].max(axis=1, keepdims=True)).T)
        wanted = np.ascontiguousarray(targets[rows].T)
        precisions = np.array([_TEMPERATURE_PRECISION, *[_SHIFT_PRECISION] * len(logits)])

        def objective(values: FloatArray) -> tuple[float, FloatArray]:
            scaled = logits * np.exp(-values[0])
            log_truth = log_softmax(scaled + values[1:, None], axis=0)
            residuals = np.exp(log_truth) - wanted
            gradient = precisions * values + [-np.vdot(residuals, scaled), *residuals.sum(axis=1)]
            return float(precisions @ values**2 / 2 - np.vdot(wanted, log_truth)) / len(rows), gradient / len(rows)

        bounds = [(-4.0, 4.0)] + [(-30.0, 30.0)] * len(logits)
        best = minimize(objective, np.zeros(len(precisions)), jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-8).x
        return cls(float(np.exp(best[0])), tuple(best[1:].tolist()))

    def keeping(self, tilt: FloatArray) -> Self:
        """From one that was fitted to logits less a `tilt`, the calibration that takes them with it and keeps it."""
        return replace(self, shifts=tuple((np.array(self.shifts) + tilt * (1 - 1 / self.temperature)).tolist()))

    def apply(self, log_p: FloatArray) -> FloatArray:
        """(n, classes) calibrated probabilities."""
        return np.asarray(softmax(log_p / self.temperature + np.array(self.shifts or 0.0), axis=-1))


def correct_labels(labels: Labels, noise: NoiseModel) -> FloatArray:
    """(n, classes) labels as they would be without the noise, as far as the data show any.

    A soft label keeps its doubt: its highest score trades places with that of the true class.
    """
    scores, given = labels.distributions, one_hot(labels.given, len(labels.classes))
    if not noise.certainty:
        return scores
    moved = noise.certainty * noise.posterior(given) * (scores.max(axis=1, keepdims=True) - scores)
    return np.asarray(scores + moved - given * moved.sum(axis=1, keepdims=True))
