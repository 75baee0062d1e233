"""Splits and folds that keep each patient, and each group of copies, on one side and each class on all sides."""

from dataclasses import replace

import numpy as np

from dubio.base.arrays import BoolArray, FloatArray, IntArray
from dubio.base.errors import InputError
from dubio.base.seeds import generator
from dubio.labels.labels import Labels

SPLIT_NAMES = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["valid", "validation", "val", "dev"], "valid"),
    **dict.fromkeys(["test", "testing"], "test"),
}


def check_trainable(labels: Labels) -> None:
    """Refuse labels from which no classifier can be learned."""
    training = labels.within("train")
    if not training.any():
        raise InputError("There is nothing to train on: no labelled item is in the train split.")
    if not labels.weights[training].any():
        raise InputError("There is nothing to train on: every weight is zero.")
    present = np.flatnonzero(labels.weights[training] @ labels.distributions[training])
    if len(present) < 2:
        raise InputError(
            f"The training labels have only one class, {labels.classes[present[0]]}. A classifier needs at least two."
        )


def divisible(labels: Labels) -> bool:
    """Whether the training labels can be divided at all, which those of a single patient cannot."""
    return len(np.unique(labels.groups[labels.within("train")])) > 1


def assign_folds(labels: Labels, among: BoolArray, folds: int, seed: int) -> IntArray:
    """A fold from 0 for each of the chosen items, and -1 for the rest. Few patients make fewer folds."""
    patients = len(np.unique(labels.groups[among]))
    if patients < 2:
        noun = "labelled items" if labels.patients is None else "patients with labels"
        raise InputError(f"Cross-validation needs at least 2 {noun} to train on, and there is {patients}.")
    folds = min(folds, patients)
    parts = np.full(len(labels), -1)
    parts[among] = _deal(labels.take(among), np.full(folds, 1 / folds), generator(seed, "folds"))
    return parts


def hold_out(labels: Labels, part: str, share: float, seed: int) -> Labels:
    """The labels with about `share` of the training items moved, by patient, to the split `part`."""
    split = np.full(len(labels), "train", dtype=object) if labels.split is None else labels.split.copy()
    among = labels.within("train")
    if len(np.unique(labels.groups[among])) > 2:
        dealt = _deal(labels.take(among), np.array([1 - share, share]), generator(seed, "hold out", part))
        split[(split == "train") & np.isin(labels.groups, labels.groups[among][dealt == 1])] = part
    return replace(labels, split=split)


def _deal(labels: Labels, shares: FloatArray, random: np.random.Generator) -> IntArray:
    """A part for each item, such that each part gets about its share of every class."""
    if labels.groups.max() + 1 == len(labels):
        return _deal_items(labels.given, shares, random)
    counts = np.zeros((labels.groups.max() + 1, len(labels.classes)))
    np.add.at(counts, (labels.groups, labels.given), 1)
    return _deal_patients(counts / counts.sum(axis=0).clip(min=1), shares, random)[labels.groups]


def _deal_items(given: IntArray, shares: FloatArray, random: np.random.Generator) -> IntArray:
    """Line the items up by class and deal them out in turn, each part as often as its share."""
    # Where the first part is the one to train on, a class's only item belongs there.
    dealt = np.flatnonzero((np.bincount(given)[given] > 1) | (shares[0] <= shares[1]))
    turns = (np.arange(len(dealt)) + 0.5) / shares[:, None]
    in_turn = np.unravel_index(np.argsort(turns, axis=None, kind="stable")[: len(dealt)], turns.shape)[0]
    parts = np.zeros(len(given), dtype=int)
    parts[dealt[np.lexsort((random.random(len(dealt)), given[dealt]))]] = in_turn
    return parts


def _deal_patients(portions: FloatArray, shares: FloatArray, random: np.random.Generator) -> IntArray:
    """Give each patient, larger ones first, to the part that is shortest of the classes they hold."""
    # The jitter lets the seed matter, which an order by size alone would not.
    order = np.argsort(-portions.sum(axis=1) * random.uniform(0.25, 1, len(portions)))
    held = np.zeros((len(shares), portions.shape[1]))
    parts = np.empty(len(portions), dtype=int)
    for dealt, patient in enumerate(order):
        portion = portions[patient]
        fullness = ((held + portion / 2) @ portion + 1e-9 * held.sum(axis=1)) / shares
        empty = ~held.any(axis=1)
        if empty.sum() >= len(order) - dealt:
            fullness[~empty] = np.inf
        parts[patient] = fullness.argmin()
        held[parts[patient]] += portion
    return parts
