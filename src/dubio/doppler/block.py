"""A stretch of a recording, in the forms that the detector's stages share."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.ndimage import uniform_filter1d

from dubio.base.arrays import Array, FloatArray, IntArray
from dubio.doppler.frames import power_of
from dubio.doppler.recording import Recording
from dubio.doppler.survey import Survey

INTENSITY_WINDOW_S = 0.004


@dataclass(frozen=True, eq=False)
class Block:
    """About a minute of signal.

    Attributes
    ----------
    start
        Its first sample's place in the recording.
    signal
        I/Q, as `Survey.signal` gives it.
    envelope
        The broadband power about each sample, averaged over 4 ms.
    powers, totals
        The (frames, bins) spectrogram, and each frame's sum.
    clipped
        The samples at which a channel is at its limit, in order.
    """

    survey: Survey
    start: int
    signal: Array
    envelope: FloatArray
    powers: FloatArray
    totals: FloatArray
    clipped: IntArray

    @classmethod
    def read(cls, recording: Recording, survey: Survey, start: int, stop: int) -> Self:
        """The block between two samples."""
        samples = recording.read(start, stop)
        signal = survey.signal(samples)
        powers = survey.framing.powers(signal)
        totals = powers @ np.ones(powers.shape[1], np.float32)
        envelope = intensity_envelope(signal, recording.sample_rate)
        return cls(survey, start, signal, envelope, powers, totals, _clipped(samples))


def intensity_envelope(signal: Array, sample_rate: int) -> FloatArray:
    """The broadband power about each sample, averaged over 4 ms."""
    return np.asarray(uniform_filter1d(power_of(signal), round(INTENSITY_WINDOW_S * sample_rate)))


def _clipped(samples: FloatArray) -> IntArray:
    # An amplifier may saturate below the file's full scale, so the limit is any extreme that keeps recurring.
    values = samples.reshape(-1)
    at_limit = np.flatnonzero((values == values.max()) | (values == values.min()))
    return at_limit // samples.shape[1] if len(at_limit) > 6 else at_limit[:0]
