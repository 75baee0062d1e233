"""How probabilities become an answer, and which answers go to a person."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import bdtr

from dubio.base.arrays import BoolArray, FloatArray, IntArray
from dubio.base.errors import InputError, listing

# A prediction this sure is never referred, however good the others are.
_SURE_ENOUGH = 0.95
_CONFIDENCE = 0.9


@dataclass(frozen=True)
class Decision:
    """A rule for choosing a class. By default: the most probable, and no referrals.

    Attributes
    ----------
    positive
        The positions of the classes that count as a finding.
    threshold
        The operating point: a finding is called where those classes' probabilities add up to this.
    refer_below
        An answer whose probability is below this goes to a person.
    """

    positive: Sequence[int] = ()
    threshold: float | None = None
    refer_below: float = 0.0

    @classmethod
    def finding(cls, share: float, positive: Sequence[int], findings: FloatArray) -> Self:
        """The operating point that finds at least that share of new findings, with 90% confidence.

        `findings` holds the probabilities of the held-out samples that are labelled positive. With too few of them
        for that confidence, it finds them all.
        """
        if not len(findings):
            raise InputError("No held-out sample is of a positive class, so no sensitivity can be fixed.")
        scores = np.sort(findings[:, list(positive)].sum(axis=1))
        # A tolerance limit (Wilks 1941): score k, from 0, is too high just when at most k lie under the quantile.
        too_high = bdtr(np.arange(len(scores)), len(scores), 1 - share)
        return cls(positive, float(scores[max(int((too_high <= 1 - _CONFIDENCE).sum()) - 1, 0)]))

    def referring(self, share: float, probabilities: FloatArray) -> Self:
        """The same rule, referring at most that share of samples like these held-out ones."""
        if not share or not len(probabilities):
            return self
        return replace(self, refer_below=min(float(np.quantile(self.sureness(probabilities), share)), _SURE_ENOUGH))

    def described(self, classes: Sequence[str]) -> list[str]:
        """The operating point in a sentence, if there is one."""
        if self.threshold is None:
            return []
        found = listing(classes[index] for index in self.positive)
        return [
            f"For the sensitivity asked for, a sample counts as {found} from a probability of {self.threshold:.3g}."
        ]

    def choose(self, probabilities: FloatArray) -> IntArray:
        """Each row's class: the most probable on the side of the operating point that it falls."""
        if self.threshold is None:
            return np.asarray(probabilities.argmax(axis=1))
        is_positive = np.isin(np.arange(probabilities.shape[1]), self.positive)
        found = probabilities[:, is_positive].sum(axis=1) >= self.threshold
        return np.asarray(np.where(is_positive == found[:, None], probabilities, -1).argmax(axis=1))

    def sureness(self, probabilities: FloatArray) -> FloatArray:
        """The probability of each row's chosen class."""
        return np.asarray(probabilities[np.arange(len(probabilities)), self.choose(probabilities)])

    def refers(self, probabilities: FloatArray) -> BoolArray:
        """Which rows a person should look at."""
        return self.sureness(probabilities) < self.refer_below
