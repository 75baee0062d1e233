"""The Doppler paper's spectrogram: a two-sided Blackman STFT in dB."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dubio.base.arrays import Array, FloatArray

FFT_SIZE = 128
HOP = 8
# The picture runs from the spectrogram's mean to this many standard deviations above it.
CEILING_SIGMAS = 9.0


def spectrogram_db(signal: Array, size: int = FFT_SIZE, hop: int = HOP, bins: int | None = None) -> FloatArray:
    """The (frequencies, times) power in dB of a real or complex signal, from −½ of the sample rate up.

    More `bins` than `size` give a smoother picture.

    Examples
    --------
    >>> tone = np.exp(2j * np.pi * 0.25 * np.arange(256))
    >>> spectrogram_db(tone).shape, int(spectrogram_db(tone)[:, 0].argmax())
    ((128, 17), 96)
    """
    spectra = np.fft.fft(sliding_window_view(signal, size)[::hop] * np.blackman(size), bins)
    return np.asarray(10 * np.log10(np.abs(np.fft.fftshift(spectra, axes=1).T) ** 2 + 1e-20))
