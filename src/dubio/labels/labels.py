"""Labels of every form, as one distribution over classes for each item."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from dubio.base.arrays import BoolArray, FloatArray, IntArray, TextArray
from dubio.base.errors import InputError, listing
from dubio.labels.copies import join_groups
from dubio.tables.names import name_key

MAX_CLASSES = 1000


@dataclass(frozen=True, eq=False)
class Votes:
    """Who said what: one entry for each class that an annotator gave an item.

    Attributes
    ----------
    item, annotator, label
        Positions among the items, `annotators` and the classes.
    amount
        1 for a plain vote, a share for part of a soft answer, a count for pooled votes; times any weight.
    annotators
        Their names. Counts and anonymous votes have one annotator, whose name is empty.
    """

    item: IntArray
    annotator: IntArray
    label: IntArray
    amount: FloatArray
    annotators: tuple[str, ...]

    @property
    def named(self) -> bool:
        """Whether it is known who gave each vote."""
        return self.annotators != ("",)

    def counts(self, items: int, classes: int) -> FloatArray:
        """The (items, classes) totals."""
        cells = np.multiply(self.item, classes, dtype=np.int64) + self.label
        return np.bincount(cells, self.amount, items * classes).reshape(items, classes).astype(float, copy=False)


@dataclass(frozen=True, eq=False)
class Labels:
    """What is said about each of n items.

    Attributes
    ----------
    items
        Their names.
    classes
        The classes' names, in the order of every class axis.
    distributions
        (n, classes) rows that sum to 1, or are all 0 where an item is unlabelled.
    weights
        How far to trust each label.
    patients
        Names of the groups that stay on one side of every split, or None if each item stands alone.
    split
        "train", "valid" or "test" for each item, or None while undecided.
    votes
        The raw votes behind the distributions, where there are any.
    ordered
        Whether the classes are grades, lowest first.
    copies
        A code from 0 that copies and near copies of one sample share, where the samples have been compared.
    """

    items: TextArray
    classes: tuple[str, ...]
    distributions: FloatArray
    weights: FloatArray
    patients: TextArray | None = None
    split: TextArray | None = None
    votes: Votes | None = None
    ordered: bool = False
    copies: IntArray | None = None

    @classmethod
    def of(cls, distributions: FloatArray, classes: Sequence[str], patients: TextArray | None = None) -> Self:
        """Labels of equal weight for items that are named by their position."""
        count = len(distributions)
        return cls(
            numbered(count),
            tuple(classes),
            distributions,
            np.ones(count),
            patients,
        )

    def __len__(self) -> int:
        return len(self.items)

    @cached_property
    def labelled(self) -> BoolArray:
        """Which items have a label."""
        return np.asarray(self.distributions.any(axis=1))

    @cached_property
    def given(self) -> IntArray:
        """Each item's most likely class (the first of equals), or -1 if it is unlabelled."""
        return np.where(self.labelled, self.distributions.argmax(axis=1), -1)

    @cached_property
    def soft(self) -> bool:
        """Whether any label is shared between classes."""
        return bool((np.count_nonzero(self.distributions, axis=1) > 1).any())

    @cached_property
    def groups(self) -> IntArray:
        """A code from 0 for what is split and resampled as one: a patient's items, joined with all their copies."""
        known = [each for each in (self.patients, self.copies) if each is not None]
        return join_groups(*known) if known else np.arange(len(self))

    @cached_property
    def patient_codes(self) -> IntArray:
        """A code from 0 for each item's patient. Without patients, only copies are known to share one."""
        return self.groups if self.patients is None else pd.factorize(self.patients)[0]

    @cached_property
    def leaked(self) -> BoolArray:
        """Which held-out items have a copy that shaped the model, as a table's own split may allow. None is scored."""
        if self.copies is None or self.split is None:
            return np.zeros(len(self), bool)
        stage = np.select([self.split == "train", self.split == "valid"], [0, 1], 2)
        earliest = np.full(self.copies.max(initial=0) + 1, 2)
        np.minimum.at(earliest, self.copies[self.labelled], stage[self.labelled])
        return np.asarray(stage > earliest[self.copies])

    def within(self, part: str) -> BoolArray:
        """Which items are labelled and in that part of the split. Without a split, all are for training."""
        return self.labelled & (part == "train" if self.split is None else self.split == part)

    def take(self, rows: IntArray | BoolArray) -> Self:
        """Some of the items, each at most once."""
        votes = self.votes
        if votes is not None:
            chosen = np.arange(len(self))[rows]
            moved = np.full(len(self), -1)
            moved[chosen] = np.arange(len(chosen))
            kept = moved[votes.item] >= 0
            votes = Votes(
                moved[votes.item[kept]],
                votes.annotator[kept],
                votes.label[kept],
                votes.amount[kept],
                votes.annotators,
            )
        return replace(
            self,
            items=self.items[rows],
            distributions=self.distributions[rows],
            weights=self.weights[rows],
            patients=None if self.patients is None else self.patients[rows],
            split=None if self.split is None else self.split[rows],
            votes=votes,
            copies=None if self.copies is None else self.copies[rows],
        )

    def with_classes(self, classes: Sequence[str], whose: str) -> Self:
        """The same labels over other classes, which must cover those in use. `whose` names them in the error."""
        position = {name_key(name): index for index, name in enumerate(classes)}
        moved = np.array([position.get(name_key(name), -1) for name in self.classes], dtype=int)
        if unknown := [self.classes[at] for at in np.flatnonzero((moved < 0) & self.distributions.any(axis=0))]:
            raise InputError(f"The labels name {listing(unknown)}, but {whose} has only {listing(classes, 20)}.")
        distributions = np.zeros((len(self), len(classes)))
        distributions[:, moved[moved >= 0]] = self.distributions[:, moved >= 0]
        votes = self.votes and replace(self.votes, label=moved[self.votes.label])
        return replace(self, classes=tuple(classes), distributions=distributions, votes=votes)


def numbered(count: int) -> TextArray:
    """The names of items that have only their position."""
    return np.fromiter(map(str, range(count)), object, count)


def class_order(names: Iterable[str]) -> tuple[str, ...]:
    """Class names sorted, by value where all are numbers.

    Examples
    --------
    >>> class_order(["10", "2"]), class_order(["solid", "gas"])
    (('2', '10'), ('gas', 'solid'))
    """
    in_order = sorted(names)
    try:
        return tuple(sorted(in_order, key=float))
    except ValueError:
        return tuple(in_order)


def normalised(scores: FloatArray) -> FloatArray:
    """Rows scaled to sum to 1; rows of zeros stay so."""
    totals = np.einsum("...i->...", scores)[..., None]  # Along a short last axis, `sum` is several times slower.
    return np.asarray(scores / np.where(totals > 0, totals, 1))


def one_hot(indices: IntArray, classes: int) -> FloatArray:
    """Rows with a 1 at each index, and rows of zeros for -1."""
    return np.asarray(indices[..., None] == np.arange(classes), dtype=float)
