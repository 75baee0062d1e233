"""The short spectra that the detector works on. Their length is set in time, so any sample rate behaves alike."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from dubio.base.arrays import Array, FloatArray

FRAME_S = 0.016
# Below this shift lie the vessel's wall, mains hum and the probe's own movement.
WALL_HZ = 100.0


@dataclass(frozen=True)
class Framing:
    """Frames of about 16 ms under a sine window, overlapping by half. Frame i is centred on sample (i + 1) · hop."""

    sample_rate: int

    @cached_property
    def hop(self) -> int:
        """Samples from one frame to the next."""
        return int(fft.next_fast_len(round(self.sample_rate * FRAME_S / 2)))

    @property
    def size(self) -> int:
        """Samples in a frame, and so bins in its spectrum."""
        return 2 * self.hop

    @property
    def hop_s(self) -> float:
        """Time from one frame to the next."""
        return self.hop / self.sample_rate

    @property
    def bin_hz(self) -> float:
        """The width of a bin."""
        return self.sample_rate / self.size

    @cached_property
    def frequencies_hz(self) -> FloatArray:
        """Each bin's frequency: 0, the positive ones, then the negative ones."""
        return np.asarray(fft.fftfreq(self.size, 1 / self.sample_rate))

    def count(self, seconds: float) -> int:
        """The odd number of frames nearest to a span of time."""
        return 2 * int(seconds / self.hop_s / 2) + 1

    def spectra(self, signal: Array) -> Array:
        """The (..., frames, bins) spectra of (..., samples), scaled so that their powers sum to the signal's."""
        window = np.sin(np.pi * (np.arange(self.size) + 0.5) / self.size) * np.sqrt(2) / self.size
        frames = sliding_window_view(signal, self.size, axis=-1)[..., :: self.hop, :]
        return np.asarray(fft.fft(frames * window.astype(signal.dtype), overwrite_x=True))

    def powers(self, signal: Array) -> FloatArray:
        """The power in each of `spectra`."""
        return power_of(self.spectra(signal))


def power_of(signal: Array) -> FloatArray:
    """The squared magnitude."""
    magnitude = np.abs(signal)
    return np.asarray(np.square(magnitude, out=magnitude))


def mirrored(spectra: Array) -> Array:
    """Spectra with each frequency and its opposite exchanged."""
    return np.roll(spectra[..., ::-1], 1, axis=-1)
