"""How well one account of the noise explains the labels and the predictions."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from dubio.audit.evidence import Evidence
from dubio.base.arrays import FloatArray

# Of the priors on the logits' log scale and on their tilt. Both are wide, and centred on no change.
_PRECISIONS = np.array([0.3, 0.1])
# No model is exact, and a large table would make its small faults look like noise. So n labels count as
# 1 / (1/n + 1/this), as in the coarsened posterior of Miller and Dunson (2019).
_MOST_LABELS = 5000
# Real logits are far from Gaussian, so they count for much less: this share each, up to this many in all. Both were
# chosen on some fifty tables, clean and with simulated noise. With more, skewed risks begin to pass for clusters.
_LOGITS_SHARE, _MOST_LOGITS = 0.2, 80
# A cluster's least variance, as a share of the first component's. Those of a few discrete features have none.
_LEAST_WIDTH = 0.05
_MOST_COMPONENTS = 50
_TINY = 1e-20
_MOST_STEPS, _CLOSE_ENOUGH = 25, 0.01


@dataclass(frozen=True, eq=False)
class Likelihood:
    """The log likelihood of some evidence, as a function of the noise and of the logits' scale and tilt.

    It has two parts. The first is whether each label agrees with the prediction. Which other class it names is left
    out: people's errors favour the runner-up, and would pass for the model's doubt.

    The second is the logits themselves, as a Gaussian cluster for each true class. A model that has learned the noise
    is unsure of everything, and its probabilities fit the labels as they are. But its logits still lie in separate
    clusters, as those of overlapping classes do not.

    Attributes
    ----------
    weight
        How much each label counts.
    clustering_weight
        How many items the logits count as.
    """

    evidence: Evidence
    weight: float
    clustering_weight: float

    @classmethod
    def of(cls, sample: Evidence, independent: float) -> Self:
        """For a sample that stands for so many independent labels."""
        labels = 1 / (1 / independent + 1 / _MOST_LABELS)
        logits = 1 / (1 / (_LOGITS_SHARE * independent) + 1 / _MOST_LOGITS)
        # The gain from clustering grows with the number of classes, and so do its faults.
        return cls(sample, labels / len(sample), logits * (2 / len(sample.logits)) ** 0.5)

    def maximise(self, outcome: FloatArray, start: FloatArray) -> tuple[float, FloatArray]:
        """The highest log posterior and its log scale and tilt, by Fisher scoring.

        `outcome` holds the (classes, n) chances, under each true class, that the label agrees or differs as it does.
        """
        point, (value, gradient, information) = start, self._evaluate(outcome, start)
        for _ in range(_MOST_STEPS):
            step = np.linalg.solve(information, gradient)
            if gradient @ step < _CLOSE_ENOUGH:
                break
            trials = (point + step / (max(1, np.abs(step).max()) * 3**cut) for cut in range(4))
            results = ((trial, self._evaluate(outcome, trial)) for trial in trials)
            if (better := next((each for each in results if each[1][0] > value), None)) is None:
                break
            point, (value, gradient, information) = better
        return value, point

    def of_logits(self, point: FloatArray) -> float:
        """The second part alone, at a log scale and tilt."""
        return self.clustering_weight * self._clustering(self.evidence.truth(*point))[0]

    def _evaluate(self, outcome: FloatArray, point: FloatArray) -> tuple[float, FloatArray, FloatArray]:
        """The log posterior, its gradient, and an estimate of its curvature."""
        truth = self.evidence.truth(*point)
        chance = (truth * outcome).sum(axis=0) + 1e-9
        clustering, slopes = self._clustering(truth)
        by_labels, by_logits = self._chain(truth, outcome / chance, point), self._chain(truth, slopes, point)
        value = self.weight * np.log(chance).sum(dtype=float) + self.clustering_weight * clustering
        gradient = self.weight * by_labels.sum(axis=1, dtype=float) + self.clustering_weight * by_logits.mean(axis=1)
        return (
            float(value - _PRECISIONS @ point**2 / 2),
            gradient - _PRECISIONS * point,
            self.weight * by_labels @ by_labels.T + np.diag(_PRECISIONS),
        )

    def _chain(self, truth: FloatArray, slopes: FloatArray, point: FloatArray) -> FloatArray:
        """(2, n) derivatives by the log scale and the tilt, from (classes, n) ones by the true probabilities."""
        by_logit = truth * (slopes - (truth * slopes).sum(axis=0))
        by_scale = float(np.exp(point[0])) * (by_logit * self.evidence.logits).sum(axis=0)
        return np.stack([by_scale, self.evidence.commonness[:, 0] @ by_logit])

    def _clustering(self, truth: FloatArray) -> tuple[float, FloatArray]:
        """What a Gaussian mixture gains on a single Gaussian, for each item, and its derivatives by `truth`.

        This is the variational bound with `truth` as the memberships: the gain from the variance that the classes
        explain along each principal component, less the information that it takes to name the classes.
        """
        items = truth.shape[1]
        prevalence = truth.mean(axis=1, keepdims=True) + _TINY
        means = truth @ self._components.T / (items * prevalence)
        unexplained = 1 - (prevalence * means**2).sum(axis=0)
        log_ratio = np.log((truth + _TINY) / prevalence)
        gain = -np.log(unexplained).sum(dtype=float) / 2 - (truth * log_ratio).sum(dtype=float) / items
        pulls = means / unexplained
        slopes = pulls @ self._components - (pulls * means).sum(axis=1, keepdims=True) / 2 - log_ratio
        return float(gain), slopes

    @cached_property
    def _components(self) -> FloatArray:
        """(components, n) principal components of the logits, with variances a little under 1."""
        centred = self.evidence.logits - self.evidence.logits.mean(axis=0)
        centred -= centred.mean(axis=1, keepdims=True)
        variances, directions = np.linalg.eigh(centred @ centred.T / centred.shape[1])
        whitening = directions / np.sqrt(variances.clip(min=0) + _LEAST_WIDTH * variances[-1] + 1e-6)
        return np.asarray(whitening[:, -_MOST_COMPONENTS:].T @ centred)
