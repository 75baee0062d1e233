"""A model's class probabilities for a set of items."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from dubio.base.arrays import BoolArray, FloatArray, IntArray, TextArray
from dubio.results.decision import Decision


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
    decision
        How a class is chosen.
    """

    items: TextArray
    classes: tuple[str, ...]
    probabilities: FloatArray
    out_of_fold: BoolArray
    decision: Decision = field(default_factory=Decision)

    @property
    def predicted(self) -> IntArray:
        """Each item's class: the most probable, unless an operating point was fixed."""
        return self.decision.choose(self.probabilities)

    def take(self, rows: IntArray | BoolArray) -> Self:
        """Some of the items."""
        return replace(
            self,
            items=self.items[rows],
            probabilities=self.probabilities[rows],
            out_of_fold=self.out_of_fold[rows],
        )

    def in_order(self, classes: Sequence[str]) -> Self:
        """The same predictions, with the same classes in another order."""
        positive = [classes.index(self.classes[index]) for index in self.decision.positive]
        probabilities = self.probabilities[:, [self.classes.index(name) for name in classes]]
        decision = replace(self.decision, positive=positive)
        return replace(self, classes=tuple(classes), probabilities=probabilities, decision=decision)

    def frame(self) -> pd.DataFrame:
        """The columns `item`, `predicted`, `p_<class>` and `refer`."""
        scores = {f"p_{name}": self.probabilities[:, index] for index, name in enumerate(self.classes)}
        predicted = np.array(self.classes, dtype=object)[self.predicted]
        refer = self.decision.refers(self.probabilities)
        return pd.DataFrame({"item": self.items, "predicted": predicted, **scores, "refer": refer})
