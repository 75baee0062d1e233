"""Signals of any channels and lengths, held in memory at one sample rate."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from pathlib import Path

import numpy as np

from dubio.base.arrays import Array, FloatArray, IntArray
from dubio.base.errors import InputError
from dubio.inputs.features import load_array
from dubio.inputs.files import FileSamples, read_each
from dubio.inputs.samples import Preview
from dubio.inputs.sound import MAX_VALUES, check_size, read_sound
from dubio.tables import Table

_BATCH_VALUES = 2**22
_MOST_UPSAMPLING = 1000


@dataclass(frozen=True)
class SignalPreprocessing:
    """The form in which a network sees signals.

    Attributes
    ----------
    channels
        A complex signal counts as two.
    length
        The samples in a training window, which four signals in five fit into. A shorter signal is repeated to
        fill it, and a longer one is cut at random. Prediction sees each signal at its own length.
    sample_rate
        In Hz, or None for .npy files whose rate was not given.
    """

    channels: int
    length: int
    sample_rate: float | None
    kind: str = field(default="signals", kw_only=True)


class Signals(FileSamples):
    """Signal files, loaded as (n, channels, time) float32."""

    preprocessing: SignalPreprocessing

    def __init__(self, paths: Sequence[Path], signals: Sequence[Array], preprocessing: SignalPreprocessing) -> None:
        super().__init__(paths)
        self.preprocessing = preprocessing
        self._signals = signals
        self._lengths = np.array([signal.shape[1] for signal in signals])
        self.varies = bool(self._lengths.max() > preprocessing.length)

    @cached_property
    def uniform(self) -> "Signals":
        """The middle window of each signal."""
        middles = (self._window(index, 0.5) for index in range(len(self)))
        return Signals(self.paths, list(middles), self.preprocessing)

    def load(self, indices: IntArray, draws: FloatArray | None = None) -> Array:
        """One window of each signal where there are draws, and else the whole of it."""
        if draws is None:
            return np.stack([self._signals[index] for index in indices], dtype=np.float32)
        return np.stack([self._window(index, draws[row]) for row, index in enumerate(indices)], dtype=np.float32)

    def _window(self, index: int, draw: float) -> Array:
        """A part of a long signal, or a short one repeated."""
        signal, length = self._signals[index], self.preprocessing.length
        if signal.shape[1] < length:
            return signal.take(np.arange(length), axis=1, mode="wrap")
        spare = signal.shape[1] - length
        start = min(int(draw * (spare + 1)), spare)
        return signal[:, start : start + length]

    def batches(self, indices: IntArray, size: int) -> Iterator[IntArray]:
        """Signals of one length, so that no prediction depends on its batch."""
        for length in np.unique(self._lengths[indices]):
            fitting = _BATCH_VALUES // (length * self.preprocessing.channels)
            yield from super().batches(indices[self._lengths[indices] == length], max(1, min(size, fitting)))

    def preview(self, index: int) -> Preview:
        """The whole trace."""
        return Preview("trace", self._signals[index], self.preprocessing.sample_rate)


def read_signals(
    paths: Sequence[Path], table: Table, npy_rate: float | None = None, like: SignalPreprocessing | None = None
) -> Signals:
    """Read every file at one sample rate: that of `like`, or else the commonest."""
    decoded = read_each(_decode, paths, table, "signals")
    rates = [rate or npy_rate for _, rate in decoded]
    rate = like.sample_rate if like else Counter(rates).most_common(1)[0][0]
    channels = like.channels if like else Counter(len(signal) for signal, _ in decoded).most_common(1)[0][0]
    others = "the model's signals" if like else "most of the signals"
    signals = []
    for row, ((signal, _), own_rate) in enumerate(zip(decoded, rates, strict=True)):
        if len(signal) != channels:
            raise table.error(row, f"{paths[row]} has {len(signal)} channels, but {others} have {channels}.")
        if own_rate is None and rate is not None:
            raise table.error(row, f"{paths[row]} does not record its sample rate. Give it with --sample-rate.")
        if own_rate is not None and rate is None:
            raise table.error(
                row,
                f"{paths[row]} is at {own_rate:g} Hz, but the rate of {others} is unknown. Train with --sample-rate.",
            )
        if rate and own_rate and rate / own_rate > min(_MOST_UPSAMPLING, MAX_VALUES / signal.size):
            raise table.error(row, f"{paths[row]} would be too large at {rate:g} Hz, the rate of {others}.")
        signals.append(_resampled(signal, rate / own_rate) if rate and own_rate and rate != own_rate else signal)
    length = int(np.percentile([signal.shape[1] for signal in signals], 80, method="higher"))
    return Signals(paths, signals, like or SignalPreprocessing(channels, length, rate))


def _decode(path: Path) -> tuple[Array, float | None]:
    """(channels, time) values, and the sample rate if the file records it."""
    if path.suffix.lower() == ".npy":
        signal, rate = _channels_first(path, load_array(path)), None
    else:
        sound, sample_rate = read_sound(path)
        signal, rate = sound.T, float(sample_rate)
    if not signal.size:
        raise InputError(f"{path} holds no samples.")
    if not np.isfinite(signal).all():
        raise InputError(f"{path} holds NaN or infinite values.")
    return np.ascontiguousarray(signal), rate


def _channels_first(path: Path, array: Array) -> Array:
    check_size(path, array.size)
    if array.ndim not in (1, 2):
        raise InputError(f"{path} has shape {array.shape}. A signal has a time axis, and perhaps one for channels.")
    array = np.atleast_2d(array)
    array = array.T if array.shape[0] > array.shape[1] else array
    return np.concatenate([array.real, array.imag] if array.dtype.kind == "c" else [array]).astype(np.float32)


def _resampled(signal: Array, factor: float) -> Array:
    from scipy.signal import resample_poly  # A second to import, and seldom needed.

    ratio = Fraction(factor).limit_denominator(10_000)
    return np.asarray(resample_poly(signal, ratio.numerator, ratio.denominator, axis=1, padtype="mean"), np.float32)
