"""The 250 ms clips that models and reviewers see: always I/Q, with forward flow at positive frequencies."""

import io
from pathlib import Path

import numpy as np
import soundfile

from dubio.base.arrays import Array
from dubio.doppler.recording import SIMULATED_MARK, Recording
from dubio.doppler.survey import Survey
from dubio.inputs.spectrogram import spectrogram_db

CLIP_S = 0.25
RANGE_DB = 45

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
    channels, sample_rate = soundfile.read(path, dtype="float32")
    return channels[:, 0] + 1j * channels[:, 1], sample_rate


def at_rate(signal: Array, sample_rate: float, new_rate: float) -> Array:
    """A clip resampled, by keeping or padding the middle of its spectrum."""
    half = round(len(signal) * new_rate / sample_rate / 2)
    spectrum = np.pad(np.fft.fftshift(np.fft.fft(signal)), half)
    return np.fft.ifft(np.fft.ifftshift(spectrum[len(signal) // 2 :][: 2 * half]))


def shades(signal: Array, *, columns: int = 100, rows: int | None = None) -> Array:
    """A clip's spectrogram as bytes that span `RANGE_DB` from a little under the blood, with forward flow on top.

    It has at least about that many columns, and `rows` if that is more than its frequencies.
    """
    size = max(len(signal) // 18, 16)
    levels = spectrogram_db(signal, size, hop=max(len(signal) // columns, 1), bins=max(rows or 0, size))[::-1]
    return np.asarray(((levels - np.quantile(levels, 0.85) + 14) * 255 / RANGE_DB).clip(0, 255), np.uint8)
