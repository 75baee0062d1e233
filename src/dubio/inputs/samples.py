"""What every kind of input offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from dubio.base.arrays import Array, FloatArray, IntArray


@dataclass(frozen=True)
class Preview:
    """A sample as a person would look at it.

    Attributes
    ----------
    data
        For an image, (height, width, 3) bytes; for a trace, (channels, time) values.
    sample_rate
        A trace's, in Hz, where it is known.
    """

    kind: Literal["image", "trace"]
    data: Array
    sample_rate: float | None = None


class Samples(ABC):
    """The inputs of n items, without their labels.

    Attributes
    ----------
    preprocessing
        A frozen dataclass with a `kind`, which holds all that is needed to prepare new input in the same way.
    varies
        Whether what `load` gives depends on its draws.
    """

    preprocessing: Any
    varies = False

    @abstractmethod
    def __len__(self) -> int: ...

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """A digest of the content and its preprocessing."""

    def keys(self, indices: IntArray) -> list[str]:
        """A cache key for each sample, which together with the preprocessing decides what `load` gives."""
        whole = self.fingerprint
        return [f"{whole}:{index}" for index in indices]

    @abstractmethod
    def load(self, indices: IntArray, draws: FloatArray | None = None) -> Array:
        """The samples of one of `batches`, stacked.

        Training may mix any indices, and gives a uniform draw for each: where a sample is larger than what
        a network trains on, the draw picks the part.
        """

    def batches(self, indices: IntArray, size: int) -> Iterator[IntArray]:
        """The indices in groups that `load` can stack whole."""
        for start in range(0, len(indices), size):
            yield indices[start : start + size]

    @property
    def uniform(self) -> "Samples":
        """The samples cut to one size, for a quick look at them in full batches."""
        return self

    @property
    def identities(self) -> IntArray | None:
        """A 64-bit digest of each sample's content, by which identical ones are known; None where they cannot be."""
        return None

    @property
    def copies(self) -> IntArray | None:
        """A code from 0 that copies of one sample share: identical ones, unless the kind of input can tell more."""
        return None if self.identities is None else np.unique(self.identities, return_inverse=True)[1]

    def preview(self, index: int) -> Preview | None:
        """The sample for a report or a review, if there is anything to see."""
        return None
