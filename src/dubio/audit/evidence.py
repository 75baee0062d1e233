"""What the noise model is told about each item: its label, and a prediction that was blind to that label."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from dubio.base.arrays import BoolArray, FloatArray, IntArray
from dubio.labels import Labels

# A probability of exactly 0, as a forest may give, is only very small.
_LOWEST_LOGIT = -40.0
# Hardness is −log(rank + this). On that scale the log odds of crowd workers' errors (CIFAR-10N) are nearly linear.
_RANK_OFFSET = 0.2


@dataclass(frozen=True, eq=False)
class Evidence:
    """Arrays over n items. Classes come first, since sums over a short first axis are the fastest.

    Attributes
    ----------
    logits
        (classes, n) out-of-fold log probabilities, less each item's highest.
    given
        Each label's most likely class.
    hardness
        From 0 for the item that the model is surest of to 1 for the least sure.
    log_trust
        How much lower the log odds of a wrong label are than usual, by the label's weight and votes.
    commonness
        (classes, 1) log frequencies of the labels, centred and scaled to a range of 1.
    """

    logits: FloatArray
    given: IntArray
    hardness: FloatArray
    log_trust: FloatArray
    commonness: FloatArray

    @classmethod
    def of(cls, log_p: FloatArray, labels: Labels, usable: BoolArray) -> Self:
        """For every item, from (n, classes) log probabilities. Only the `usable` items affect any other."""
        logits = np.ascontiguousarray((log_p - log_p.max(axis=1, keepdims=True)).clip(_LOWEST_LOGIT).T, np.float32)
        rank = _sureness(logits, usable)
        hardness = np.log((1 + _RANK_OFFSET) / (rank + _RANK_OFFSET)) / np.log(1 + 1 / _RANK_OFFSET)
        # The small ramp tells classes of equal size apart.
        frequency = np.log(np.bincount(labels.given[usable], minlength=len(logits)) + 1) + np.arange(len(logits)) / 1e9
        commonness = ((frequency - frequency.mean()) / np.ptp(frequency))[:, None]
        arrays = (each.astype(np.float32) for each in (hardness, _log_trust(labels, usable), commonness))
        return cls(logits, labels.given, *arrays)

    def __len__(self) -> int:
        return len(self.given)

    @cached_property
    def predicted(self) -> IntArray:
        """Each item's most probable class."""
        return np.asarray(self.logits.argmax(axis=0))

    @cached_property
    def disagrees(self) -> BoolArray:
        """Where that is not the given class."""
        return np.asarray(self.predicted != self.given)

    def take(self, rows: IntArray | BoolArray) -> Self:
        """Some of the items."""
        per_item = {name: getattr(self, name)[rows] for name in ("given", "hardness", "log_trust")}
        return replace(self, logits=np.ascontiguousarray(self.logits[:, rows]), **per_item)

    def indicators(self, classes: IntArray) -> FloatArray:
        """(classes, n) columns with a 1 at each item's class."""
        return np.asarray(np.arange(len(self.logits))[:, None] == classes, np.float32)

    def truth(self, log_scale: float, tilt: float) -> FloatArray:
        """(classes, n) probabilities, once the logits are scaled, and tilted towards the commoner classes."""
        odds = np.exp(np.float32(np.exp(log_scale)) * self.logits + np.float32(tilt) * self.commonness)
        return np.asarray(odds / odds.sum(axis=0))


def _sureness(logits: FloatArray, usable: BoolArray) -> FloatArray:
    """Each prediction's rank by its lead, from 0 to 1: the mean of that overall and that in its own class."""
    predicted, leads = logits.argmax(axis=0), -np.partition(logits, -2, axis=0)[-2]
    ranks = _ranks(leads, leads[usable])
    for each in np.unique(predicted[usable]):
        own = predicted == each
        ranks[own] = (ranks[own] + _ranks(leads[own], leads[own & usable])) / 2
    return ranks


def _ranks(values: FloatArray, among: FloatArray) -> FloatArray:
    among = np.sort(among)
    return np.asarray((among.searchsorted(values, "left") + among.searchsorted(values, "right")) / (2 * len(among)))


def _log_trust(labels: Labels, usable: BoolArray) -> FloatArray:
    """A label with twice the usual weight, or twice the usual votes, has half the odds of being wrong."""
    votes = 1 if labels.votes is None else np.bincount(labels.votes.item, labels.votes.amount, len(labels))
    log_trust = np.log((labels.weights * votes).clip(min=1e-6))
    counted = usable & (labels.weights > 0)
    return np.asarray(log_trust - np.median(log_trust[counted if counted.any() else usable])).clip(-1, 8)
