"""Small grey versions of images, and the detail in them."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from PIL import Image

from dubio.base.arrays import Array, FloatArray, IntArray

SIDE = 64

Thumbnails = Sequence[Array]


def make_thumbnail(pixels: Array) -> Array:
    """(SIDE, SIDE) grey bytes, stretched to the full range, from (height, width, 1 or 3) values of any depth."""
    if pixels.dtype == np.uint8:
        grey = Image.fromarray(pixels if pixels.shape[2] == 3 else pixels[..., 0]).convert("F")
        least_range = 128.0  # Stretched further, the steps between grey levels would pass for detail.
    else:
        grey, least_range = Image.fromarray(pixels.mean(axis=2, dtype=np.float32)), 1e-30
    small = np.asarray(grey.resize((SIDE, SIDE), Image.Resampling.BICUBIC, reducing_gap=3))
    return np.asarray((small - small.min()) * (255 / max(np.ptp(small), least_range)) + 0.5, dtype=np.uint8)


def stacked(thumbnails: Thumbnails, rows: IntArray) -> FloatArray:
    """Some of the thumbnails, as one array."""
    return np.array([thumbnails[row] for row in rows], np.float32)


def positions(count: int) -> FloatArray:
    """The centres of `count` pixels in a row, as shares of the side, from about -0.5 to 0.5."""
    return np.asarray((np.arange(count) + 0.5) / count - 0.5, np.float32)


def detail(images: FloatArray, side: int, band: tuple[float, float], noise: float = 2) -> FloatArray:
    """The (n, side, side) difference of two Gaussian blurs, divided by its local strength.

    Faint texture then counts as much as a bright mark, and brightness and contrast count for nothing.

    Parameters
    ----------
    band
        The two blurs' standard deviations, in pixels of the result.
    noise
        The strength, in grey levels, below which detail fades out.
    """
    passed = blurred(images, side, band[0]) - blurred(images, side, band[1])
    return np.asarray(passed / np.sqrt(blurred(passed**2, side, 2) + noise**2))


def blurred(images: FloatArray, side: int, sigma: float) -> FloatArray:
    """Square images, resized to `side` through a Gaussian of `sigma` of those pixels."""
    return filtered(images, _gaussian(images.shape[1], side, sigma))


def filtered(images: FloatArray, matrix: FloatArray) -> FloatArray:
    """Square images with one linear filter applied along both axes."""
    return np.asarray(matrix @ (images @ np.ascontiguousarray(matrix.T)))


@cache
def _gaussian(side: int, new_side: int, sigma: float) -> FloatArray:
    weights = np.exp(-0.5 * ((positions(new_side)[:, None] - positions(side)) * new_side / sigma) ** 2)
    weights[weights < 1e-6] = 0  # Subnormal numbers would slow every product.
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)
