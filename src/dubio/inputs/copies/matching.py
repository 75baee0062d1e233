"""How well the fine detail of two images agrees, once one is laid over the other."""

from dataclasses import dataclass

import numpy as np
from scipy.fft import rfft2

from dubio.base.arrays import BoolArray, FloatArray, IntArray
from dubio.base.progress import track
from dubio.inputs.copies.thumbnails import SIDE, Thumbnails, blurred, detail, positions, stacked

_BATCH = 32
_COARSE_STEPS, _FINE_STEPS = 4, 3
_DAMPING = 0.8  # Slopes from finite differences are too shallow, so full steps overshoot.
_FAINT = (
    0.1  # The energy of detail of about one grey level, such as the contours of a smooth shade. Texture has 1 or 2.
)
_WINDOW_BOUNDS = np.array([[-0.2, 0.7], [0.2, 1.4]], np.float32)


@dataclass(frozen=True, eq=False)
class Matches:
    """For each pair, the correlation of its aligned detail, and the number of independent values behind that."""

    correlation: FloatArray
    degrees_of_freedom: FloatArray


def match_pairs(thumbnails: Thumbnails, pairs: IntArray, windows: FloatArray, at_least: float = -1) -> Matches:
    """Align and compare (n, 2) pairs of images, from the window of the first that the second roughly fills.

    A pair whose coarse detail correlates by less than `at_least` is given up, and has zeros.
    """
    correlation, freedom = np.zeros((2, len(pairs)))
    for start in track(range(0, len(pairs), _BATCH), "Comparing likely copies"):
        batch = np.arange(start, min(start + _BATCH, len(pairs)))
        images = [stacked(thumbnails, rows) for rows in pairs[batch].T]
        first, second = (detail(each, SIDE // 2, (0.7, 3), noise=4) for each in images)
        aligned = _align(first, second, windows[batch], _COARSE_STEPS)
        if (kept := _correlation(*_overlaid(first, second, aligned)) >= at_least).any():
            first, second = (detail(each[kept], SIDE, (0.5, 1.5)) for each in images)
            overlaid = _overlaid(first, second, _align(first, second, aligned[kept], _FINE_STEPS))
            correlation[batch[kept]], freedom[batch[kept]] = _correlation(*overlaid), _degrees_of_freedom(*overlaid)
    return Matches(correlation, freedom)


def _align(first: FloatArray, second: FloatArray, windows: FloatArray, steps: int) -> FloatArray:
    """Better windows, by Lucas-Kanade steps in shift and scale, with the slopes taken once from the second image."""
    side = second.shape[1]
    down, across = np.gradient(second, 1 / side, axis=(1, 2))
    terms = [down, down * positions(side)[:, None], across, across * positions(side), second]
    design = np.stack(terms, axis=1).reshape(len(second), len(terms), -1)
    inverse = np.linalg.inv((design @ design.mT).astype(float) + 1e-3 * np.eye(len(terms)))
    for _ in range(steps):
        cut, inside = _cut(first, windows)
        fit = inverse @ (design @ np.where(inside, cut, second).reshape(len(second), -1, 1))
        # The last term is the share of the second image that is in the first, by which the others are too small.
        step = (_DAMPING * fit[:, :4] / fit[:, 4:].clip(min=0.3)).clip(-2 / side, 2 / side).reshape(-1, 2, 2)
        windows = (windows - step * windows[..., 1:]).clip(*_WINDOW_BOUNDS).astype(np.float32)
    return windows


def _cut(images: FloatArray, windows: FloatArray) -> tuple[FloatArray, BoolArray]:
    """Each image's window at the image's own size, by linear interpolation, and which of its pixels are inside."""
    side = images.shape[1]
    at = (windows[..., :1] + windows[..., 1:] * positions(side) + 0.5) * side - 0.5
    inside = (at > -0.5) & (at < side - 0.5)
    fraction, below = np.modf(at.clip(0, side - 1.001))
    weights = np.zeros((*at.shape, side), np.float32)
    cells = np.arange(0, weights.size, side).reshape(at.shape) + below.astype(int)
    weights.ravel()[cells], weights.ravel()[cells + 1] = (1 - fraction) * inside, fraction * inside
    return weights[:, 0] @ images @ weights[:, 1].mT, inside[:, 0, :, None] & inside[:, 1, None, :]


def _overlaid(first: FloatArray, second: FloatArray, windows: FloatArray) -> tuple[FloatArray, FloatArray]:
    cut, inside = _cut(first, windows)
    return cut, second * inside


def _correlation(first: FloatArray, second: FloatArray) -> FloatArray:
    return np.asarray(_dot(first, second) / np.sqrt(_dot(first, first) * _dot(second, second) + 1e-6))


def _degrees_of_freedom(first: FloatArray, second: FloatArray) -> FloatArray:
    """Bartlett's effective sample size for a correlation, times the share of the picture that has any detail.

    Stripes, a lone spot or an enlarged icon have few, and so can match by chance.
    """
    one, other = (abs(rfft2(each)) ** 2 for each in (first, second))
    if_filled = 2 * one.sum(axis=(1, 2)) * other.sum(axis=(1, 2)) / (_dot(one, other) + 1e-6)
    energy = blurred(first**2 + second**2, SIDE // 4, 0.5)
    return np.asarray(if_filled * energy.mean(axis=(1, 2)) ** 2 / ((energy**2).mean(axis=(1, 2)) + _FAINT**2))


def _dot(first: FloatArray, second: FloatArray) -> FloatArray:
    return np.asarray(np.vecdot(first.reshape(len(first), -1), second.reshape(len(second), -1)))
