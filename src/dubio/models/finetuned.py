"""An image encoder that is trained along with its classifier."""

import math
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from dubio.models.encoder import Encoder, EncoderSpec
from dubio.models.network import Network, ParameterGroup
from dubio.models.recipe import Recipe

RECIPE = Recipe(epochs=6, batch_size=32, learning_rate=2e-3, min_steps=60, weight_decay=0.05, warm_up=0.1)


class Finetuned(Network):
    """An encoder, given by the fields of its `EncoderSpec`, and a linear layer.

    `flips` says that a mirrored or quarter-turned image has the same class, as in tissue but not in a chest film.
    """

    heavy = True

    def __init__(self, classes: int, encoder: Mapping[str, Any], flips: bool = False) -> None:
        super().__init__()
        self.flips = flips
        self.encoder = Encoder(EncoderSpec(**encoder))
        self.classifier = nn.Linear(self.encoder.width, classes)
        # Random weights here would send noise back through the pretrained layers.
        nn.init.zeros_(self.classifier.weight)

    def forward(self, pixels: Tensor) -> Tensor:
        """Logits for (batch, height, width, 3) pixels."""
        return self.classifier(self.encoder(pixels)).unsqueeze(0)  # type: ignore[no-any-return]

    def recipe(self, method: str, samples: int) -> Recipe:
        """A few epochs of AdamW."""
        return RECIPE

    def parameter_groups(self) -> list[ParameterGroup]:
        """The pretrained layers learn slowly."""
        slowly = pretrained_rate(self.encoder)
        return [(list(self.encoder.parameters()), slowly), (list(self.classifier.parameters()), 1.0)]

    def augment(self, inputs: Tensor, draws: Tensor) -> Tensor:
        """Each image slightly zoomed, turned, moved and recoloured."""
        return augmented(inputs, draws, self.flips)


def pretrained_rate(encoder: Encoder) -> float:
    """The share of the learning rate that suits pretrained layers: small, and for a transformer smaller still."""
    return 0.15 if any(isinstance(module, nn.BatchNorm2d) for module in encoder.modules()) else 0.01


def augmented(pixels: Tensor, draws: Tensor, flips: bool) -> Tensor:
    """Variants of (batch, height, width, 3) pixels, from the first 11 of each one's uniform draws."""
    zoom, turn, right, down, mirror, quarter, brightness, contrast = (2 * draws[:, :8] - 1).unbind(dim=1)
    angle = turn * math.radians(10) + flips * (2 * quarter).floor() * math.pi / 2
    cos, sin = (1 + zoom / 8) * angle.cos(), (1 + zoom / 8) * angle.sin()
    side = torch.where((mirror < 0) & flips, -1, 1)
    transform = torch.stack([side * cos, -sin, right / 8, side * sin, cos, down / 8], dim=1).view(-1, 2, 3)
    images = pixels.permute(0, 3, 1, 2).float()
    grid = nn.functional.affine_grid(transform, list(images.shape), align_corners=False)
    moved = nn.functional.grid_sample(images, grid, padding_mode="reflection", align_corners=False).permute(0, 2, 3, 1)
    grey = moved.mean(dim=(1, 2, 3), keepdim=True)
    gains = (1 + brightness[:, None] / 10) * (1 + (draws[:, 8:11] - 0.5) / 15)
    return ((grey + (moved - grey) * (1 + contrast.view(-1, 1, 1, 1) / 10)) * gains[:, None, None]).clamp(0, 255)
