"""Spectrograms inside a network, so that they are made on its device and travel with it."""

import torch
from torch import Tensor
from torch.nn.functional import pad


def two_sided_power(windows: Tensor, size: int, hop: int) -> Tensor:
    """The (windows, pairs of channels, size, times) Blackman spectrogram, from −½ of the sample rate up.

    Channels pair up as I + jQ, and one that is left over has no Q.
    """
    paired = pad(windows.float(), (0, max(size - windows.shape[-1], 0), 0, windows.shape[1] % 2))
    frames = torch.complex(paired[:, 0::2], paired[:, 1::2]).unfold(-1, size, hop)
    spectra: Tensor = torch.fft.fft(frames * torch.blackman_window(size, periodic=False, device=windows.device))
    return (spectra.real.square() + spectra.imag.square()).roll(size // 2, dims=-1).transpose(-1, -2)


def by_direction(windows: Tensor, size: int, hop: int) -> tuple[Tensor, Tensor]:
    """The forward and reverse halves of the spectrogram, each from 0 Hz up, in units of a frame's usual power.

    In a Doppler clip the usual power is the blood's.
    """
    power = two_sided_power(windows, size, hop)
    totals = power.sum(dim=(1, 2))
    usual = totals.quantile(0.3, dim=1) + 1e-6 * totals.amax(dim=1) + 1e-12
    reverse, forward = (power / usual[:, None, None, None]).chunk(2, dim=2)
    return forward, torch.cat([forward[:, :, :1], reverse[:, :, 1:].flip(2)], dim=2)
