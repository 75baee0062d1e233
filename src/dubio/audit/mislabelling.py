"""The ways in which a true class can turn into a wrong label."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from dubio.audit.evidence import Evidence
from dubio.base.arrays import FloatArray

# Prior chances of each kind, given that there is noise at all.
_RANDOM, _MISSED, _OVERCALLED, _CONFUSED = 0.45, 0.3, 0.1, 0.15
# By how much the log odds of a confusion rise from the easiest item to the hardest. For CIFAR-10N's crowd workers it
# is 1 to 3. The errors of a model itself rise far more steeply.
_SLOPES = (0.0, 1.5, 3.0)
_TYPICAL_HARDNESS = 0.4
# With two classes, a rate for each or one that rises with hardness can mimic any overlap, such as that left by one
# strong test. So the classes share a rate, and a rising one has this share of its prior.
_SLOPED_WITH_TWO_CLASSES = 0.1
# Confusions are counted where the model is seldom wrong: on all but the hardest quarter or so.
_HARDEST_COUNTED = 0.55
# How many errors each class's counts start from, at the usual rate and spread evenly over the others.
_PRIOR_ERRORS = 2


@dataclass(frozen=True, eq=False)
class Mislabelling:
    """One kind of noise, at a rate that is left open.

    Attributes
    ----------
    prior
        Its chance among the kinds.
    destinations
        (classes, classes): which class a wrong label names, for each true class.
    class_log_odds
        (classes, 1): how much more often than usual each true class is mislabelled.
    highest_rate
        Beyond this, a class would get another's name more often than its own.
    slope
        How much the log odds of a wrong label rise with hardness.
    """

    prior: float
    destinations: FloatArray
    class_log_odds: FloatArray
    highest_rate: float
    slope: float = 0.0

    def chances(self, evidence: Evidence, labels: FloatArray) -> Callable[[float], FloatArray]:
        """For a rate, the (classes, n) chances of these labels under each true class. A soft label is a mixture."""
        change = self.destinations.astype(np.float32) @ labels - labels
        rates = self.rates(evidence)
        return lambda rate: labels + change * rates(rate)

    def rates(self, evidence: Evidence) -> Callable[[float], FloatArray]:
        """For a typical rate, the (classes, n) chances that each label is wrong, if that class is the true one."""
        by_item = self.slope * (evidence.hardness - _TYPICAL_HARDNESS) - evidence.log_trust
        odds = np.exp(self.class_log_odds.astype(np.float32) + by_item)
        return lambda rate: odds / (odds + np.float32((1 - rate) / rate))


def kinds_of_noise(evidence: Evidence) -> list[Mislabelling]:
    """Random slips; findings that are missed or overcalled; and people's confusions, which grow with hardness."""
    classes = len(evidence.logits)
    alike, guessing = np.zeros((classes, 1)), 1 - 1 / classes
    commonest, second = np.argsort(-evidence.commonness[:, 0])[:2]
    confusions, class_log_odds = _count_confusions(evidence.take(evidence.hardness < _HARDEST_COUNTED))

    def confused(slope: float) -> Mislabelling:
        highest = float(expit(logit(guessing) - slope * (1 - _TYPICAL_HARDNESS)))
        prior = _CONFUSED / len(_SLOPES)
        if classes > 2:
            return Mislabelling(prior, confusions, class_log_odds, highest, slope)
        return Mislabelling(prior * (_SLOPED_WITH_TWO_CLASSES if slope else 1), confusions, alike, highest, slope)

    def into(prior: float, target: int) -> Mislabelling:
        return Mislabelling(prior, np.eye(classes)[[target] * classes], alike, highest_rate=0.5)

    random = Mislabelling(_RANDOM, (1 - np.eye(classes)) / (classes - 1), alike, guessing)
    return [random, into(_MISSED, commonest), into(_OVERCALLED, second), *map(confused, _SLOPES)]


def _count_confusions(sure: Evidence) -> tuple[FloatArray, FloatArray]:
    """The `destinations` and `class_log_odds`, taking these items' predictions for their true classes."""
    classes = len(sure.logits)
    errors = (1 - np.eye(classes)) * _PRIOR_ERRORS / (classes - 1)
    np.add.at(errors, (sure.predicted[sure.disagrees], sure.given[sure.disagrees]), 1)
    usual_odds = (sure.disagrees.sum() + 1) / ((~sure.disagrees).sum() + 1)
    right = np.bincount(sure.given[~sure.disagrees], minlength=classes)[:, None]
    wrong = errors.sum(axis=1, keepdims=True)
    return errors / wrong, np.log(wrong / (usual_odds * right + _PRIOR_ERRORS))
