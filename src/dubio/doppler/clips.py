"""The 250 ms clips that models and reviewers see: always I/Q, with forward flow at positive frequencies."""

import io
from pathlib import Path

import numpy as np
import soundfile

from dubio.base.arrays import Array
from dubio.doppler.recording import SIMULATED_MARK, Recording
from dubio.doppler.survey import Survey
from dubio.inputs.sound import read_sound

CLIP_S = 0.25

_PEAK = 0.9


def cut_clip(recording: Recording, survey: Survey, time_s: float) -> Array:
    """The complex signal about a moment, with silence for what lies beyond the recording."""
    length = round(CLIP_S * recording.sample_rate)
    start = round(time_s * recording.sample_rate) - length // 2
    # Filters ring at the ends of what they are given, so they are given more.
    first, stop = max(start - length, 0), min(start + 2 * length, recording.frames)
    signal = np.pad(survey.signal(recording.read(first, stop)), length)
    return signal[start - first + length :][:length]


def write_clip(path: Path, signal: Array, sample_rate: int, *, simulated: bool = False) -> None:
    """Write a clip at a fixed peak: a recorder's gain says nothing, and the blood in it is the reference."""
    channels = np.stack([signal.real, signal.imag], axis=1)
    # Through memory, so that a full disk is an OSError and not a short file.
    with soundfile.SoundFile(buffer := io.BytesIO(), "w", sample_rate, 2, "PCM_16", format="WAV") as file:
        if simulated:
            file.comment = SIMULATED_MARK
        file.write(channels * (_PEAK / max(float(np.abs(channels).max()), 1e-20)))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(buffer.getvalue())


def read_clip(path: Path) -> tuple[Array, int]:
    """A clip's complex signal, and its sample rate."""
    channels, sample_rate = read_sound(path)
    return channels[:, 0] + 1j * channels[:, 1], sample_rate


def at_rate(signal: Array, sample_rate: float, new_rate: float) -> Array:
    """A clip resampled, by keeping or padding the middle of its spectrum."""
    half = round(len(signal) * new_rate / sample_rate / 2)
    spectrum = np.pad(np.fft.fftshift(np.fft.fft(signal)), half)
    return np.fft.ifft(np.fft.ifftshift(spectrum[len(signal) // 2 :][: 2 * half]))
