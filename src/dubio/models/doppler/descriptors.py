"""A linear classifier on what a reader of Doppler looks at: how loud, how long, how fast, how steady, which way."""

import numpy as np
import torch
from torch import Tensor, nn

from dubio.inputs import Features, Samples
from dubio.models.doppler.spectra import by_direction
from dubio.models.doppler.windowed import WindowedNetwork, windows_of
from dubio.models.recipe import Recipe

_COUNT = 11
# For a 250 ms clip, frames of 11 ms every 2 ms, whatever the sample rate.
_FRAME_SHARE, _HOP_SHARE = 1 / 22, 1 / 110
_CLIP_S = (0.2, 0.3)
_CLIPS_LOOKED_AT = 200


class DescriptorNetwork(WindowedNetwork):
    """Eleven fixed measures of a window's transient, and a linear layer.

    With so few weights it cannot learn wrong labels by heart, and needs only some dozens of right ones.
    """

    augments = False
    prediction_batch = 128

    def __init__(self, classes: int, channels: int, length: int, sample_rate: float | None) -> None:
        super().__init__(length)
        self.classifier = nn.Sequential(nn.BatchNorm1d(_COUNT, eps=1e-2, affine=False), nn.Linear(_COUNT, classes))
        nn.init.zeros_(self.classifier[1].get_parameter("weight"))

    def forward(self, signals: Tensor) -> Tensor:
        """Logits for signals, or for their (batch, 11) measures."""
        return super().forward(signals) if signals.ndim == 3 else self.classifier(signals).unsqueeze(0)

    def score(self, windows: Tensor) -> Tensor:
        """The logits of each window's measures."""
        return self.classifier(describe(windows))  # type: ignore[no-any-return]

    def recipe(self, method: str, samples: int) -> Recipe:
        """Enough steps of Adam to reach the optimum, where an artifact is far from any embolus."""
        return Recipe(epochs=30, batch_size=64, learning_rate=0.15, min_steps=450, warm_up=0.05)


def describe(windows: Tensor) -> Tensor:
    """The (windows, 11) measures of whatever stands out from each window's usual power."""
    length = windows.shape[-1]
    halves = by_direction(windows, 2 * max(round(_FRAME_SHARE * length / 2), 2), max(int(_HOP_SHARE * length), 1))
    # A soft gate: a bin counts as far as it alone holds the usual power of a whole frame.
    forward, reverse = ((power * (power / (power + 1)).square()).sum(dim=1) + 1e-9 for power in halves)
    both = forward + reverse
    envelope = both.sum(dim=1)
    peak, energy = envelope.amax(dim=1), envelope.sum(dim=1)

    bins = torch.arange(both.shape[1], device=both.device)[:, None] + 0.5
    pitch = (both * bins).sum(dim=1) / envelope
    width = (both * (bins - pitch[:, None]).square()).sum(dim=1) / envelope
    emphasis = (2 * envelope.log()).softmax(dim=1)
    times = torch.arange(envelope.shape[1], device=both.device)
    mean_pitch, mean_time = ((emphasis * each).sum(dim=1, keepdim=True) for each in (pitch, times))
    bend, delay = pitch / mean_pitch - 1, times - mean_time
    sweep, extent = ((emphasis * each.square()).sum(dim=1).sqrt() for each in (bend, delay))
    mirrored = torch.minimum(forward.sum(dim=2), reverse.sum(dim=2)).sum(dim=1) / energy
    beating = envelope.sqrt().diff(n=2, dim=1).square().sum(dim=1) / energy
    sizes = {
        "intensity": peak,
        "duration": energy / peak,
        "time over the blood": (envelope > 2).sum(dim=1) + 1.0,
        "frequency": mean_pitch[:, 0],
        "bandwidth": (emphasis * width).sum(dim=1) + 0.1,
        "frequency modulation": sweep + 0.01,
        "amplitude modulation": beating + 1e-3,
        "mirror image": mirrored + 0.03,
    }
    shares = {
        "both ways": 2 * mirrored,
        "forward": forward.sum(dim=(1, 2)) / energy,
        "rising": (emphasis * bend * delay).sum(dim=1) / ((sweep + 0.01) * (extent + 0.1)),
    }
    return torch.stack([*(size.log() for size in sizes.values()), *shares.values()], dim=1)


def described(signals: Samples) -> Features:
    """The measures of signals that are no longer than a window, so that training need not take them again."""
    batches = signals.uniform.batches(np.arange(len(signals)), DescriptorNetwork.prediction_batch)
    clips = (torch.from_numpy(signals.uniform.load(batch)) for batch in batches)
    values = [describe(windows_of(each, signals.preprocessing.length)[:, 0]) for each in clips]
    return Features(torch.cat(values).numpy(), source=signals)


def are_doppler_clips(samples: Samples) -> bool:
    """Whether signals are I/Q clips of about 250 ms, as `dubio doppler detect` cuts them. No label is looked at."""
    form = samples.preprocessing
    if form.channels != 2 or not form.sample_rate or not _CLIP_S[0] <= form.length / form.sample_rate <= _CLIP_S[1]:
        return False
    rows = np.unique(np.linspace(0, len(samples) - 1, _CLIPS_LOOKED_AT, dtype=int))
    clips = torch.from_numpy(samples.load(rows, np.full(len(rows), 0.5)))
    forward, reverse = by_direction(clips - clips.mean(dim=-1, keepdim=True), 32, 32)
    # Only two channels a quarter of a cycle apart put most of their power on one side of 0 Hz.
    ahead, behind = forward.sum(dim=(1, 3)), reverse.sum(dim=(1, 3))
    return bool(((ahead - behind).sum(dim=1).abs() / (ahead + behind).sum(dim=1)).nanmean() > 0.3)
