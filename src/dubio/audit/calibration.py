"""Calibrating probabilities against labels of which an unknown share is wrong."""

import numpy as np

from dubio.base.arrays import FloatArray
from dubio.labels import Labels


def fit_temperature(log_p: FloatArray, labels: Labels) -> float:
    """The temperature that makes held-out log probabilities likeliest, allowing for uniformly wrong labels."""
    y = labels.distributions
    best = (-np.inf, 1.0)
    for t in np.geomspace(0.25, 8, 16):
        p = np.exp((log_p - log_p.max(axis=1, keepdims=True)) / t)
        p /= p.sum(axis=1, keepdims=True)
        for e in (0.002, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7):
            best = max(best, ((y * np.log((1 - e) * p + e / y.shape[1])).sum(), t))
    return float(best[1])
