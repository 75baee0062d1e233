"""The paper's 1D CNN-transformer, and a compact variant."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu_, max_pool2d, pad

from dubio.models.convolution import quickened
from dubio.models.doppler.attention import Layer
from dubio.models.doppler.windowed import WindowedNetwork
from dubio.models.recipe import Recipe

_PAPER_WIDTH, _COMPACT_WIDTH = 128, 32
_NOAM_FACTOR, _NOAM_WARM_UP = 0.1, 2000
# The shortest signal of which the paper's convolutions leave anything.
_SHORTEST = 48


class _Encoder(nn.Module):
    """Post-norm transformer layers over a class token and the steps, and the paper's head on the token."""

    def __init__(self, classes: int, width: int, layers: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.token = nn.Parameter(torch.empty(width).normal_().div_(math.sqrt(width)))
        self.layers = nn.ModuleList(Layer(width, heads, 64, dropout, batch_first=True) for _ in range(layers))
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 10), nn.LayerNorm(10), nn.Linear(10, classes))

    def forward(self, steps: Tensor) -> Tensor:
        """Logits for (batch, time, width) steps."""
        width = len(self.token)
        tokens = torch.cat([self.token.expand(steps.shape[0], 1, width), steps], dim=1)
        rates = 1e4 ** -(torch.arange(0, width, 2, device=steps.device) / width)
        angles = torch.arange(tokens.shape[1], device=steps.device)[:, None] * rates
        positions = torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)
        tokens = tokens * math.sqrt(width) + positions
        for layer in self.layers:
            assert isinstance(layer, Layer)
            tokens = layer.attend(tokens, first_only=layer is self.layers[-1])
        return self.head(tokens[:, 0])  # type: ignore[no-any-return]


class CnnTransformer(WindowedNetwork):
    """Convolutions on the raw signal, then eight transformer layers: 766,271 parameters for I/Q and 3 classes."""

    augments = False
    prediction_batch = 16
    heavy = True

    def __init__(self, classes: int, channels: int, length: int, sample_rate: float | None) -> None:
        super().__init__(length)
        # As images one pixel high, the signals take the fastest kernels.
        self.first = nn.Conv2d(channels, _PAPER_WIDTH, (1, 3))
        self.second = nn.Conv2d(_PAPER_WIDTH, _PAPER_WIDTH, (1, 3), padding=(0, 1))
        self.shared = nn.Conv2d(_PAPER_WIDTH, _PAPER_WIDTH, (1, 3))
        self.encoder = _Encoder(classes, _PAPER_WIDTH, layers=8, heads=8, dropout=0.1)
        quickened(self)

    def score(self, windows: Tensor) -> Tensor:
        """The logits of each window."""
        steps = pad(windows, (0, max(_SHORTEST - self.length, 0))).unsqueeze(2)
        steps = leaky_relu_(self.second(leaky_relu_(self.first(steps.contiguous(memory_format=torch.channels_last)))))
        for _ in range(4):
            steps = leaky_relu_(max_pool2d(self.shared(steps), (1, 2)))
        return self.encoder(steps.squeeze(2).transpose(1, 2))  # type: ignore[no-any-return]

    def recipe(self, method: str, samples: int) -> Recipe:
        """The paper's: Noam's schedule, 0.1 · d^−½ · min(t^−½, t · 2000^−1½)."""
        peak = _NOAM_FACTOR / math.sqrt(_PAPER_WIDTH * _NOAM_WARM_UP)
        return Recipe(epochs=150, batch_size=32, learning_rate=peak, schedule="noam", warm_up=_NOAM_WARM_UP)


class CompactCnnTransformer(WindowedNetwork):
    """Strided convolutions down to a few dozen steps, then two narrow transformer layers."""

    def __init__(self, classes: int, channels: int, length: int, sample_rate: float | None) -> None:
        super().__init__(length)
        width, stride = _COMPACT_WIDTH, max(round(length / 175), 1)
        self.filters = nn.Conv1d(channels, 2 * width, 4 * stride + 1, stride, 2 * stride, bias=False)
        halvings = [(nn.BatchNorm1d(width), nn.Conv1d(width, width, 5, 2, 2), nn.LeakyReLU()) for _ in range(2)]
        self.body = nn.Sequential(*halvings[0], *halvings[1])
        self.encoder = _Encoder(classes, width, layers=2, heads=2, dropout=0.0)

    def score(self, windows: Tensor) -> Tensor:
        """The logits of each window."""
        usual = windows.abs().mean(dim=(1, 2), keepdim=True)
        # Filters come in pairs whose energy is kept, so that a tone's phase need not be learned away.
        one, other = self.filters(windows / (usual + 1e-6)).chunk(2, dim=1)
        steps = self.body((one.square() + other.square()).log1p()).transpose(1, 2)
        return self.encoder(steps / math.sqrt(_COMPACT_WIDTH))  # type: ignore[no-any-return]

    def recipe(self, method: str, samples: int) -> Recipe:
        """Noam's schedule, with the warm-up scaled to the steps."""
        return Recipe(epochs=16, batch_size=32, learning_rate=3e-3, min_steps=300, schedule="noam", warm_up=0.1)
