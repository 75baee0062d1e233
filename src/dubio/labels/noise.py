"""Simulated label noise, for hard and soft labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from dubio.base.arrays import FloatArray, IntArray
from dubio.base.errors import InputError, choose
from dubio.base.seeds import generator
from dubio.labels.labels import Labels

# For each kind, where a label goes once it moves.
_DESTINATIONS: dict[str, Callable[[int], FloatArray]] = {
    "symmetric": lambda classes: (1 - np.eye(classes)) / (classes - 1),
    "pair": lambda classes: np.roll(np.eye(classes), 1, axis=1),
}


def _roll(scores: FloatArray, old: IntArray, new: IntArray) -> FloatArray:
    sources = (np.arange(scores.shape[1]) - (new - old)[:, None]) % scores.shape[1]
    return np.take_along_axis(scores, sources, axis=1)


def _swap(scores: FloatArray, old: IntArray, new: IntArray) -> FloatArray:
    rows, swapped = np.arange(len(scores)), scores.copy()
    swapped[rows, old], swapped[rows, new] = scores[rows, new], scores[rows, old]
    return swapped


_MOVES = {"roll": _roll, "swap": _swap}


@dataclass(frozen=True)
class Noise:
    """A way to corrupt labels.

    Attributes
    ----------
    kind
        "symmetric" moves a label to any *other* class, "pair" to the next class, and "matrix" as `matrix` says.
    rate
        The chance that a label moves, for the first two kinds.
    matrix
        Row i holds the chances that class i is labelled as each class.
    soft
        How a soft label's peak gets to its new class: "roll" shifts all the scores along, "swap" trades two.
    """

    kind: str = "symmetric"
    rate: float = 0.0
    matrix: Sequence[Sequence[float]] | FloatArray | None = None
    soft: str = "roll"

    def transitions(self, classes: int) -> FloatArray:
        """The (classes, classes) chances of each label, given the true class."""
        destinations = choose({**_DESTINATIONS, "matrix": None}, self.kind, "kind of noise")
        if (destinations is None) == (self.matrix is None):
            raise InputError('A noise matrix and the kind "matrix" go together. Give both or neither.')
        if destinations is not None:
            if not 0 <= self.rate <= 1:
                raise InputError(f"The noise rate must be from 0 to 1, not {self.rate}.")
            return (1 - self.rate) * np.eye(classes) + self.rate * destinations(classes)
        matrix = np.asarray(self.matrix, dtype=float)
        if matrix.shape != (classes, classes) or (matrix < 0).any() or not np.allclose(matrix.sum(axis=1), 1):
            raise InputError(f"The noise matrix must be {classes} × {classes}, with rows of chances that sum to 1.")
        return matrix


def add_noise(labels: Labels, noise: Noise, seed: int = 0) -> Labels:
    """The labels with noise in all but the test split, and without the raw votes, which would give it away.

    The realised rate is the share of items whose `given` has changed.
    """
    move = choose(_MOVES, noise.soft, "way to move a soft label")
    chances = noise.transitions(len(labels.classes))
    old = labels.given.clip(min=0)
    draws = generator(seed, "noise").random(len(labels))
    new = (draws[:, None] >= chances.cumsum(axis=1)[old, :-1]).sum(axis=1)
    new = np.where(labels.within("test"), old, new)
    return replace(labels, distributions=move(labels.distributions, old, new), votes=None)
