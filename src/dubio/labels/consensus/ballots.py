"""Votes as a sparse matrix, so that each step of a fit is one product."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from dubio.base.arrays import BoolArray, FloatArray, IntArray
from dubio.base.errors import InputError
from dubio.labels.labels import Votes

Sparse: TypeAlias = "csr_array[np.float64, tuple[int, int]]"

MOST_CONFUSION_CELLS = 20_000_000
# A person who looks again mostly repeats themselves, so three such votes count as one and a half.
_REPEAT_CORRELATION = 0.5


@dataclass(frozen=True, eq=False)
class Ballots:
    """The votes on n items.

    Attributes
    ----------
    matrix
        (n, annotators × classes): the weight of each answer.
    given
        (n, annotators): how many votes each gave.
    ordered
        Whether the classes are grades, lowest first.
    """

    matrix: Sparse
    given: Sparse
    ordered: bool

    @classmethod
    def of(cls, votes: Votes, items: int, classes: int, *, ordered: bool) -> Self:
        """The votes, with an annotator's repeats on one item discounted."""
        annotators, amount = len(votes.annotators), np.asarray(votes.amount, dtype=float)
        if annotators * classes**2 > MOST_CONFUSION_CELLS:
            raise InputError(
                f"{annotators:,} annotators and {classes:,} classes are too many to combine: the limit is "
                f"{MOST_CONFUSION_CELLS:,} for annotators × classes². Check those two columns, or merge classes."
            )
        given = csr_array((amount, (votes.item, votes.annotator)), shape=(items, annotators))
        if votes.named and (given.data > 1).any():
            repeats = np.asarray(given[votes.item, votes.annotator])
            amount = amount / (1 + _REPEAT_CORRELATION * (repeats - 1).clip(min=0))
        given.data = given.data.round().clip(min=1)
        answer = votes.annotator * classes + votes.label
        return cls(csr_array((amount, (votes.item, answer)), shape=(items, annotators * classes)), given, ordered)

    @property
    def annotators(self) -> int:
        """How many there are."""
        return self.given.shape[1]

    @property
    def classes(self) -> int:
        """How many there are."""
        return self.matrix.shape[1] // self.annotators

    @cached_property
    def voices(self) -> FloatArray:
        """Each item's total weight of answers."""
        return np.asarray(self.matrix @ np.ones(self.matrix.shape[1]))

    @property
    def votes(self) -> IntArray:
        """Each item's number of votes."""
        return np.asarray(self.given @ np.ones(self.annotators), dtype=int)

    @property
    def tallies(self) -> FloatArray:
        """(n, classes): each item's weight of answers for each class."""
        return self.sum_over_votes(np.broadcast_to(np.eye(self.classes), (self.annotators, self.classes, self.classes)))

    @property
    def overlap(self) -> bool:
        """Whether any item has a second opinion. If none does, the votes say nothing of who is right."""
        return bool(((np.diff(self.given.indptr) if self.annotators > 1 else self.votes) > 1).any())

    def take(self, rows: BoolArray) -> Self:
        """Some of the items."""
        if rows.all():
            return self
        return replace(self, matrix=self.matrix[np.flatnonzero(rows)], given=self.given[np.flatnonzero(rows)])

    def confusions(self, truth: FloatArray) -> FloatArray:
        """(annotators, true class, answer) counts, given the (n, classes) chances of each true class."""
        return np.asarray(self.matrix.T @ truth).reshape(-1, self.classes, self.classes).transpose(0, 2, 1)

    def sum_over_votes(self, values: FloatArray) -> FloatArray:
        """For each item and true class, the sum of (annotators, true class, answer) values over its votes."""
        return np.asarray(self.matrix @ values.transpose(0, 2, 1).reshape(-1, self.classes))
