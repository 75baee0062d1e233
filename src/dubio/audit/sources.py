"""The patients and annotators from whom more than their share of the doubtful labels come."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import betainc

from dubio.audit.verdicts import Audit
from dubio.base.arrays import FloatArray, IntArray

_FALSE_ALARM = 0.05


@dataclass(frozen=True)
class Source:
    """A patient or an annotator, how many labels are theirs, and how many of those are expected to be wrong."""

    name: str
    labels: int
    wrong: float


def doubtful_patients(audit: Audit) -> list[Source]:
    """The patients with more wrong labels than chance explains, worst first."""
    labels = audit.labels
    if labels.patients is None:
        return []
    names, codes = np.unique(labels.patients[labels.labelled], return_inverse=True)
    return _standing_out(names.tolist(), codes, np.ones(len(codes)), audit.error_probability[labels.labelled])


def doubtful_annotators(audit: Audit) -> list[Source]:
    """The annotators with more wrong votes than chance explains, worst first."""
    votes = audit.labels.votes
    if votes is None or not votes.named:
        return []
    return _standing_out(votes.annotators, votes.annotator, votes.amount, 1 - audit.posterior[votes.item, votes.label])


def _standing_out(names: Sequence[str], codes: IntArray, amounts: FloatArray, errors: FloatArray) -> list[Source]:
    totals, wrong = np.bincount(codes, amounts, len(names)), np.bincount(codes, amounts * errors, len(names))
    others_rate = (wrong.sum() - wrong + 0.5) / (totals.sum() - totals + 1)
    # The binomial's upper tail, for counts that need not be whole; each of the many tests gets its share of alarms.
    tail = betainc(wrong + 1e-9, totals - wrong + 1, others_rate)
    found = np.flatnonzero((tail < _FALSE_ALARM / len(names)) & (wrong >= 2) & (totals < totals.sum()))
    return [Source(names[at], round(totals[at]), float(wrong[at])) for at in found[np.argsort(tail[found])]]
