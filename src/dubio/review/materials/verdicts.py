"""The reviewers' answers pooled, and the label table that comes of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from dubio.base.arrays import BoolArray, FloatArray, TextArray
from dubio.labels import Labels
from dubio.review.docket import given_names
from dubio.tables.reading import CLASS_PREFIXES

LABELS = "labels.csv"
REVIEWED_BY = "reviewed_by"
# How many times the weight of the most trusted other label a reviewed one gets.
TRUST = 3.0


@dataclass(frozen=True, eq=False)
class Verdicts:
    """What the reviewers made of n items.

    Attributes
    ----------
    distributions
        (n, classes): the mean of their answers, or zeros where there is none.
    reviewers
        Their names, joined.
    applied
        Where the answers replace the label. By default, that is never in the test split.
    """

    classes: tuple[str, ...]
    distributions: FloatArray
    reviewers: TextArray
    applied: BoolArray

    def shares(self, index: int) -> dict[str, float]:
        """The classes that an item's answers name, with their shares."""
        row = self.distributions[index]
        return {self.classes[at]: float(row[at]) for at in np.flatnonzero(row)}


def label_table(labels: Labels, verdicts: Verdicts, others: pd.DataFrame) -> pd.DataFrame:
    """A row for each item with its label after the review, followed by the `others` of its columns."""
    applied = verdicts.applied
    reviewed = replace(labels, distributions=np.where(applied[:, None], verdicts.distributions, labels.distributions))
    # A table that was exported, trained on and reviewed again keeps the marks and the weights of the first round.
    earlier = others.get(REVIEWED_BY, pd.Series("", others.index)).to_numpy(object)
    first = others.get("original_label", pd.Series("", others.index)).to_numpy(object)
    trusted = labels.weights[labels.labelled & (earlier == "")].max(initial=0) or 1
    weights = np.where(labels.labelled, labels.weights, 1)
    frame = pd.DataFrame(
        {
            "item": labels.items,
            "label": given_names(reviewed),
            **(score_columns(reviewed.distributions, labels.classes) if reviewed.soft else {}),
            "label_weight": np.where(applied & ~labels.within("test"), TRUST * trusted, weights),
            REVIEWED_BY: np.where(applied, verdicts.reviewers, earlier),
            "original_label": np.where(earlier != "", first, given_names(labels)),
        }
    )
    return beside(frame, others)


def score_columns(distributions: FloatArray, classes: Sequence[str]) -> dict[str, FloatArray]:
    """`p_<class>` for each class in use, empty where a row is all zeros."""
    shown = np.where(distributions.any(axis=1, keepdims=True), distributions, np.nan)
    return {f"p_{classes[at]}": shown[:, at] for at in np.flatnonzero(distributions.any(axis=0)).tolist()}


def beside(frame: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """The frame and then the other columns, renamed where they would be read as scores or counts of classes."""
    others = others.drop(columns=frame.columns, errors="ignore")
    for prefix in CLASS_PREFIXES:
        alike = [name for name in others.columns if name.startswith(prefix)]
        if len(alike) + sum(name.startswith(prefix) for name in frame.columns) > 1:
            others = others.rename(columns={name: f"original_{name}" for name in alike})
    return pd.concat([frame, others], axis=1)
