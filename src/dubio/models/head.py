"""Heads on features, many at a time, and the projection that makes them quick to train."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from dubio.models.network import Network, ParameterGroup
from dubio.models.recipe import Recipe

MAX_COMPONENTS = 768

_FURTHEST_DEVIATIONS = 10.0


class Projection(nn.Module):
    """Standardises features and turns them into principal components."""

    mean: Tensor
    deviation: Tensor
    basis: Tensor

    def __init__(self, features: int, components: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("deviation", torch.ones(features))
        self.register_buffer("basis", torch.zeros(features, components))

    @classmethod
    def of(cls, values: Tensor) -> Self:
        """The projection onto the main directions of these rows."""
        projection = cls(values.shape[1], 0)
        deviation, projection.mean = torch.std_mean(values, dim=0, correction=0)
        varies = deviation > 1e-6 * projection.mean.abs()
        projection.deviation = deviation.where(varies, torch.inf)
        standard = projection.standardised(values)
        # Whichever of the two products is smaller has the same directions.
        wide = standard.shape[1] > len(standard)
        energies, vectors = torch.linalg.eigh((standard @ standard.T if wide else standard.T @ standard).double())
        kept = int((energies > 1e-6 * energies[-1]).sum().clamp(1, MAX_COMPONENTS))
        vectors = vectors[:, -kept:].flip(1).float()
        projection.basis = nn.functional.normalize(standard.T @ vectors, dim=0) if wide else vectors.contiguous()
        return projection

    def standardised(self, values: Tensor) -> Tensor:
        """Each feature in standard deviations, capped so that one wild value cannot decide a prediction."""
        return (values - self.mean).div_(self.deviation).clamp_(-_FURTHEST_DEVIATIONS, _FURTHEST_DEVIATIONS)

    def forward(self, values: Tensor) -> Tensor:
        """The components of each row."""
        return self.standardised(values) @ self.basis


class Head(Network):
    """Linear classifiers, or ones with a hidden layer, on principal components.

    Parameters
    ----------
    scales
        What each component is multiplied by. With their sizes evened out, a few epochs reach the optimum.
    penalties
        Each member's L2 penalty. For a linear head it applies to the weights of the unscaled components.
    """

    prediction_batch = 8192
    scales: Tensor
    penalties: Tensor

    def __init__(
        self, classes: int, scales: Sequence[float], hidden: int = 0, penalties: Sequence[float] = (0.0,)
    ) -> None:
        super().__init__()
        self.members, self.classes, self.hidden = len(penalties), classes, hidden
        self.register_buffer("scales", torch.tensor(scales, dtype=torch.float32), persistent=False)
        self.register_buffer("penalties", torch.tensor(penalties, dtype=torch.float32), persistent=False)
        width = len(scales)
        # Members start alike, so that one's result does not depend on which others train beside it.
        start = torch.empty(hidden, width).normal_().div_(width**0.5) if hidden else torch.zeros(classes, width)
        self.weight = nn.Parameter(torch.empty(self.members, *start.shape).copy_(start))
        self.bias = nn.Parameter(torch.zeros(self.members, len(start), 1))
        if hidden:
            self.output_weight = nn.Parameter(torch.zeros(self.members, classes, hidden))
            self.output_bias = nn.Parameter(torch.zeros(self.members, classes, 1))

    def forward(self, components: Tensor) -> Tensor:
        """Every member's logits. Their first layers are one matrix product."""
        units = torch.addmm(self.bias.flatten(0, 1), (self.weight * self.scales).flatten(0, 1), components.T)
        first = (units.relu_() if self.hidden else units).unflatten(0, (self.members, -1))
        return (torch.baddbmm(self.output_bias, self.output_weight, first) if self.hidden else first).mT

    def recipe(self, method: str, samples: int) -> Recipe:
        """A few hundred steps of Adam."""
        batch_size = int(np.clip(samples // 16, 64, 512))
        if self.hidden:
            return Recipe(epochs=12, batch_size=max(batch_size, 128), learning_rate=0.03, min_steps=400)
        rate = float(np.clip(0.6 / len(self.scales) ** 0.5, 0.02, 0.3))
        return Recipe(epochs=6, batch_size=batch_size, learning_rate=rate, min_steps=200)

    def view(self, inputs: Tensor, draws: Tensor) -> Tensor:
        """Features have no natural variants, so a tenth of them are dropped."""
        return nn.functional.dropout(inputs, 0.1)

    def penalty(self) -> Tensor:
        """Half the squared weights, times each member's penalty."""
        weights = [self.weight, self.output_weight] if self.hidden else [self.weight * self.scales]
        return torch.stack([weight.square().sum(dim=(1, 2)) for weight in weights]).sum(dim=0) * self.penalties / 2

    def parameter_groups(self) -> list[ParameterGroup]:
        """A wide hidden layer learns more slowly, since all its weights push one unit."""
        rate = min(1.0, 4 / len(self.scales) ** 0.5) if self.hidden else 1.0
        return [([self.weight], rate), ([each for each in self.parameters() if each is not self.weight], 1.0)]

    def separate(self) -> list[Self]:
        """Each member as a head of its own."""
        heads = [type(self)(self.classes, self.scales.tolist(), self.hidden) for _ in range(self.members)]
        for member, head in enumerate(heads):
            head.load_state_dict({name: value[member : member + 1] for name, value in self.state_dict().items()})
        return [head.to(self.weight.device) for head in heads]
