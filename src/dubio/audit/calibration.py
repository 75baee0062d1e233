"""Calibrating probabilities against labels of which an unknown share is wrong."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax, softmax

from dubio.audit.noise_model import NoiseModel
from dubio.base.arrays import BoolArray, FloatArray
from dubio.labels import Labels, one_hot

_MOST_VALUES = 2_000_000
# Of the priors on the log temperature and on each shift. They keep a small table's calibration close to none.
_TEMPERATURE_PRECISION, _SHIFT_PRECISION = 5.0, 2.0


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
    def fit(cls, log_p: FloatArray, labels: Labels, usable: BoolArray, noise: NoiseModel) -> Self:
        """Towards the true classes, from the `usable` items' held-out log probabilities and their noisy labels.

        The shifts are fitted to corrected labels, or they would learn the annotators' favourite errors. But a
        correction adds doubt of its own. So the sharpness is fitted again, to the labels as given, through the noise.
        """
        rows = np.flatnonzero(usable)[:: 1 + usable.sum() * log_p.shape[1] // _MOST_VALUES]
        log_temperature, shifts = _fit_scaling(log_p[rows], _correct_labels(labels, noise)[rows])
        logits, given = log_p[rows] / np.exp(log_temperature) + shifts, labels.distributions[rows]

        def loss(change: float) -> float:
            expected = noise.corrupt(softmax(logits / np.exp(change), axis=1), rows)
            return float(_TEMPERATURE_PRECISION * change**2 / 2 - np.vdot(given, np.log(expected + 1e-12)))

        change = minimize_scalar(loss, bounds=(-1, 1), options={"xatol": 1e-3}).x if noise.certainty else 0.0
        return cls(float(np.exp(log_temperature + change)), tuple((shifts / np.exp(change)).tolist()))

    def keeping(self, tilt: FloatArray) -> Self:
        """From one that was fitted to logits less a `tilt`, the calibration that takes them with it and keeps it."""
        return replace(self, shifts=tuple((np.array(self.shifts) + tilt * (1 - 1 / self.temperature)).tolist()))

    def apply(self, log_p: FloatArray) -> FloatArray:
        """(n, classes) calibrated probabilities."""
        return np.asarray(softmax(log_p / self.temperature + np.array(self.shifts or 0.0), axis=-1))


def _fit_scaling(log_p: FloatArray, targets: FloatArray) -> tuple[float, FloatArray]:
    """The log temperature and the shifts with the least cross entropy."""
    logits, wanted = (np.ascontiguousarray(each.T) for each in (log_p - log_p.max(axis=1, keepdims=True), targets))
    precisions = np.array([_TEMPERATURE_PRECISION, *[_SHIFT_PRECISION] * len(logits)])

    def objective(values: FloatArray) -> tuple[float, FloatArray]:
        scaled = logits * np.exp(-values[0])
        log_truth = log_softmax(scaled + values[1:, None], axis=0)
        residuals = np.exp(log_truth) - wanted
        gradient = precisions * values + [-np.vdot(residuals, scaled), *residuals.sum(axis=1)]
        return float(precisions @ values**2 / 2 - np.vdot(wanted, log_truth)) / len(log_p), gradient / len(log_p)

    bounds = [(-4.0, 4.0)] + [(-30.0, 30.0)] * len(logits)
    best = minimize(objective, np.zeros(len(precisions)), jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-8).x
    return float(best[0]), best[1:]


def _correct_labels(labels: Labels, noise: NoiseModel) -> FloatArray:
    """(n, classes) labels as they would be without the noise, as far as the data show any.

    A soft label keeps its doubt: its highest score trades places with that of the true class.
    """
    scores, given = labels.distributions, one_hot(labels.given, len(labels.classes))
    if not noise.certainty:
        return scores
    moved = noise.certainty * noise.posterior(given) * (scores.max(axis=1, keepdims=True) - scores)
    return np.asarray(scores + moved - given * moved.sum(axis=1, keepdims=True))
