"""The model of a panel of annotators: Dawid and Skene's, with each matrix drawn towards a prior for that annotator."""

from dataclasses import dataclass, replace

import numpy as np

from dubio.base.arrays import BoolArray, FloatArray
from dubio.base.seeds import generator
from dubio.labels.consensus.ballots import Ballots
from dubio.labels.consensus.prior import AnnotatorPrior, softmax
from dubio.labels.labels import normalised

_MOST_STEPS = 100
_SETTLED = 3e-3
_SAMPLED_VOTES = 100_000
_FEW_CLASSES = 3
_REAL_IMBALANCE = 3.5
# Where most annotators make one mistake it passes for the truth, so the correlation that can be seen between
# their errors is only part of the whole. This scales it up; docs/benchmarks/votes.md has the evidence.
_HIDDEN_CORRELATION = 5.0
# Independent raters can explain any table of three yes-or-no votes an item, so such a table shows no correlation.
TOO_FEW_VOTES = 3
# The prior chance that such votes are worth only one. A compromise between independent and real raters.
_WORTH_ONE_VOTE = 0.3
_LEAST_OPINION = 1e-4
# Below 1 by enough that the order of two grades survives rounding in a table.
_RUNNER_UP = 0.99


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

    def evidence(self, ballots: Ballots, opinion: FloatArray | None = None) -> tuple[FloatArray, FloatArray | float]:
        """Each item's log likelihood of each class, up to a constant: from independent votes, and from the opinion."""
        model = 0.0 if opinion is None else self.opinion_weight * _lift(opinion)
        return ballots.sum_over_votes(np.log(self.confusion)), model

    def sharp_posterior(self, ballots: Ballots, opinion: FloatArray | None = None) -> FloatArray:
        """Chances to fit the matrices to: as sharp as for independent votes, but ranked as for correlated ones.

        Soft chances would blur the matrices more at every step. Ignoring the correlation would count an item on which
        two raters erred together as a case of a rare class, which all the other raters missed.
        """
        logits, model = self.evidence(ballots, opinion)
        factor = _design_effect(ballots, self.correlation) if self.correlation else 1
        logits += model + factor * np.log(self.prevalence)
        return softmax(logits)

    def worth_of_another_vote(self, probabilities: FloatArray, votes: FloatArray) -> FloatArray:
        """For each item, the fall in Brier score to expect from one more vote. `votes` weighs the annotators."""
        typical = np.average(self.confusion, axis=0, weights=votes)
        after = probabilities**2 @ typical**2 / (probabilities @ typical).clip(min=1e-12)
        return np.asarray((after - probabilities**2) @ np.ones(len(typical))).clip(min=0)

    def probabilities(self, ballots: Ballots, opinion: FloatArray | None = None) -> FloatArray:
        """Each item's chance of each class, allowing for errors that its votes share.

        Correlation discounts the evidence and never the prevalence, or a rare class would gain on every item. The
        result is averaged over two correlations: the panel's, and 1, which fades as the votes become enough to show it.
        """
        votes, model = self.evidence(ballots, opinion)
        as_fitted = softmax((votes + model) / _design_effect(ballots, self.correlation) + np.log(self.prevalence))
        as_one_vote = softmax(votes / _design_effect(ballots, 1) + model + np.log(self.prevalence))
        spare = (ballots.voices - TOO_FEW_VOTES).clip(min=0)[:, None]
        chances: FloatArray = as_fitted + _WORTH_ONE_VOTE ** (1 + spare) * (as_one_vote - as_fitted)
        if not ballots.ordered:
            return chances
        named = ballots.tallies > 0
        if opinion is not None and self.opinion_weight > 0:
            named |= (opinion > 0) & (opinion == opinion.max(axis=1, keepdims=True))
        return _peak_within(chances, named)


def fit_panel(ballots: Ballots, opinion: FloatArray | None = None) -> Panel:
    """Fit by expectation-maximisation, starting from the shares of the votes."""
    # The many early steps need only a sample of a large table. A few on the whole of it then finish the fit.
    sampled = generator(0, "panel").random(len(ballots.voices)) < _SAMPLED_VOTES / ballots.matrix.nnz
    sample, its_opinion = ballots.take(sampled), None if opinion is None else opinion[sampled]

    truth = normalised(sample.tallies)
    prior = AnnotatorPrior.alike(ballots.annotators, ballots.classes, ordered=ballots.ordered)
    counts = sample.confusions(truth)
    for _ in range(4):
        prior = prior.refined(counts)
    panel, prior, truth = _settle(sample, its_opinion, prior, truth)
    imbalance = _imbalance(panel.prevalence)
    unevenness = 1 if ballots.classes <= _FEW_CLASSES else imbalance
    if unevenness < 1:
        panel, prior, truth = _settle(sample, its_opinion, prior, truth, unevenness)
    seen = _seen_correlation(sample, panel.confusion, truth)
    truth = panel.sharp_posterior(ballots, opinion)
    panel, _, truth = _settle(ballots, opinion, prior, truth, unevenness, imbalance * seen)
    seen = _seen_correlation(ballots, panel.confusion, truth)
    return replace(panel, correlation=min(_HIDDEN_CORRELATION * seen, 1))


def _settle(
    ballots: Ballots,
    opinion: FloatArray | None,
    prior: AnnotatorPrior,
    truth: FloatArray,
    unevenness: float = 1,
    correlation: float = 0,
) -> tuple[Panel, AnnotatorPrior, FloatArray]:
    """Alternate between the annotators and the truth until every class, however rare, stops moving.

    The classes' shares are raised to the power `unevenness`.
    """
    weight, each_item = 0.0, np.ones(len(truth))
    for _ in range(_MOST_STEPS):
        counts = ballots.confusions(truth)
        prior = prior.refined(counts)
        confusion = normalised(counts + prior.strength * prior.confusion + 1e-9)
        sizes = each_item @ truth + 1
        prevalence = normalised(sizes**unevenness)
        if opinion is not None:
            weight = _opinion_weight(weight, opinion, prevalence, truth)
        panel = Panel(confusion, prevalence, correlation, weight)
        earlier, truth = truth, panel.sharp_posterior(ballots, opinion)
        if (each_item @ np.abs(truth - earlier) < _SETTLED * sizes).all():
            break
    return panel, prior, truth


def _design_effect(ballots: Ballots, correlation: float) -> FloatArray:
    """Kish's (n, 1) factors: how many of an item's votes are worth one independent vote."""
    return np.asarray(1 + correlation * (ballots.voices - 1).clip(min=0))[:, None]


def _imbalance(prevalence: FloatArray) -> float:
    """How far the fit may lean on the classes' shares: from 0 where they are equal to 1 where one is rare.

    A class that is a little ahead wins its neighbours' doubtful items, and so gets further ahead.
    Real imbalance must be left alone, since evening it out hands a common class's items to the rare ones.
    """
    return float(min(1, np.log(prevalence.max() / prevalence.min()) / np.log(_REAL_IMBALANCE)) ** 2)


def _peak_within(chances: FloatArray, named: BoolArray) -> FloatArray:
    """The chances of grades, capped so that the likeliest lies between the lowest and the highest that were named.

    Votes cannot show that all of an item's raters grade too low: the fit could as well have shifted the whole scale.
    """
    within = np.logical_or.accumulate(named, axis=1) & np.logical_or.accumulate(named[:, ::-1], axis=1)[:, ::-1]
    cap = _RUNNER_UP * (chances * within).max(axis=1, keepdims=True)
    return normalised(np.where(within | (cap == 0), chances, np.minimum(chances, cap)))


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


def _seen_correlation(ballots: Ballots, confusion: FloatArray, truth: FloatArray) -> float:
    """How far two votes on one item are right or wrong together, beyond what the confusion matrices explain."""
    surprise = np.eye(ballots.classes) - np.diagonal(confusion, axis1=1, axis2=2)[:, :, None]
    together, apart = ballots.sum_over_votes(surprise) ** 2, ballots.sum_over_votes(surprise**2)
    others = (ballots.voices - 1).clip(min=0)[:, None]
    seen = (truth * (together - apart) * (others > 0)).sum() / ((truth * apart * others).sum() + 1)
    return float(np.clip(seen, 0, 1))
