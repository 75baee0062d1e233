"""The items under review, and all that was said of them before any reviewer looked."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from dubio.base.arrays import BoolArray, FloatArray, IntArray, TextArray
from dubio.base.errors import InputError
from dubio.base.seeds import generator
from dubio.labels import Labels
from dubio.labels.labels import MAX_CLASSES
from dubio.tables.names import name_key, tidy_name

CLASS_GROUP = "Class"
TEST_FLAG = "test set"


@dataclass(frozen=True, eq=False)
class Docket:
    """Every array has a row for each item.

    Attributes
    ----------
    labels
        The labels as given. Their classes are the answers on offer.
    stated, suggested
        What each item is called now, and what a model would call it; either may be empty. They need not be on
        offer: an "embolus" may be answered as solid or as gas.
    fitting
        For each class, where it agrees with what is stated. Any other answer has found an error.
    usefulness
        Items with more come first.
    doubt
        The chance that what is stated is wrong, if anything is known of it.
    opinion
        A model's probabilities by class, where the folder has them.
    flags, groups
        What to filter by, beside class and patient.
    """

    labels: Labels
    stated: TextArray
    suggested: TextArray
    fitting: Mapping[str, BoolArray]
    usefulness: FloatArray
    doubt: FloatArray | None = None
    opinion: Mapping[str, FloatArray] = field(default_factory=dict)
    flags: Mapping[str, BoolArray] = field(default_factory=dict)
    groups: Mapping[str, TextArray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def tested(self) -> BoolArray:
        """Which items are in the test split."""
        return np.zeros(len(self), bool) if self.labels.split is None else np.asarray(self.labels.split == "test")

    @cached_property
    def order(self) -> IntArray:
        """The items, most useful first; then the test items, shuffled.

        Correcting just those test labels that a model doubts would raise its score, whether it is right or not.
        """
        by_use = np.argsort(-self.usefulness, kind="stable")
        shuffled = generator(0, "review").permutation(np.flatnonzero(self.tested))
        return np.concatenate([by_use[~self.tested[by_use]], shuffled])

    @cached_property
    def places(self) -> IntArray:
        """Each item's place in that order."""
        return np.argsort(self.order)

    @cached_property
    def flagged(self) -> dict[str, BoolArray]:
        """The flags that some item has. A test item has no other flag than that it is one."""
        flags = {name: rows & ~self.tested for name, rows in self.flags.items()} | {TEST_FLAG: self.tested}
        return {name: rows for name, rows in flags.items() if rows.any()}

    @cached_property
    def grouped(self) -> "dict[str, pd.Categorical[Any]]":
        """Each way to group the items that tells some of them apart."""
        called = np.where((self.stated != "") | self.tested, self.stated, self.suggested)
        patients = {} if self.labels.patients is None else {"Patient": self.labels.patients}
        columns = {CLASS_GROUP: called, **patients, **self.groups}
        groups = {
            name: pd.Categorical(np.where(values == "", np.array(None), values)) for name, values in columns.items()
        }
        return {name: group for name, group in groups.items() if len(group.categories) > 1}

    def contradicts(self, index: int, shares: Mapping[str, float]) -> bool:
        """Whether an answer gives some other class more than it gives what is stated of an item."""
        fitting = [name for name in shares if name in self.fitting and self.fitting[name][index]]
        other = max((share for name, share in shares.items() if name not in fitting), default=0)
        return bool(self.stated[index]) and other > sum(shares[name] for name in fitting) + 1e-9

    def offering(self, names: Iterable[str]) -> Self:
        """The same, with these classes on offer too."""
        return replace(self, labels=offering(self.labels, [*self.labels.classes, *names]))


def offering(labels: Labels, names: Iterable[str]) -> Labels:
    """The labels over these classes, followed by any others of their own, whose spelling wins."""
    own = {name_key(name): name for name in labels.classes}
    classes: dict[str, str] = {}
    for name in filter(None, map(tidy_name, [*names, *labels.classes])):
        classes.setdefault(name_key(name), own.get(name_key(name), name))
    if len(classes) > MAX_CLASSES:
        raise InputError(f"That makes {len(classes):,} classes, and the limit is {MAX_CLASSES:,}.")
    return labels.with_classes(tuple(classes.values()), "the review")


def given_names(labels: Labels) -> TextArray:
    """Each item's most likely class, or nothing."""
    return np.array([*labels.classes, ""], dtype=object)[labels.given]


def likeliest(labels: Labels) -> dict[str, BoolArray]:
    """For each class, the items whose label gives no other class more."""
    tops = labels.distributions >= labels.distributions.max(axis=1, keepdims=True) - 1e-9
    return dict(zip(labels.classes, tops.T, strict=True))
