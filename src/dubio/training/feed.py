"""A stage's batches, in an order and with randomness that follow from the seed, the epoch and the item."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from dubio.base.arrays import Array, FloatArray, IntArray
from dubio.base.seeds import generator
from dubio.methods.method import Batch, Stage, Task
from dubio.models.inference import loaded
from dubio.models.network import DRAWS
from dubio.training.ranks import Ranks

_MOST_RESIDENT_BYTES = 2**30


class Feed:
    """Makes batches on a device. Labels stay there, and so do samples that fit and are the same in every epoch.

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
        self._resident = self._whole()
        # Batches are evened out, so that none is too small for batch normalisation.
        most_steps = len(self._rows) // (2 * ranks.count)
        self.steps_per_epoch = max(1, min(math.ceil(len(self._rows) / stage.recipe.batch_size), most_steps))
        self.epochs = max(stage.recipe.epochs, math.ceil(stage.recipe.min_steps / self.steps_per_epoch))

    def epoch(self, number: int) -> Iterator[Batch]:
        """The rank's part of the batches of an epoch, counted from 0."""
        random = generator(self._seed, "epoch", self._stage.name, number)
        draws = random.random((len(self._rows), 2 * DRAWS + 1), dtype=np.float32)
        wholes = np.array_split(random.permutation(len(self._rows)), self.steps_per_epoch)
        parts = [whole[self._ranks.rank :: self._ranks.count] for whole in wholes]
        # All that the epoch needs goes to the device at once: a copy within a step would make the host wait.
        order, sizes = np.concatenate(parts), [len(part) for part in parts]
        both = torch.from_numpy(np.stack([order, self._rows[order]])).to(self._device)
        positions, indices = (each.split(sizes) for each in both)
        views = self._tensor(draws[order, :-1]).unflatten(1, (2, DRAWS)).transpose(0, 1).split(sizes, dim=1)
        for step, inputs in enumerate(self._inputs(parts, positions, draws[:, -1])):
            # Ranks' gradients are averaged as equals, though their parts of a batch may differ by a sample.
            share = sizes[step] * self._ranks.count / len(wholes[step])
            yield Batch(
                stage=self._stage.name,
                inputs=inputs,
                targets=self._targets[indices[step]],
                weights=self._weights[:, indices[step]] * share,
                indices=indices[step],
                rows=self._rows[parts[step]],
                draws=views[step],
                progress=(number + step / self.steps_per_epoch) / self.epochs,
            )

    def _inputs(self, parts: Sequence[IntArray], positions: Sequence[Tensor], draws: FloatArray) -> Iterator[Tensor]:
        if (resident := self._resident) is not None:
            return (resident.index_select(0, own) for own in positions)
        return loaded(lambda part: self._samples.load(self._rows[part], draws[part]), parts, self._device)

    def _whole(self) -> Tensor | None:
        draws = np.zeros(len(self._rows))
        if self._samples.varies or len(draws) * self._samples.load(self._rows[:1], draws).nbytes > _MOST_RESIDENT_BYTES:
            return None
        return torch.from_numpy(self._samples.load(self._rows, draws)).to(self._device)

    def _tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self._device, torch.float32)
