"""The encoded rows that each of a table's models learns from, and is scored on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy.special import log_softmax

from dubio.base.arrays import BoolArray, FloatArray
from dubio.inputs import Features
from dubio.methods.method import Task
from dubio.models.columns import ColumnEncoder


@dataclass(frozen=True, eq=False)
class Fold:
    """One model's rows, encoded as its training rows alone decide.

    Attributes
    ----------
    values, targets
        The training rows, and their (rows, classes) labels times their weights.
    held_values, held_targets
        The same for the rows that only the other models train on. The model for new samples has none.
    """

    encoder: ColumnEncoder
    values: FloatArray
    targets: FloatArray
    held_values: FloatArray
    held_targets: FloatArray

    @classmethod
    def of(cls, task: Task, trains: BoolArray) -> Self:
        """For a model that trains on some of the rows of a task with one member."""
        assert isinstance(task.samples, Features)
        raw, held = task.samples.values, task.trains[0] & ~trains
        encoder = ColumnEncoder.fit(raw[trains], task.samples.preprocessing.category_counts)
        targets = task.weights[0][:, None] * task.labels.distributions
        return cls(encoder, encode(encoder, raw[trains]), targets[trains], encode(encoder, raw[held]), targets[held])


def encode(encoder: ColumnEncoder, values: FloatArray) -> FloatArray:
    """An encoder's output for any number of rows."""
    return torch.cat([encoder(part) for part in torch.from_numpy(values).split(8192)]).numpy()


def held_out_loss(folds: Sequence[Fold], logits: Iterable[FloatArray]) -> float:
    """The total cross entropy of each fold's logits for its held-out rows."""
    pairs = zip(folds, logits, strict=True)
    return -sum(float(np.vdot(fold.held_targets, log_softmax(own, axis=1))) for fold, own in pairs if len(own))
