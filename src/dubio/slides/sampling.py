"""Choosing which tiles of a slide to train on."""

import numpy as np

from dubio.base.arrays import IntArray


def balanced_sample(classes: IntArray, most: int, random: np.random.Generator) -> IntArray:
    """At most `most` positions, in rising order, shared equally among the classes as far as each has tiles.

    Class -1 is unlabelled, and is never chosen.

    Examples
    --------
    >>> classes = np.array([0] * 100 + [1] * 100 + [2] * 4 + [-1] * 9)
    >>> np.bincount(classes[balanced_sample(classes, 30, np.random.default_rng(0))])
    array([13, 13,  4])
    """
    shuffled = random.permutation(np.flatnonzero(classes >= 0))
    turn = np.empty(len(shuffled), int)
    for each in np.unique(classes[shuffled]):
        members = classes[shuffled] == each
        turn[members] = np.arange(members.sum())
    return np.sort(shuffled[np.argsort(turn, kind="stable")[:most]])
