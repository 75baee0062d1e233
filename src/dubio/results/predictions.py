"""A model's class probabilities for a set of items."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from dubio.base.arrays import BoolArray, FloatArray, IntArray, TextArray


@dataclass(frozen=True, eq=False)
class Predictions:
    """Class probabilities for n items.

    Attributes
    ----------
    items, classes
        Their names.
    probabilities
        (n, classes) rows that sum to 1.
    out_of_fold
        For each item, whether the model never trained on its label. Only then may it judge that label.
    """

    items: TextArray
    classes: tuple[str, ...]
    probabilities: FloatArray
    out_of_fold: BoolArray

    @property
    def predicted(self) -> IntArray:
        """Each item's most probable class."""
        return np.asarray(self.probabilities.argmax(axis=1))

    def take(self, rows: IntArray | BoolArray) -> Self:
        """Some of the items."""
        return replace(
            self,
            items=self.items[rows],
            probabilities=self.probabilities[rows],
            out_of_fold=self.out_of_fold[rows],
        )

    def frame(self) -> pd.DataFrame:
        """The columns `item`, `predicted` and `p_<class>`."""
        scores = {f"p_{name}": self.probabilities[:, index] for index, name in enumerate(self.classes)}
        predicted = np.array(self.classes, dtype=object)[self.predicted]
        return pd.DataFrame({"item": self.items, "predicted": predicted, **scores})
