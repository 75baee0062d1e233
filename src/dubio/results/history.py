"""The record of a training run."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Epoch:
    """One pass over the training data.

    Attributes
    ----------
    stage, number
        The method's stage, and the epoch within it, from 1.
    terms
        The mean of each of the loss's terms, by name. They add up to the loss, and may be negative.
    agreement
        The share of labels that the model agreed with: "training", and "held out" where there are any.
    """

    stage: str
    number: int
    terms: Mapping[str, float]
    agreement: Mapping[str, float]
