"""How often each annotator is right, with 95% intervals."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from dubio.base.arrays import FloatArray, IntArray
from dubio.labels.consensus.ballots import Ballots

_Z = 1.959964
_FEWEST_CASES = 0.5


@dataclass(frozen=True, eq=False)
class Shares:
    """Estimated shares, and the number of independent, verified votes that each is worth."""

    value: FloatArray
    worth: FloatArray

    @property
    def interval(self) -> tuple[FloatArray, FloatArray]:
        """Agresti and Coull's interval. Unlike Wilson's, it reaches 1 when less than one error is expected."""
        centre = (self.value * self.worth + _Z**2 / 2) / (self.worth + _Z**2)
        reach = _Z * np.sqrt(centre * (1 - centre) / (self.worth + _Z**2))
        return (centre - reach).clip(0, 1), (centre + reach).clip(0, 1)


@dataclass(frozen=True, eq=False)
class Annotators:
    """What is known of each annotator.

    Attributes
    ----------
    votes, accuracy
        How many they gave, and the share that is expected to be right.
    counts, confusion
        (annotators, true class, answer): the expected numbers of their votes, and each row's shares. A class
        that an annotator has hardly met has NaN shares.
    """

    votes: IntArray
    counts: FloatArray
    accuracy: Shares
    confusion: Shares


def judge_annotators(ballots: Ballots, truth: FloatArray, patients: IntArray | None) -> Annotators:
    """Score each annotator against the (n, classes) chances of each true class.

    An interval widens by the information that doubt about the truth takes away (Louis's formula), and by as
    much as an annotator's errors gather in the same patients.
    """
    counts = ballots.confusions(truth)
    met, voices = counts.sum(axis=2, keepdims=True), counts.sum(axis=(1, 2))
    hits = np.trace(counts, axis1=1, axis2=2)
    accuracy = (hits / np.where(voices > 0, voices, np.nan)).clip(0, 1)
    clustering = np.ones(len(voices)) if patients is None else _clustering(ballots, truth, accuracy, patients)

    doubt = ballots.confusions(truth * (1 - truth))
    accuracy_worth = _worth(hits, voices, np.trace(doubt, axis1=1, axis2=2))
    # An item that joins a row moves a cell's share up if it got that answer, and down if it got another.
    share = _smoothed(counts, met)
    cell_doubt = doubt * (1 - share) ** 2 + (doubt.sum(axis=2, keepdims=True) - doubt) * share**2
    cell_worth = _worth(counts, met, cell_doubt)
    return Annotators(
        votes=np.bincount(ballots.given.indices, ballots.given.data, ballots.annotators).astype(int),
        counts=counts,
        accuracy=Shares(accuracy, accuracy_worth / clustering),
        confusion=Shares(counts / np.where(met >= _FEWEST_CASES, met, np.nan), cell_worth / clustering[:, None, None]),
    )


def _smoothed(hits: FloatArray, votes: FloatArray) -> FloatArray:
    """The share of hits under Jeffreys's prior, which is never 0 or 1."""
    return (hits + 0.5) / (votes + 1)


def _worth(hits: FloatArray, votes: FloatArray, doubt: FloatArray) -> FloatArray:
    """The number of verified votes that would tell a share as well. `doubt` is the variance due to the truth."""
    share = _smoothed(hits, votes)
    return np.asarray(votes * (1 - doubt / (share * (1 - share) * (votes + 1))).clip(min=0))


def _clustering(ballots: Ballots, truth: FloatArray, accuracy: FloatArray, patients: IntArray) -> FloatArray:
    """For each annotator, the variance of their hits by patient over that by vote, and at least 1."""
    votes = ballots.matrix.tocoo()
    annotator, label = np.divmod(votes.col, ballots.classes)
    surprise = votes.data * (truth[votes.row, label] - accuracy[annotator])
    by_patient = csr_array((surprise, (patients[votes.row], annotator)))
    together = np.bincount(by_patient.indices, by_patient.data**2, ballots.annotators)
    return np.asarray(together / np.bincount(annotator, surprise**2, ballots.annotators).clip(min=1e-12)).clip(min=1)
