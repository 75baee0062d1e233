"""How true classes turn into given labels, read off the samples that a model is surest of."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from dubio.base.arrays import BoolArray, FloatArray, IntArray
from dubio.labels import Labels

# The surest share of the samples in which a disagreement counts as the label's fault: where errors may follow
# difficulty, and where the classes overlap too much to tell such errors from the model's own.
_SURE, _SUREST = 0.75, 0.2
# From the easiest sample to the hardest, the odds of a wrong label rise by at most e to this power.
_STEEPEST = 3.5
# Disagreement that rises faster than this is the model's own.
_MODELS_SLOPE = 4.5


@dataclass(frozen=True, eq=False)
class Mislabelling:
    """The chance of each label, given the truth, for each of n items.

    A model that has learned its annotators' habits explains their errors away, so a likelihood cannot find them.
    But where it is surest it is almost never wrong, and there every disagreement is a wrong label. People err
    more on harder samples, so the trend over those samples is carried on to the rest.

    Attributes
    ----------
    rates
        (n, classes): the chance that the item's label is wrong, if that class is the true one.
    destinations
        (classes, classes): which class a wrong label names, for each true class.
    """

    rates: FloatArray
    destinations: FloatArray

    @classmethod
    def estimate(cls, log_p: FloatArray, labels: Labels, usable: BoolArray) -> Self:
        """From the `usable` items' labels and out-of-fold log probabilities."""
        classes, predicted = len(labels.classes), log_p.argmax(axis=1)
        sureness, wrong = _sureness(log_p, predicted, usable), predicted != labels.given
        # From 0 for the easiest to 1 for the hardest; on this scale people's log odds of error are about linear.
        hardness = np.log(1.1 / (sureness + 0.1)) / np.log(11)

        def fitted(share: float, slope: float | None = None) -> tuple[FloatArray, float]:
            sure = usable & (sureness >= 1 - share)
            return _fit_odds(predicted[sure], wrong[sure], hardness[sure], classes, slope)

        share, (_, trend) = _SURE, fitted(_SURE)
        odds, slope = fitted(share, min(max(trend, 0.0), _STEEPEST))
        worse_than_guessing = expit(odds[predicted[usable]] + slope).mean() > 1 - 1 / classes
        if trend > _MODELS_SLOPE or worse_than_guessing:
            share, (odds, slope) = _SUREST, fitted(_SUREST, 0.0)

        sure = usable & (sureness >= 1 - share)
        counts = (1 - np.eye(classes)) * min(1, 5 / (classes - 1))
        np.add.at(counts, (predicted[sure & wrong], labels.given[sure & wrong]), 1)
        log_odds = odds + (slope * hardness - _log_trust(labels, usable))[:, None]
        return cls(expit(log_odds), counts / counts.sum(axis=1, keepdims=True))

    def of_labels(self, labels: FloatArray) -> FloatArray:
        """(n, classes) chances of these labels under each true class; a soft label is a mixture."""
        return np.asarray(labels * (1 - self.rates) + self.rates * (labels @ self.destinations.T))


def _sureness(log_p: FloatArray, predicted: IntArray, usable: BoolArray) -> FloatArray:
    """Each prediction's rank by its lead, from 0 to 1: the mean of that overall and that in its own class."""
    second, first = np.partition(log_p, -2, axis=1)[:, -2:].T
    leads = first - second
    ranks = _ranks(leads, leads[usable])
    for each in np.unique(predicted[usable]):
        own = predicted == each
        ranks[own] = (ranks[own] + _ranks(leads[own], leads[own & usable])) / 2
    return ranks


def _ranks(values: FloatArray, among: FloatArray) -> FloatArray:
    among = np.sort(among)
    return np.asarray((among.searchsorted(values, "left") + among.searchsorted(values, "right")) / (2 * len(among)))


def _fit_odds(
    truth: IntArray, wrong: BoolArray, hardness: FloatArray, classes: int, slope: float | None = None
) -> tuple[FloatArray, float]:
    """Each class's log odds of a wrong label at hardness 0, and their slope unless it is given.

    A logistic regression by Newton's method, with priors that draw the classes together and the slope to 0.
    """
    prior = np.zeros((classes + 1, classes + 1))
    prior[:classes, :classes] = 4 * (np.eye(classes) - 1 / classes) + 0.1 / classes**2
    prior[-1, -1] = 0.5
    centre = np.append(np.full(classes, -3.0), 0)
    values = np.append(np.full(classes, np.log((wrong.sum() + 0.5) / ((~wrong).sum() + 0.5))), slope or 0)
    free = slice(None) if slope is None else slice(classes)
    for _ in range(50):
        chance = expit(values[truth] + values[-1] * hardness)
        residual, spread = chance - wrong, chance * (1 - chance)
        gradient = np.append(np.bincount(truth, residual, classes), residual @ hardness) + prior @ (values - centre)
        curvature = np.diag(np.append(np.bincount(truth, spread, classes), spread @ hardness**2))
        curvature[-1, :-1] = curvature[:-1, -1] = np.bincount(truth, spread * hardness, classes)
        step = np.linalg.solve((curvature + prior)[free, free], gradient[free])
        values[free] -= step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-6:
            break
    return values[:-1], float(values[-1])


def _log_trust(labels: Labels, usable: BoolArray) -> FloatArray:
    """A label with twice the usual weight, or twice the usual votes, has half the odds of being wrong."""
    votes = 1 if labels.votes is None else np.bincount(labels.votes.item, labels.votes.amount, len(labels))
    log_trust = np.log((labels.weights * votes).clip(min=1e-6))
    counted = usable & (labels.weights > 0)
    return np.asarray(log_trust - np.median(log_trust[counted if counted.any() else usable])).clip(-1, 8)
