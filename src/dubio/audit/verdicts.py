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


@dataclass(frozen=True)
class WrongLabels:
    """The share of the labels that are wrong.

    Attributes
    ----------
    estimate
        The mean of the error probabilities, or `low` if that is more. Where the range is wide, it owes more to the
        prior than to the data.
    low, high
        The range that the data allow.
    checked
        How many labels have had a second look.
    """

    estimate: float
    low: float
    high: float
    checked: int = 0

    @property
    def wide(self) -> bool:
        """Whether the range leaves the share open by more than a factor of two, and by more than a point."""
        return self.high > 2 * self.low + 0.01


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
    allowed_range
        The least and the greatest share of wrong labels that the data allow.
    ambiguous
        Where the sample itself is unclear: the model, or a soft label, gives no class two chances in three.
    duplicates
        Copies that carry different labels or cross a split.
    reference
        Whether the labels were taken as the reference standard, so that none is in doubt.
    """

    labels: Labels
    predictions: Predictions
    posterior: FloatArray
    error_probability: FloatArray
    allowed_range: tuple[float, float] = (0.0, 1.0)
    ambiguous: BoolArray | None = None
    duplicates: Sequence[Duplicates] = ()
    reference: bool = False

    @property
    def wrong_labels(self) -> WrongLabels:
        """How many of the labels are wrong in all."""
        estimate, (low, high) = float(self.error_probability[self.labels.labelled].mean()), self.allowed_range
        estimate = max(estimate, certain := self._conflicting_share)
        return WrongLabels(estimate, max(min(low, estimate), certain), max(high, estimate))

    @property
    def _conflicting_share(self) -> float:
        """The share of the labels that must be wrong, because copies of one sample cannot have two classes."""
        if self.reference or self.labels.soft:
            return 0.0
        groups = (np.bincount(self.labels.given[each.items]) for each in self.duplicates)
        return float(sum(counts.sum() - counts.max() for counts in groups) / self.labels.labelled.sum())

    @property
    def beats_commonest(self) -> bool:
        """Whether the model agrees with more labels than always naming the commonest class, by a one-sided 5% test."""
        given = self.labels.given[self.labels.labelled]
        agrees = self.predictions.probabilities[self.labels.labelled].argmax(axis=1) == given
        gains = np.bincount(
            self.labels.groups[self.labels.labelled], 1.0 * agrees - (given == np.bincount(given).argmax())
        )
        return bool(gains.sum() > 1.645 * np.sqrt(np.square(gains - gains.mean()).sum()))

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
        """The labelled items' positions, most doubtful first; among equals, those that the model finds least likely."""
        support = (self.predictions.probabilities * self.labels.distributions).sum(axis=1)
        order = np.lexsort((support, -self.error_probability))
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
