"""The model of a panel of annotators: Dawid and Skene's, with each matrix drawn towards the annotator's habits."""

from dataclasses import dataclass, replace

import numpy as np

from dubio.base.arrays import FloatArray
from dubio.base.seeds import generator
from dubio.labels.consensus.ballots import Ballots
from dubio.labels.consensus.habits import Habits, softmax
from dubio.labels.labels import normalised

_MOST_STEPS = 100
_SETTLED = 3e-3
_SAMPLED_VOTES = 100_000
_FEW_CLASSES = 3
_REAL_IMBALANCE = 3.5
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
    # The many early steps need only a sample of a large table. A few on the whole of it then finish the fit.
    sampled = generator(0, "panel").random(len(ballots.voices)) < _SAMPLED_VOTES / ballots.matrix.nnz
    sample, its_opinion = ballots.take(sampled), None if opinion is None else opinion[sampled]

    truth = normalised(sample.sum_over_votes(np.broadcast_to(np.eye(classes), (annotators, classes, classes))))
    habits, counts = Habits.alike(annotators, classes), sample.confusions(truth)
    for _ in range(4):
        habits = habits.refined(counts)
    panel, habits, truth = _settle(sample, its_opinion, habits, truth, unevenness=1)
    if (unevenness := _unevenness(panel.prevalence)) < 1:
        panel, habits, truth = _settle(sample, its_opinion, habits, truth, unevenness)
    if not sampled.all():
        panel, _, truth = _settle(ballots, opinion, habits, softmax(panel.evidence(ballots, opinion)), unevenness)
    return replace(panel, correlation=_correlation(ballots, panel.confusion, truth))


def _settle(
    ballots: Ballots, opinion: FloatArray | None, habits: Habits, truth: FloatArray, unevenness: float
) -> tuple[Panel, Habits, FloatArray]:
    """Alternate between the annotators and the truth until every class, however rare, stops moving."""
    weight, each_item = 0.0, np.ones(len(truth))
    for _ in range(_MOST_STEPS):
        counts = ballots.confusions(truth)
        habits = habits.refined(counts)
        confusion = normalised(counts + habits.worth * habits.confusion + 1e-9)
        sizes = each_item @ truth + 1
        prevalence = normalised(sizes**unevenness)
        if opinion is not None:
            weight = _opinion_weight(weight, opinion, prevalence, truth)
        panel = Panel(confusion, prevalence, opinion_weight=weight)
        earlier, truth = truth, softmax(panel.evidence(ballots, opinion))
        if (each_item @ np.abs(truth - earlier) < _SETTLED * sizes).all():
            break
    return panel, habits, truth


def _unevenness(prevalence: FloatArray) -> float:
    """The power to which the classes' shares are raised: below 1 only for many classes of similar size.

    Among those, a class that is a little ahead wins its neighbours' doubtful items, and so gets further ahead.
    Real imbalance must be left alone, since evening it out hands a common class's items to the rare ones.
    """
    if len(prevalence) <= _FEW_CLASSES:
        return 1
    return float(min(1, np.log(prevalence.max() / prevalence.min()) / np.log(_REAL_IMBALANCE)) ** 2)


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
