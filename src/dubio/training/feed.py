"""A stage's batches, in an order and with randomness that follow from the seed, the epoch and the item."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from dubio.base.arrays import Array, FloatArray, IntArray
from dubio.base.seeds import generator
from dubio.inputs import Features
from dubio.methods.method import Batch, Stage, Task
from dubio.models.network import DRAWS
from dubio.training.ranks import Ranks


class Feed:
    """Makes batches on a device. Labels and features stay there; other samples are loaded as needed.

    Attributes
    ----------
    epochs, steps_per_epoch
        The stage's length.
    """

    def __init__(self, task: Task, stage: Stage, device: torch.device, ranks: Ranks) -> None:
        self._seed, self._stage, self._device, self._ranks = task.seed, stage, device, ranks
        self._samples = task.samples if stage.samples is None else stage.samples
        self._rows = task.rows if stage.rows is None else stage.rows
        self._targets = self._tensor(task.labels.distributions)
        self._weights = self._tensor(task.weights if stage.rows is None else np.ones((1, len(task.labels))))
        self._resident = self._tensor(self._samples.values) if isinstance(self._samples, Features) else None
        # Batches are evened out, so that none is too small for batch normalisation.
        most_steps = len(self._rows) // (2 * ranks.count)
        self.steps_per_epoch = max(1, min(math.ceil(len(self._rows) / stage.recipe.batch_size), most_steps))
        self.epochs = max(stage.recipe.epochs, math.ceil(stage.recipe.min_steps / self.steps_per_epoch))

    def epoch(self, number: int) -> Iterator[Batch]:
        """The rank's part of the batches of an epoch, counted from 0."""
        random = generator(self._seed, "epoch", self._stage.name, number)
        draws = random.random((len(self._rows), 2 * DRAWS + 1), dtype=np.float32)
        for step, positions in enumerate(np.array_split(random.permutation(len(self._rows)), self.steps_per_epoch)):
            own = positions[self._ranks.rank :: self._ranks.count]
            rows, own_draws = self._rows[own], draws[own]
            # Ranks' gradients are averaged as equals, though their parts of a batch may differ by a sample.
            share = len(own) * self._ranks.count / len(positions)
            indices = torch.from_numpy(rows).to(self._device)
            yield Batch(
                stage=self._stage.name,
                inputs=self._inputs(rows, indices, own_draws[:, -1]),
                targets=self._targets[indices],
                weights=self._weights[:, indices] * share,
                indices=indices,
                draws=self._tensor(own_draws[:, :-1]).unflatten(1, (2, DRAWS)).transpose(0, 1),
                progress=(number + step / self.steps_per_epoch) / self.epochs,
            )

    def _inputs(self, rows: IntArray, indices: Tensor, draws: FloatArray) -> Tensor:
        if self._resident is not None:
            return self._resident.index_select(0, indices)
        return torch.from_numpy(self._samples.load(rows, draws)).to(self._device, non_blocking=True)

    def _tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self._device, torch.float32)
