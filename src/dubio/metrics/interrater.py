"""How well raters agree with each other, however many of them saw each item."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dubio.base.arrays import FloatArray, IntArray
from dubio.labels import Labels, Votes, normalised
from dubio.metrics.bootstrap import Bootstrap, Estimate, ratio
from dubio.metrics.scores import estimates_json


@dataclass(frozen=True)
class RaterAgreement:
    """Agreement on the `items` that two or more raters answered.

    Attributes
    ----------
    pairwise
        The chance that two raters of an item agree.
    fleiss_kappa, krippendorff_alpha
        Agreement beyond chance. α is the ordinal one where the classes are grades.
    unanimous
        The share of the items on which every vote is the same.
    weighted_kappa
        Fleiss' κ with quadratic weights, where the classes are grades.
    """

    items: int
    pairwise: Estimate
    fleiss_kappa: Estimate
    krippendorff_alpha: Estimate
    unanimous: float
    weighted_kappa: Estimate | None = None

    def as_json(self) -> dict[str, Any]:
        """Plain values, in the form of `metrics.json`."""
        estimates = {name: value for name, value in vars(self).items() if isinstance(value, Estimate)}
        return estimates_json(estimates) | {"items": self.items, "unanimous": self.unanimous}


def answers_by_rater(votes: Votes, classes: int) -> tuple[IntArray, IntArray, FloatArray]:
    """For each item that a rater answered: the item, the rater, and their total for each class."""
    raters = len(votes.annotators)
    pairs, pair = np.unique(votes.item.astype(np.int64) * raters + votes.annotator, return_inverse=True)
    totals = np.bincount(pair * classes + votes.label, votes.amount, len(pairs) * classes).astype(float)
    return pairs // raters, pairs % raters, totals.reshape(-1, classes)


def rater_agreement(labels: Labels, *, seed: int = 0, resamples: int = 1000) -> RaterAgreement | None:
    """The agreement in the labels' votes, or None if no item has two raters.

    A rater's repeated votes on an item are averaged into one, and are never compared with each other.
    """
    if (votes := labels.votes) is None:
        return None
    item, _, own = answers_by_rater(votes, len(labels.classes))
    own = normalised(own) if votes.named else own
    counts = np.stack([np.bincount(item, column, len(labels)) for column in own.T], axis=1)
    raters = counts.sum(axis=1).round(9)
    if not (shared := raters >= 2).any():
        return None
    counts, raters = counts[shared], raters[shared]
    bootstrap = Bootstrap.of(labels.groups[shared], seed, resamples)

    def disagreement(distance: FloatArray) -> FloatArray:
        """Each item's mean distance between two different raters."""
        with_self = np.bincount(item, (own @ distance * own).sum(axis=1), len(labels))[shared] * votes.named
        return np.asarray(((counts @ distance * counts).sum(axis=1) - with_self) / (raters * (raters - 1)))

    def by_class(values: FloatArray) -> FloatArray:
        return np.stack([bootstrap.totals(column) for column in values.T], axis=1)

    shares = by_class(counts / raters[:, None])

    def kappa(distance: FloatArray) -> Estimate:
        observed = bootstrap.totals(disagreement(distance)) * shares.sum(axis=1)
        return bootstrap.estimate(1 - ratio(observed, (shares @ distance * shares).sum(axis=1)))

    grades = np.arange(len(labels.classes), dtype=float)
    nominal, quadratic = 1 - np.eye(len(grades)), np.subtract.outer(grades, grades) ** 2
    totals = by_class(counts)
    ranks = totals[0].cumsum() - totals[0] / 2
    distance = np.subtract.outer(ranks, ranks) ** 2 if labels.ordered else nominal
    observed = bootstrap.totals(disagreement(distance) * raters)
    alpha = 1 - ratio(observed * (totals.sum(axis=1) - 1), (totals @ distance * totals).sum(axis=1))
    return RaterAgreement(
        items=len(counts),
        pairwise=bootstrap.mean(1 - disagreement(nominal)),
        fleiss_kappa=kappa(nominal),
        krippendorff_alpha=bootstrap.estimate(alpha),
        unanimous=float(np.mean(np.count_nonzero(counts, axis=1) == 1)),
        weighted_kappa=kappa(quadratic) if labels.ordered else None,
    )
