"""The result of an audit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dubio.audit.duplicates import Duplicates
from dubio.base.arrays import BoolArray, FloatArray, IntArray
from dubio.labels import Labels
from dubio.labels.copies import COPY_GROUP, number_copies
from dubio.results import Predictions


@dataclass(frozen=True, eq=False)
class Audit:
    """A verdict on each item's label. Every array has a row for each item, in the labels' order.

    Attributes
    ----------
    labels, predictions
        The evidence. The predictions are blind to the label that they judge.
    posterior
        (n, classes) chances of each true class, given both the prediction and the label.
    error_probability
        The chance that the given class is wrong; 0 for an unlabelled item.
    ambiguous
        Where the sample itself is unclear: the model, or a soft label, gives no class two chances in three.
    duplicates
        Copies that carry different labels or cross a split.
    """

    labels: Labels
    predictions: Predictions
    posterior: FloatArray
    error_probability: FloatArray
    ambiguous: BoolArray | None = None
    duplicates: Sequence[Duplicates] = ()

    @property
    def flagged(self) -> BoolArray:
        """Which labels are more likely wrong than right."""
        return self.error_probability > 0.5

    @property
    def suggested(self) -> IntArray:
        """The likeliest other class for a flagged label, and the given class for the rest."""
        others = np.where(self.labels.given[:, None] == np.arange(len(self.labels.classes)), -1, self.posterior)
        return np.where(self.flagged | ~self.labels.labelled, others.argmax(axis=1), self.labels.given)

    @property
    def ranking(self) -> IntArray:
        """The labelled items' positions, most doubtful first."""
        order = np.argsort(-self.error_probability, kind="stable")
        return order[self.labels.labelled[order]]

    def frame(self) -> pd.DataFrame:
        """The columns of `audit.csv` for every item. `frame().iloc[ranking]` has its rows."""
        classes = np.array(self.labels.classes, dtype=object)
        return pd.DataFrame(
            {
                "item": self.labels.items,
                "given": classes[self.labels.given],
                "suggested": classes[self.suggested],
                "error_probability": self.error_probability,
                "flagged": self.flagged,
                "predicted": classes[self.predictions.predicted],
                "ambiguous": self.ambiguous,
                COPY_GROUP: number_copies(self.labels.copies, len(self.labels)),
            }
        )
