"""The paper's 2D time-frequency CNN, and a compact variant."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool2d, interpolate

from dubio.inputs.spectrogram import CEILING_SIGMAS, FFT_SIZE, HOP
from dubio.models.convolution import quickened
from dubio.models.doppler.spectra import by_direction, two_sided_power
from dubio.models.doppler.windowed import WindowedNetwork
from dubio.models.recipe import Recipe

_PAPER_IMAGE = (224, 96)
_PAPER_FILTERS = (3, 64, 128, 256, 512)
_COMPACT_FILTERS = (12, 24, 32, 48)
_COMPACT_BANDS = 32


class SpectrogramCnn(WindowedNetwork):
    """Four blocks and a linear layer on a colour picture of the spectrogram: 1,681,923 parameters for 3 classes."""

    augments = False
    prediction_batch = 16
    heavy = True

    def __init__(self, classes: int, channels: int, length: int, sample_rate: float | None) -> None:
        super().__init__(length)
        self.body = nn.Sequential(*(_block(before, after) for before, after in pairwise(_PAPER_FILTERS)))
        self.classifier = nn.Linear(_PAPER_FILTERS[-1] * _PAPER_IMAGE[0] * _PAPER_IMAGE[1] // 4**4, classes)
        quickened(self)

    def picture(self, windows: Tensor) -> Tensor:
        """The (windows, 3, 224, 96) spectrogram in dB, clipped as in the paper, in the "jet" colours."""
        hop = max(HOP, self.length // (2 * _PAPER_IMAGE[1]))
        levels = (two_sided_power(windows, max(FFT_SIZE, 2 * hop), hop) + 1e-20).log10().flatten(1, 2).unsqueeze(1)
        spread, mean = torch.std_mean(levels, dim=(2, 3), keepdim=True)
        levels = ((levels - mean) / spread.clamp(min=1e-6)).clamp(0.0, CEILING_SIGMAS)
        levels = levels / levels.amax(dim=(2, 3), keepdim=True).clamp(min=1e-6)
        shades = interpolate(levels, _PAPER_IMAGE, mode="bilinear", antialias=True)
        peaks = torch.arange(3, 0, -1, device=shades.device)[:, None, None]
        return (1.5 - (4 * shades - peaks).abs()).clamp(0, 1).contiguous(memory_format=torch.channels_last)

    def score(self, windows: Tensor) -> Tensor:
        """The logits of each window's picture."""
        return self.classifier(self.body(self.picture(windows)).flatten(1))  # type: ignore[no-any-return]

    def recipe(self, method: str, samples: int) -> Recipe:
        """The paper's: Adam at a constant rate, which is ten times lower for JSD."""
        return Recipe(epochs=50, batch_size=32, learning_rate=1e-4 if method == "jsd" else 1e-3, schedule="constant")


class CompactSpectrogramCnn(WindowedNetwork):
    """The same four blocks with few filters, on a small spectrogram, and pooled where the paper flattens.

    Each frequency's forward and reverse power are two channels of one pixel, so the first filter already sees
    whether a sound goes both ways. A third channel says how high the pixel is, which pooling would forget.
    """

    def __init__(self, classes: int, channels: int, length: int, sample_rate: float | None) -> None:
        super().__init__(length)
        self.hop = max(min(length // 44, 32), length // 192, 1)
        filters = (channels + channels % 2 + 1, *_COMPACT_FILTERS)
        self.body = nn.Sequential(*(_block(*pair, pool=pair[1] != filters[-1]) for pair in pairwise(filters)))
        pooled = 2 * filters[-1]
        self.classifier = nn.Sequential(nn.BatchNorm1d(pooled), nn.Dropout(0.1), nn.Linear(pooled, classes))
        quickened(self)

    def score(self, windows: Tensor) -> Tensor:
        """The logits of each window's spectrogram."""
        power = torch.cat(by_direction(windows, 2 * max(self.hop, _COMPACT_BANDS), self.hop), dim=1)
        if power.shape[2] > _COMPACT_BANDS:
            power = adaptive_avg_pool2d(power, (_COMPACT_BANDS, power.shape[3]))
        height = torch.linspace(0, 1, _COMPACT_BANDS, device=power.device)[:, None].expand_as(power[:, :1])
        image = torch.cat([(8 * power).log1p() / 2, height], dim=1)
        maps = self.body(image.contiguous(memory_format=torch.channels_last)).flatten(2)
        return self.classifier(torch.cat([maps.mean(dim=-1), maps.amax(dim=-1)], dim=1))  # type: ignore[no-any-return]

    def recipe(self, method: str, samples: int) -> Recipe:
        """A short run of Adam."""
        return Recipe(epochs=10, batch_size=32, learning_rate=3e-3, min_steps=200, weight_decay=0.05, warm_up=0.05)


def _block(before: int, after: int, *, pool: bool = True) -> nn.Module:
    # Pooling before the activation gives the same values as after it, on a quarter of the pixels.
    pooling = nn.MaxPool2d(2, ceil_mode=True) if pool else nn.Identity()
    return nn.Sequential(nn.Conv2d(before, after, 3, padding=1), nn.BatchNorm2d(after), pooling, nn.LeakyReLU())
