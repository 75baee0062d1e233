"""What to expect of an annotator before trusting their own confusion matrix.

Luce's model of confusions: the chance of answer l to true class k goes as exp(leaning[l] − skill × distance[k, l]).
The distances between classes are symmetric and shared by the whole panel. Skill and leanings are each annotator's
own. These few numbers can be learned from a handful of votes, which a full matrix cannot. The distances are drawn
towards a multiple of the steps between the classes: 1 between any two, or the difference between grades.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from dubio.base.arrays import FloatArray

# The precisions of Gaussian priors: on skill about 1, on leanings about 0, on distances about scale × steps.
_SKILL_PRECISION = 4.0
_LEANING_PRECISION = 5.0
_DISTANCE_PRECISION = 20.0
_FIRST_DISTANCE = 1.5
_VOTES_A_CELL = 4


def softmax(logits: FloatArray) -> FloatArray:
    """Probabilities over the last axis."""
    # numpy reduces a short last axis many times more slowly than a first one.
    powers = np.array(logits.T, order="C")
    powers -= powers.max(axis=0)
    np.exp(powers, out=powers)
    powers /= powers.sum(axis=0)
    return np.ascontiguousarray(powers.T)


@dataclass(frozen=True, eq=False)
class AnnotatorPrior:
    """(classes, classes) steps and distances, (annotators,) skills and (annotators, classes) leanings."""

    steps: FloatArray
    distance: FloatArray
    skill: FloatArray
    leaning: FloatArray

    @classmethod
    def alike(cls, annotators: int, classes: int, *, ordered: bool) -> Self:
        """Annotators of equal skill, who find every step between classes equally long."""
        grades = np.arange(classes, dtype=float)
        steps = np.abs(grades[:, None] - grades) if ordered else 1 - np.eye(classes)
        return cls(steps, _FIRST_DISTANCE * steps, np.ones(annotators), np.zeros((annotators, classes)))

    @property
    def confusion(self) -> FloatArray:
        """The (annotators, true class, answer) chances."""
        return softmax(self.leaning[:, None, :] - self.skill[:, None, None] * self.distance)

    @property
    def strength(self) -> int:
        """How many votes the prior counts for in each row of an annotator's confusion matrix."""
        return _VOTES_A_CELL * len(self.distance)

    def refined(self, counts: FloatArray) -> Self:
        """The prior after a bounded Newton step on each part in turn, towards explaining these confusions."""
        # A row strays from the prior by chance, so however many votes it holds it tells only so much about the prior.
        counts = counts * self.strength / (counts.sum(axis=2, keepdims=True) + self.strength)
        prior = replace(self, distance=self.distance + self._distance_step(counts))
        prior = replace(prior, skill=prior.skill + prior._skill_step(counts))
        return replace(prior, leaning=prior.leaning + prior._leaning_step(counts))

    def _distance_step(self, counts: FloatArray) -> FloatArray:
        chances, apart = self.confusion, 1 - np.eye(len(self.distance))
        expected = counts.sum(axis=2, keepdims=True) * chances
        slope = np.tensordot(self.skill, expected - counts, 1) * apart
        curvature = np.tensordot(self.skill**2, expected * (1 - chances), 1) * apart
        slope, curvature = slope + slope.T, curvature + curvature.T
        scale = np.vdot(self.distance, self.steps) / np.vdot(self.steps, self.steps)
        # The weak pull back keeps the scale finite for a panel that never disagrees.
        scale_slope = np.vdot(slope, self.steps) - (scale - _FIRST_DISTANCE)
        scale += np.clip(scale_slope / (np.vdot(curvature, self.steps**2) + 1), -1, 1)
        step = (slope - _DISTANCE_PRECISION * (self.distance - scale * self.steps)) / (curvature + _DISTANCE_PRECISION)
        return np.asarray(step.clip(-1, 1) * apart)

    def _skill_step(self, counts: FloatArray) -> FloatArray:
        chances = self.confusion
        expected = counts.sum(axis=2, keepdims=True) * chances
        spread = (self.distance - (chances * self.distance).sum(axis=2, keepdims=True)) ** 2
        slope = ((expected - counts) * self.distance).sum(axis=(1, 2)) - _SKILL_PRECISION * (self.skill - 1)
        return np.asarray(slope / ((expected * spread).sum(axis=(1, 2)) + _SKILL_PRECISION)).clip(-0.5, 0.5)

    def _leaning_step(self, counts: FloatArray) -> FloatArray:
        expected = (counts.sum(axis=2, keepdims=True) * self.confusion).sum(axis=1)
        slope = counts.sum(axis=1) - expected - _LEANING_PRECISION * self.leaning
        return np.asarray(slope / (expected + _LEANING_PRECISION)).clip(-1, 1)
