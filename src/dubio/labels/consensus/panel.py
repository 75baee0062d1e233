"""The model of a panel of annotators: Dawid and Skene's, with each matrix drawn towards the annotator's habits."""

from dataclasses import dataclass

import numpy as np

from dubio.base.arrays import FloatArray
from dubio.labels.consensus.ballots import Ballots
from dubio.labels.consensus.habits import Habits, softmax
from dubio.labels.labels import normalised

_MOST_STEPS = 100
_SETTLED = 1e-4
# How many votes an annotator's habits are worth in each cell of their confusion matrix.
_HABIT_VOTES = 4.0
# The variance that errors shared by a panel add to the logarithm of a class's estimated share.
_PREVALENCE_VARIANCE = 0.15
# Where most annotators make one mistake it passes for the truth, so the correlation that can be seen between
# their errors is only part of the whole. These two scale it up; docs/benchmarks/votes.md has the evidence.
_LEAST_CORRELATION = 0.05
_HIDDEN_CORRELATION = 4.0
_LEAST_OPINION = 1e-4


@dataclass(frozen=True, eq=False)
class Panel:
    """A fitted panel.

    Attributes
    ----------
    confusion
        (annotators, true class, answer) chances.
    prevalence
        The chance of each class before any vote.
    correlation
        Between the errors in two votes on one item.
    opinion_weight
        The power to which a model's opinion is raised.
    """

    confusion: FloatArray
    prevalence: FloatArray
    correlation: float = 0
    opinion_weight: float = 0

    def evidence(self, ballots: Ballots, opinion: FloatArray | None = None) -> FloatArray:
        """Each item's logarithm of the chance of each class, up to a constant, if votes err independently."""
        logits = ballots.sum_over_votes(np.log(self.confusion)) + np.log(self.prevalence)
        return logits if opinion is None else logits + self.opinion_weight * _lift(opinion)

    def worth_of_another_vote(self, probabilities: FloatArray, votes: FloatArray) -> FloatArray:
        """For each item, the fall in Brier score to expect from one more vote. `votes` weighs the annotators."""
        typical = np.average(self.confusion, axis=0, weights=votes)
        after = probabilities**2 @ typical**2 / (probabilities @ typical).clip(min=1e-12)
        return np.asarray((after - probabilities**2) @ np.ones(len(typical))).clip(min=0)

    def probabilities(self, ballots: Ballots, opinion: FloatArray | None = None) -> FloatArray:
        """Each item's chance of each class. Correlated votes are worth fewer, by Kish's design effect."""
        design_effect = 1 + self.correlation * (ballots.voices - 1).clip(min=0)
        return softmax(self.evidence(ballots, opinion) / design_effect[:, None])


def fit_panel(ballots: Ballots, opinion: FloatArray | None = None) -> Panel:
    """Fit by expectation-maximisation, starting from the shares of the votes."""
    annotators, classes = ballots.annotators, ballots.classes
    truth = normalised(ballots.sum_over_votes(np.broadcast_to(np.eye(classes), (annotators, classes, classes))))
    habits = Habits.alike(annotators, classes)
    counts = ballots.confusions(truth)
    for _ in range(4):
        habits = habits.refined(counts)

    weight = 0.0
    for _ in range(_MOST_STEPS):
        habits = habits.refined(counts)
        confusion = normalised(counts + _HABIT_VOTES * classes * habits.confusion + 1e-9)
        prevalence = _prevalence(np.ones(len(truth)) @ truth)
        if opinion is not None:
            weight = _opinion_weight(weight, opinion, prevalence, truth)
        earlier, truth = truth, softmax(Panel(confusion, prevalence, 0, weight).evidence(ballots, opinion))
        if np.abs(truth - earlier).sum() < _SETTLED * len(truth):
            break
        counts = ballots.confusions(truth)
    return Panel(confusion, prevalence, _correlation(ballots, confusion, truth), weight)


def _prevalence(counts: FloatArray) -> FloatArray:
    """The classes' shares, evened out by James and Stein's rule, which leaves up to three classes alone.

    Unchecked, a class that is a little ahead wins the doubtful items, and so gets further ahead.
    """
    logs = np.log(counts + 1)
    spread = logs.var() * len(logs) + 1e-12
    return softmax(logs * max(0, 1 - max(len(logs) - 3, 0) * _PREVALENCE_VARIANCE / spread))


def _lift(opinion: FloatArray) -> FloatArray:
    """What a model's opinion adds to knowing how common each class is. A row of zeros adds nothing."""
    lift = np.log(opinion.clip(min=_LEAST_OPINION)) - np.log(opinion.mean(axis=0).clip(min=_LEAST_OPINION))
    return np.asarray(lift * opinion.any(axis=1, keepdims=True))


def _opinion_weight(weight: float, opinion: FloatArray, prevalence: FloatArray, truth: FloatArray) -> float:
    """The weight after a Newton step towards predicting the truth from the opinion alone."""
    lift = _lift(opinion)
    alone = softmax(np.log(prevalence) + weight * lift)
    curvature = (alone * (lift - (alone * lift).sum(axis=1, keepdims=True)) ** 2).sum() + 1
    return float(max(0, weight + np.clip(((truth - alone) * lift).sum() / curvature, -0.5, 0.5)))


def _correlation(ballots: Ballots, confusion: FloatArray, truth: FloatArray) -> float:
    """How far two votes on one item are right or wrong together, beyond what the confusion matrices explain."""
    surprise = np.eye(ballots.classes) - np.diagonal(confusion, axis1=1, axis2=2)[:, :, None]
    together, apart = ballots.sum_over_votes(surprise) ** 2, ballots.sum_over_votes(surprise**2)
    others = (ballots.voices - 1).clip(min=0)[:, None]
    seen = (truth * (together - apart) * (others > 0)).sum() / ((truth * apart * others).sum() + 1)
    return float(min(_LEAST_CORRELATION + _HIDDEN_CORRELATION * max(seen, 0), 1))
