"""What every network offers to methods and runs."""

from collections.abc import Callable
from functools import cache
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from dubio.base.arrays import FloatArray, IntArray
from dubio.inputs import Samples
from dubio.models.inference import infer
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
    heavy
        Whether it is large enough to train faster in bfloat16.
    in_bfloat16
        Whether it does. Its weights, its logits and its predictions stay in float32.
    compiled
        Whether it trains through `torch.compile`, which on a card replays each pass as one CUDA graph.
    """

    members = 1
    prediction_batch = 64
    heavy = False
    in_bfloat16 = False
    compiled = False

    def __call__(self, *inputs: Tensor) -> Tensor:
        """The logits."""
        return self.as_trained(super().__call__, *inputs)

    def as_trained(self, part: Callable[..., Tensor], *inputs: Tensor) -> Tensor:
        """The output of a part of it, which is in bfloat16 and compiled if it is training so."""
        run = _compiled() if self.compiled and self.training else at_precision
        return run(part, *inputs, bfloat16=self.in_bfloat16 and self.training)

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


def at_precision(part: Callable[..., Tensor], *inputs: Tensor, bfloat16: bool) -> Tensor:
    """A network's output. Though it be computed in bfloat16, it comes back in float32."""
    if not bfloat16:
        return part(*inputs)
    with torch.autocast(inputs[0].device.type, torch.bfloat16):
        return part(*inputs).float()


@cache
def _compiled() -> Callable[..., Tensor]:
    """One function for every network, so that further folds and seeds are not compiled again."""
    return torch.compile(at_precision, mode="reduce-overhead")
