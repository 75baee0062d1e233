"""What every network offers to methods and runs."""

from collections.abc import Callable, Iterator
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from dubio.base.arrays import FloatArray, IntArray
from dubio.inputs import Samples
from dubio.models.recipe import Recipe

DRAWS = 16

# Parameters, and what their learning rate is multiplied by.
ParameterGroup = tuple[list[nn.Parameter], float]


class Network(nn.Module):
    """Maps a batch, as `Samples.load` gives it, to logits of shape (members, batch, classes).

    Members are classifiers that train side by side on the same batches, each with a loss of its own.

    Attributes
    ----------
    members
        How many there are while training.
    prediction_batch
        How many samples to predict at a time.
    """

    members = 1
    prediction_batch = 64

    def recipe(self, method: str, samples: int) -> Recipe:
        """How to train with the named method on that many samples."""
        raise NotImplementedError

    def augment(self, inputs: Tensor, draws: Tensor) -> Tensor:
        """A random variant of each input for training, decided by its `DRAWS` uniform numbers."""
        return inputs

    def view(self, inputs: Tensor, draws: Tensor) -> Tensor:
        """Like `augment`, for a method that compares variants and so needs them to differ."""
        return self.augment(inputs, draws)

    def penalty(self) -> Tensor | None:
        """A term for each member that is added to its loss, if there is one."""
        return None

    def parameter_groups(self) -> list[ParameterGroup]:
        """The parameters, grouped by how fast they learn."""
        return [(list(self.parameters()), 1.0)]

    def separate(self) -> list[Self]:
        """Each member as a network of its own."""
        return [self]

    def predict(self, samples: Samples, indices: IntArray) -> FloatArray:
        """(members, indices, classes) log probabilities."""
        distinct, positions = np.unique(indices, return_inverse=True)
        batches, outputs = zip(*infer(self, self, samples, distinct, self.prediction_batch), strict=True)
        log_p = torch.cat(outputs, dim=1).log_softmax(dim=-1).numpy()
        return np.asarray(log_p[:, np.concatenate(batches).argsort()[positions]])


def infer(
    module: nn.Module, function: Callable[[Tensor], Tensor], samples: Samples, indices: IntArray, batch_size: int
) -> Iterator[tuple[IntArray, Tensor]]:
    """Each batch's indices, and on the CPU the result of a function of the module, run in evaluation mode."""
    was_training, device = module.training, next(module.parameters()).device
    module.eval()
    try:
        for batch in samples.batches(indices, batch_size):
            with torch.no_grad():
                output = function(torch.from_numpy(samples.load(batch)).to(device))
            yield batch, output.float().cpu()
    finally:
        module.train(was_training)
