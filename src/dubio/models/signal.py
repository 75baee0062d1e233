"""A compact convolutional network for signals of any rate, length and channels."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn

from dubio.models.network import Network
from dubio.models.recipe import Recipe

_WIDTHS = (24, 32, 48, 64, 64)
_FINAL_STEPS = 24


class CompactSignalNetwork(Network):
    """Strided convolutions down to a few dozen steps, then their mean and maximum over time.

    The convolutions see each channel standardised; its level and size join at the end, so neither is lost.
    """

    def __init__(self, classes: int, channels: int, length: int, sample_rate: float | None) -> None:
        super().__init__()
        halvings = max(0, round(math.log2(length / _FINAL_STEPS)))
        stem_halvings = min(max(halvings - len(_WIDTHS), min(halvings, 1)), 4)
        stride = 2**stem_halvings
        widths = [min(64, max(16, 4 * stride, 8 * channels)), *_WIDTHS]
        widths += [widths[-1]] * (halvings - stem_halvings - len(_WIDTHS))
        blocks = [
            _Block(before, after, stride=2 if index < halvings - stem_halvings else 1, residual=index > 0)
            for index, (before, after) in enumerate(pairwise(widths))
        ]
        self.body = nn.Sequential(_convolution(channels, widths[0], 4 * stride + 1, stride), *blocks)
        pooled = 2 * widths[-1] + 2 * channels
        self.classifier = nn.Sequential(nn.BatchNorm1d(pooled), nn.Dropout(0.1), nn.Linear(pooled, classes))
        self.to(memory_format=torch.channels_last)

    def forward(self, signals: Tensor) -> Tensor:
        """Logits for (batch, channels, time) signals."""
        level = signals.mean(dim=-1, keepdim=True)
        size = (signals - level).abs().mean(dim=-1, keepdim=True) + 1e-6 * level.abs() + 1e-20
        # As images one pixel high with channels last, the convolutions take the CPU's fastest path.
        standard = ((signals - level) / size).unsqueeze(2).contiguous(memory_format=torch.channels_last)
        steps = self.body(standard).squeeze(2)
        pooled = [steps.mean(dim=-1), steps.amax(dim=-1), (level / size).asinh()[..., 0], size.log()[..., 0]]
        return self.classifier(torch.cat(pooled, dim=1)).unsqueeze(0)  # type: ignore[no-any-return]

    def recipe(self, method: str, samples: int) -> Recipe:
        """A short run of Muon."""
        return Recipe(
            epochs=22,
            batch_size=32,
            learning_rate=6e-3,
            min_steps=150,
            optimiser="muon",
            weight_decay=0.05,
            warm_up=0.05,
        )

    def augment(self, inputs: Tensor, draws: Tensor) -> Tensor:
        """Each signal shifted in time by up to a twentieth, round its ends."""
        return shifted(inputs, (draws[:, 0] - 0.5) / 10)


def shifted(signals: Tensor, shares: Tensor) -> Tensor:
    """(batch, channels, time) signals, each rolled by a share of its length."""
    length = signals.shape[-1]
    times = torch.arange(length, device=signals.device) + (shares * length).round().long()[:, None, None]
    return signals.gather(-1, (times % length).expand_as(signals))


class _Block(nn.Module):
    def __init__(self, before: int, after: int, stride: int, residual: bool) -> None:
        super().__init__()
        self.reduce = _convolution(before, after, 5, stride)
        self.refine = _convolution(after, after, 5, 1) if residual else None

    def forward(self, steps: Tensor) -> Tensor:
        reduced: Tensor = self.reduce(steps)
        return reduced if self.refine is None else reduced.add(self.refine(reduced))


def _convolution(before: int, after: int, kernel: int, stride: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(before, after, (1, kernel), (1, stride), (0, kernel // 2), bias=False),
        nn.BatchNorm2d(after),
        nn.ReLU(inplace=True),
    )
