"""Late fusion of the spectrogram CNN and the CNN-transformer."""

from typing import ClassVar

import torch
from torch import Tensor, nn

from dubio.models.doppler.cnn import CompactSpectrogramCnn, SpectrogramCnn
from dubio.models.doppler.transformer import CnnTransformer, CompactCnnTransformer
from dubio.models.network import Network, ParameterGroup
from dubio.models.recipe import Recipe

_WEIGHTS_RATE = 0.01


class Fusion(Network):
    """Both of the paper's networks, whose log probabilities are mixed with learned weights for each class.

    Each network learns from a loss of its own, as it would alone, and the fused loss moves only the weights.
    """

    members = 3
    prediction_batch = 16
    heavy = True
    branch_types: ClassVar[tuple[type[Network], type[Network]]] = (SpectrogramCnn, CnnTransformer)

    def __init__(self, classes: int, channels: int, length: int, sample_rate: float | None) -> None:
        super().__init__()
        self.cnn, self.transformer = (each(classes, channels, length, sample_rate) for each in self.branch_types)
        self.weights = nn.Parameter(torch.zeros(2, 1, classes))

    def forward(self, signals: Tensor) -> Tensor:
        """While training, both branches' logits and then the fused ones; otherwise the fused ones alone."""
        branches = torch.cat([self.cnn(signals), self.transformer(signals)])
        fused = (self.weights.softmax(dim=0) * branches.detach().log_softmax(dim=-1)).sum(dim=0, keepdim=True)
        return torch.cat([branches, fused]) if self.training else fused

    def recipe(self, method: str, samples: int) -> Recipe:
        """The transformer's, which is the longer."""
        return self.transformer.recipe(method, samples)

    def parameter_groups(self) -> list[ParameterGroup]:
        """Each branch peaks at its own learning rate."""
        cnn_rate, rate = (branch.recipe("", 0).learning_rate for branch in (self.cnn, self.transformer))
        return [
            (list(self.cnn.parameters()), cnn_rate / rate),
            (list(self.transformer.parameters()), 1.0),
            ([self.weights], _WEIGHTS_RATE / rate),
        ]

    def augment(self, inputs: Tensor, draws: Tensor) -> Tensor:
        """As for the branches."""
        return self.cnn.augment(inputs, draws)

    def view(self, inputs: Tensor, draws: Tensor) -> Tensor:
        """As for the branches."""
        return self.cnn.view(inputs, draws)


class CompactFusion(Fusion):
    """The same fusion of the two compact variants."""

    prediction_batch = 64
    heavy = False
    branch_types = (CompactSpectrogramCnn, CompactCnnTransformer)
