"""One Bayesian model of a table's label noise: none, or one of several kinds at some rate."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import softmax, stdtr

from dubio.audit.evidence import Evidence
from dubio.audit.likelihood import Likelihood
from dubio.audit.mislabelling import Mislabelling, kinds_of_noise
from dubio.base.arrays import BoolArray, FloatArray, IntArray
from dubio.base.seeds import generator
from dubio.labels import Labels, normalised

# The prior: two to one that no label is wrong, and else a rate whose logarithm follows Student's t. Few of its rates
# are under 5%, because a floor that low is just as often a rare disease without warning signs.
_CLEAN, _MEDIAN_RATE, _RATE_SPREAD, _RATE_FREEDOM = 2 / 3, 0.2, 0.55, 2
_RATES = np.array([0.002, 0.005, 0.01, 0.02, 0.04, 0.07, 0.1, 0.14, 0.18, 0.23, 0.29, 0.35, 0.42, 0.49, 0.58, 0.68])
_REFINEMENTS = 2
_MOST_ITEMS, _MOST_VALUES = 10_000, 400_000
# The data allow what is within this much log likelihood of the best: three standard errors.
_ALLOWED = 4.5
# The clustering of the logits is the weaker evidence, so the range also holds all that fits with this share less of it.
_SCEPTICISM = 0.7
# The range is widened by this share of itself, for kinds of noise that lie between those tried.
_RANGE_MARGIN = 0.1
_HOPELESS = 25.0
_AVERAGED = 32


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """An account of the labels, with the calibration that suits it best.

    Attributes
    ----------
    noise, rate
        None and 0 where every label is right.
    point
        The logits' log scale and tilt.
    log_likelihood, of_logits
        The whole, and the part of it that comes from the logits' clustering.
    wrong
        The share of the labels that it makes wrong.
    """

    noise: Mislabelling | None
    rate: float
    point: FloatArray
    log_likelihood: float
    of_logits: float
    wrong: float = 0.0


@dataclass(frozen=True, eq=False)
class NoiseModel:
    """The posterior over hypotheses, of which the first is that every label is right.

    Attributes
    ----------
    evidence
        Every item's, whether or not it had a say.
    count
        How many labels had a say.
    """

    evidence: Evidence
    hypotheses: Sequence[Hypothesis]
    weights: FloatArray
    count: int

    @classmethod
    def fit(cls, log_p: FloatArray, labels: Labels, usable: BoolArray, *, reference: bool = False) -> Self:
        """From the `usable` items' labels and out-of-fold log probabilities. A `reference` standard has no noise."""
        evidence = Evidence.of(log_p, labels, usable)
        rows = generator(0, "noise model").permutation(np.flatnonzero(usable))
        independent = len(rows) / _design_effect(evidence.take(rows), labels.groups[rows])
        sample = evidence.take(rows[: min(_MOST_ITEMS, max(_MOST_VALUES // log_p.shape[1], 1000))])
        likelihood = Likelihood.of(sample, independent)

        value, point = likelihood.maximise(_outcome(sample, sample.indicators(sample.predicted)), np.zeros(2))
        hypotheses, priors = [Hypothesis(None, 0.0, point, value, likelihood.of_logits(point))], [_CLEAN]
        for noise in () if reference else kinds_of_noise(evidence.take(rows[: 5 * len(sample)])):
            profile = _profile(likelihood, noise, point)
            hypotheses += profile
            priors += list((1 - _CLEAN) * noise.prior * _rate_priors([each.rate for each in profile], noise))
        log_likelihoods = np.array([each.log_likelihood for each in hypotheses])
        return cls(evidence, hypotheses, softmax(log_likelihoods + np.log(priors)), len(sample))

    @property
    def certainty(self) -> float:
        """How far the data show noise: 0 unless they make it likelier than it was beforehand, and at most 1."""
        return max(0.0, 1 - float(self.weights[0]) / _CLEAN)

    @property
    def allowed_range(self) -> tuple[float, float]:
        """The least and the greatest share of wrong labels that the data allow, whatever the prior."""
        wrong, whole, of_logits = np.array([(h.wrong, h.log_likelihood, h.of_logits) for h in self.hypotheses]).T
        sceptical = whole - _SCEPTICISM * of_logits
        allowed = wrong[(whole >= whole.max() - _ALLOWED) | (sceptical >= sceptical.max() - _ALLOWED)]
        low, high = allowed.min(), allowed.max()
        # Which of the labels a rate happens to hit is a matter of chance too.
        low_margin, high_margin = (_RANGE_MARGIN * end + np.sqrt(end * (1 - end) / self.count) for end in (low, high))
        return max(0.0, float(low - low_margin)), min(1.0, float(high + high_margin))

    @cached_property
    def prior(self) -> FloatArray:
        """(n, classes) chances of each true class by the likeliest hypothesis, before the label is seen."""
        return self.evidence.truth(*self.hypotheses[int(self.weights.argmax())].point).T

    def posterior(self, labels: FloatArray) -> FloatArray:
        """(n, classes) chances of each true class, given also these (n, classes) labels."""
        columns = np.ascontiguousarray(labels.T, np.float32)
        total = np.zeros(columns.shape)
        for weight, hypothesis, chances in self._representatives(columns):
            total += weight * _bayes(self.evidence.truth(*hypothesis.point), chances)
        return normalised(total.T)

    def corrupt(self, truth: FloatArray, rows: IntArray) -> FloatArray:
        """From some items' (rows, classes) chances of each true class, those of each label, by the likeliest noise."""
        if not self.certainty:
            return truth
        likeliest = self.hypotheses[1 + int(self.weights[1:].argmax())]
        assert likeliest.noise is not None
        moved = self.certainty * truth * likeliest.noise.rates(self.evidence.take(rows))(likeliest.rate).T
        return np.asarray(truth - moved + moved @ likeliest.noise.destinations)

    def _representatives(self, labels: FloatArray) -> Iterator[tuple[float, Hypothesis, FloatArray]]:
        """The clean hypothesis, and others at even steps of their posterior, with weights and the labels' chances."""
        yield float(self.weights[0]), self.hypotheses[0], labels
        if len(self.hypotheses) == 1:
            return
        # Even a slight chance of noise is kept, since it ranks the labels.
        cumulative = np.cumsum(self.weights[1:] + 1e-30)
        steps = (np.arange(_AVERAGED) + 0.5) / _AVERAGED * cumulative[-1]
        noise = None
        for at, count in zip(*np.unique(cumulative.searchsorted(steps), return_counts=True), strict=True):
            hypothesis = self.hypotheses[int(at) + 1]
            assert hypothesis.noise is not None
            if hypothesis.noise is not noise:
                noise, chances = hypothesis.noise, hypothesis.noise.chances(self.evidence, labels)
            yield cumulative[-1] * count / _AVERAGED, hypothesis, chances(hypothesis.rate)


def _profile(likelihood: Likelihood, noise: Mislabelling, start: FloatArray) -> list[Hypothesis]:
    """One kind of noise at rising rates, which lie closer together around the likeliest."""
    sample = likelihood.evidence
    labels = sample.indicators(sample.given)
    agreeing, as_given = noise.chances(sample, sample.indicators(sample.predicted)), noise.chances(sample, labels)

    def fitted(rate: float, start: FloatArray) -> Hypothesis:
        value, point = likelihood.maximise(_outcome(sample, agreeing(rate)), start)
        right = (_bayes(sample.truth(*point), as_given(rate)) * labels).sum(dtype=float) / len(sample)
        return Hypothesis(noise, rate, point, value, likelihood.of_logits(point), float(np.clip(1 - right, 0, 1)))

    found: list[Hypothesis] = []
    for rate in _RATES[noise.highest_rate > _RATES]:
        found.append(fitted(rate, found[-1].point if found else start))
        if found[-1].log_likelihood < max(each.log_likelihood for each in found) - _HOPELESS:
            break
    for _ in range(_REFINEMENTS):
        best = int(np.argmax([each.log_likelihood for each in found]))
        beside = [found[at] for at in (best - 1, best + 1) if 0 <= at < len(found)]
        found += [fitted((each.rate + found[best].rate) / 2, found[best].point) for each in beside]
        found.sort(key=lambda each: each.rate)
    return found


def _rate_priors(rates: Sequence[float], noise: Mislabelling) -> FloatArray:
    """The prior's mass around each of some rising rates."""
    edges = np.array([*np.convolve(rates, [0.5, 0.5], "valid"), rates[-1], noise.highest_rate])
    below = stdtr(_RATE_FREEDOM, np.log(edges / _MEDIAN_RATE) / _RATE_SPREAD)
    return np.asarray(np.diff(below[:-1], prepend=0) / below[-1])


def _outcome(sample: Evidence, agreeing: FloatArray) -> FloatArray:
    """From the chances that each label agrees with the prediction, those of what it does."""
    return np.where(sample.disagrees, 1 - agreeing, agreeing).clip(min=0)


def _bayes(truth: FloatArray, chances: FloatArray) -> FloatArray:
    joint = (truth + 1e-20) * chances.clip(min=0)
    return np.asarray(joint / (joint.sum(axis=0) + 1e-37))


def _design_effect(evidence: Evidence, patients: IntArray) -> float:
    """Kish's factor: how many of the labels are worth one, since a patient's disagreements come together."""
    surprise = evidence.disagrees + evidence.truth(0, 0).max(axis=0).astype(float)
    surprise -= surprise.mean()
    return max(1.0, float(np.square(np.bincount(patients, surprise)).sum() / (surprise @ surprise + 1e-12)))
