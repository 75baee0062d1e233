"""What a recording's channels hold, and how each layout becomes one complex I/Q signal."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from dubio.base.arrays import Array, FloatArray

_PIECE, _OVERLAP = 16384, 1024


@dataclass(frozen=True)
class Layout:
    """One way to store a Doppler signal.

    Attributes
    ----------
    convert
        From (samples, channels) values to I + jQ, in which forward flow has a positive frequency.
    store
        The reverse.
    directional
        Whether forward flow can be told from reverse.
    separated
        Whether each direction has a channel of its own.
    """

    name: str
    description: str
    convert: Callable[[FloatArray], Array]
    store: Callable[[Array], FloatArray]
    directional: bool = True
    separated: bool = False


def _quadrature(signal: FloatArray) -> FloatArray:
    """The Hilbert transform. A long signal goes in overlapping pieces, which is much faster than all at once."""
    piece = min(_PIECE, fft.next_fast_len(len(signal) + 2 * _OVERLAP, real=True))
    step = piece - 2 * _OVERLAP
    padded = np.pad(signal, (_OVERLAP, _OVERLAP + -len(signal) % step))
    spectra = fft.rfft(sliding_window_view(padded, piece)[::step])
    spectra *= -1j
    return np.asarray(fft.irfft(spectra, piece, overwrite_x=True)[:, _OVERLAP:-_OVERLAP].reshape(-1)[: len(signal)])


def _complex(real: FloatArray, imaginary: FloatArray) -> Array:
    signal = np.empty(len(real), np.complex64)
    signal.real, signal.imag = real, imaginary
    return signal


def _separated(forward: FloatArray, reverse: FloatArray) -> Array:
    # The analytic signal of the one, plus the conjugate of the other's.
    return _complex(forward + reverse, _quadrature(forward - reverse))


def _mono(samples: FloatArray) -> Array:
    # Not the channels' mean: one may be dead, or the other upside down.
    louder = samples[:, np.argmax([channel.var() for channel in samples.T])]
    return _complex(louder, _quadrature(louder))


def _channels(signal: Array) -> FloatArray:
    return np.stack([signal.real, signal.imag], axis=1)


def _directions(signal: Array) -> FloatArray:
    difference = -_quadrature(signal.imag)
    return np.asarray(np.stack([signal.real + difference, signal.real - difference], axis=1) / 2)


_ALL = (
    Layout("iq", "I/Q, as left + j·right", lambda x: _complex(x[:, 0], x[:, 1]), _channels),
    Layout(
        "qi",
        "I/Q of the opposite sign, as left − j·right",
        lambda x: _complex(x[:, 0], -x[:, 1]),
        lambda signal: _channels(signal.conj()),
    ),
    Layout(
        "forward-reverse",
        "forward/reverse audio, forward on the left",
        lambda x: _separated(*x.T),
        _directions,
        separated=True,
    ),
    Layout(
        "reverse-forward",
        "forward/reverse audio, forward on the right",
        lambda x: _separated(*x.T[::-1]),
        lambda signal: _directions(signal)[:, ::-1],
        separated=True,
    ),
    Layout("mono", "mono, so direction is unavailable", _mono, lambda z: z.real[:, None], directional=False),
)
LAYOUTS = {layout.name: layout for layout in _ALL}


def recognise(left: Array, right: Array) -> Layout:
    """The layout under which the blood flows forward, from the channels' (frames, positive frequencies) spectra.

    Blood flows mostly one way. In I/Q that puts the channels a quarter of a cycle apart, in forward/reverse audio
    it makes one louder, and in mono they are in step: these are the pair's three Stokes parameters.
    """
    left_power, right_power = (np.abs(left) ** 2).sum(axis=0), (np.abs(right) ** 2).sum(axis=0)
    cross = (left * right.conj()).sum(axis=0)
    louder, in_step, quarter_apart = left_power - right_power, 2 * cross.real, 2 * cross.imag
    independent = left_power.sum() * right_power.sum() - cross.real.sum() ** 2
    if independent <= 1e-6 * (left_power + right_power).sum() ** 2:
        return LAYOUTS["mono"]
    # Summed without sign, so that a second vessel that flows the other way adds to the evidence.
    evidence = [np.abs(quarter_apart).sum(), np.abs(louder).sum(), np.abs(in_step).sum() / 2]
    names = [
        "iq" if quarter_apart.sum() >= 0 else "qi",
        "forward-reverse" if louder.sum() >= 0 else "reverse-forward",
        "mono",
    ]
    return LAYOUTS[names[np.argmax(evidence)]]
