"""Spectrograms inside a network, so that they are made on its device and travel with it."""

import math

import torch
from torch import Tensor
from torch.nn.functional import pad

_USUAL_QUANTILE = 0.3


def two_sided_power(windows: Tensor, size: int, hop: int) -> Tensor:
    """The (windows, pairs of channels, size, times) Blackman spectrogram, from −½ of the sample rate up.

    Channels pair up as I + jQ, and one that is left over has no Q.
    """
    paired = pad(windows.float(), (0, max(size - windows.shape[-1], 0), 0, windows.shape[1] % 2))
    frames = paired.unfold(-1, size, hop) * _blackman(size, windows.device)
    spectra: Tensor = torch.fft.fft(torch.complex(frames[:, 0::2], frames[:, 1::2]))
    power = spectra.real.square() + spectra.imag.square()
    return torch.cat([power[..., -(size // 2) :], power[..., : -(size // 2)]], dim=-1).transpose(-1, -2)


def by_direction(windows: Tensor, size: int, hop: int) -> tuple[Tensor, Tensor]:
    """The forward and reverse halves of the spectrogram, each from 0 Hz up, in units of a frame's usual power.

    In a Doppler clip the usual power is the blood's.
    """
    power = two_sided_power(windows, size, hop)
    totals = power.sum(dim=(1, 2))
    # The quantile is spelled out, since ONNX has none.
    rising, (at, beyond) = totals.sort(dim=1).values, divmod(_USUAL_QUANTILE * (totals.shape[1] - 1), 1)
    usual = rising[:, int(at)].lerp(rising[:, int(at) + (beyond > 0)], beyond) + 1e-6 * rising[:, -1] + 1e-12
    reverse, forward = (power / usual[:, None, None, None]).chunk(2, dim=2)
    return forward, torch.cat([forward[:, :, :1], reverse[:, :, 1:].flip(2)], dim=2)


def _blackman(size: int, device: torch.device) -> Tensor:
    """The symmetric window. torch's own cannot be written as ONNX."""
    phases = torch.arange(size, device=device) * (2 * math.pi / (size - 1))
    return 0.42 - 0.5 * phases.cos() + 0.08 * (2 * phases).cos()
