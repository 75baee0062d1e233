"""Scores of the probabilities themselves. `expected` is (n,) class indices or (n, classes) soft labels."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dubio.base.arrays import FloatArray, IntArray
from dubio.metrics.agreement import as_rows, likeliest

CONFIDENCE_BINS = 15


@dataclass(frozen=True, eq=False)
class Reliability:
    """For each bin of confidence that holds any items: their mean confidence, mean agreement and number."""

    confidence: FloatArray
    agreement: FloatArray
    count: IntArray


@dataclass(frozen=True, eq=False)
class Referral:
    """The accuracy on the items that are kept, as a growing share of the least confident is referred to a person."""

    referred: FloatArray
    accuracy: FloatArray


def hellinger(predicted: ArrayLike, expected: ArrayLike) -> FloatArray:
    """Each item's Hellinger distance ‖√p − √y‖/√2, from 0 (equal) to 1 (disjoint).

    Examples
    --------
    >>> hellinger([[1.0, 0.0], [1.0, 0.0]], [0, 1])
    array([0., 1.])
    """
    predicted, expected = as_rows(predicted, expected)
    return np.asarray(np.linalg.norm(np.sqrt(predicted) - np.sqrt(expected), axis=1) / np.sqrt(2))


def brier(predicted: ArrayLike, expected: ArrayLike) -> FloatArray:
    """Each item's Brier score Σ (p − y)², from 0 to 2. With two classes it is twice the one-column form."""
    predicted, expected = as_rows(predicted, expected)
    return np.asarray(((predicted - expected) ** 2).sum(axis=1))


def binned_confidence(predicted: FloatArray, expected: FloatArray) -> tuple[IntArray, FloatArray, FloatArray]:
    """Each item's bin, its highest probability, and the share that its label gives that class."""
    top = np.arange(len(predicted)), predicted.argmax(axis=1)
    bins = (predicted[top] * CONFIDENCE_BINS).astype(int).clip(max=CONFIDENCE_BINS - 1)
    return bins, predicted[top], expected[top]


def reliability(predicted: ArrayLike, expected: ArrayLike) -> Reliability:
    """How often the most probable class is right, in 15 equal bins of its probability."""
    bins, confidence, agreement = binned_confidence(*as_rows(predicted, expected))
    _, filled, count = np.unique(bins, return_inverse=True, return_counts=True)
    return Reliability(np.bincount(filled, confidence) / count, np.bincount(filled, agreement) / count, count)


def calibration_error(predicted: ArrayLike, expected: ArrayLike) -> float:
    """The mean gap between confidence and agreement over the bins of `reliability`, weighted by their size."""
    curve = reliability(predicted, expected)
    return float(np.average(np.abs(curve.confidence - curve.agreement), weights=curve.count))


def referral_curve(predicted: ArrayLike, expected: ArrayLike, chosen: IntArray | None = None) -> Referral:
    """Accuracy against the share referred, at each whole percent up to 80.

    `chosen` is each item's answer, where an operating point makes that other than its most probable class.
    """
    predicted, expected = as_rows(predicted, expected)
    answer = np.arange(len(predicted)), predicted.argmax(axis=1) if chosen is None else chosen
    confidence, right = predicted[answer], likeliest(expected)[answer]
    # Equally confident items are one step, so that the order of the rows decides nothing.
    _, step, count = np.unique(-confidence, return_inverse=True, return_counts=True)
    referred = np.arange(81) / 100
    kept = (1 - referred) * len(right)
    hits = np.interp(kept, np.r_[0, count.cumsum()], np.r_[0, np.bincount(step, right).cumsum()])
    return Referral(referred, hits / kept)
