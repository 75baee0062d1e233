"""Pulsatile flow, and the speckle that its red cells return."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import fft
from scipy.special import ndtr

from dubio.base.arrays import Array, FloatArray
from dubio.doppler.frames import Framing
from dubio.doppler.simulation.subjects import Subject, complex_noise

_PULSE_STEPS = 64
_STREAMLINES = 40


@dataclass(frozen=True, eq=False)
class Flow:
    """A subject's blood flow, given the times of their heartbeats, as heard at a sample rate."""

    subject: Subject
    beats_s: FloatArray
    framing: Framing

    @classmethod
    def draw(cls, subject: Subject, duration_s: float, sample_rate: int, random: np.random.Generator) -> Self:
        """Heartbeats from before time 0 until after `duration_s`."""
        period_s = 60 / subject.beats_per_minute
        lengths = period_s * (1 + subject.irregularity * random.uniform(-1.5, 1.5, int(2 * duration_s / period_s) + 16))
        return cls(subject, lengths.cumsum() - period_s * random.uniform(4, 5), Framing(sample_rate))

    def pulse(self, times_s: FloatArray | float) -> FloatArray:
        """From 0 at the end of diastole to about 1 at the systolic peak."""
        beat = np.searchsorted(self.beats_s, times_s) - 1
        # A beat's run-off outlasts it, so the one before counts too.
        since = np.stack([times_s - self.beats_s[beat], times_s - self.beats_s[beat - 1]])
        ejection = 0.85 * (since / 0.11) ** 3 * np.exp(3 - 3 * since / 0.11)
        reflection = 0.2 * np.exp(-(((since - 0.38) / 0.08) ** 2))
        run_off = 0.35 * np.exp(-since / 0.35) * -np.expm1(-since / 0.08)
        return np.asarray((ejection + reflection + run_off).sum(axis=0).clip(0, 1))

    def peak_cm_s(self, pulse: FloatArray) -> FloatArray:
        """The velocity on the vessel's axis."""
        return self.subject.diastolic_cm_s + (self.subject.systolic_cm_s - self.subject.diastolic_cm_s) * pulse

    def speckle(self, start_s: float, samples: int, random: np.random.Generator) -> Array:
        """The blood's echo, with a mean power of 1: Gaussian noise whose spectrum follows the pulse."""
        framing, hop = self.framing, self.framing.hop
        pulse = self.pulse(start_s + np.arange(samples // hop + 2) * framing.hop_s)
        amplitudes = self._amplitudes[np.round(pulse * (_PULSE_STEPS - 1)).astype(int)]
        frames = fft.ifft(amplitudes * complex_noise(random, *amplitudes.shape), norm="forward")
        # The squares of overlapping sine windows sum to 1, so the power has no ripple.
        frames *= np.sin(np.pi * (np.arange(framing.size) + 0.5) / framing.size).astype(np.float32)
        return np.asarray((frames[:-1, hop:] + frames[1:, :hop]).reshape(-1)[:samples])

    @cached_property
    def _amplitudes(self) -> FloatArray:
        """The (steps of the pulse, bins) root-mean-square spectrum."""
        subject, framing, pulse = self.subject, self.framing, np.linspace(0, 1, _PULSE_STEPS)
        # Rings of equal area hold equally many cells.
        radii = np.sqrt((np.arange(_STREAMLINES) + 0.5) / _STREAMLINES)
        shifts = np.outer(self.peak_cm_s(pulse), 1 - radii**subject.bluntness)[..., None] * subject.probe.hz_per_cm_s
        # Each cell is heard only while it crosses the beam, which broadens its tone. Past half the rate it aliases.
        offsets = (framing.frequencies_hz - shifts + framing.sample_rate / 2) % framing.sample_rate
        offsets, widths = offsets - framing.sample_rate / 2, 30 + 0.06 * shifts
        passed = ndtr((shifts - subject.centre.wall_filter_hz) / 25)
        powers = (passed * np.exp(-0.5 * (offsets / widths) ** 2) / widths).sum(axis=1)
        usual = self.pulse(np.linspace(self.beats_s[2], self.beats_s[-1], 997)).mean()
        powers *= (1 + subject.power_swing * (pulse - usual))[:, None] / powers.sum(axis=1, keepdims=True)
        return np.asarray(np.sqrt(powers), np.float32)
