"""Telling tissue from glass and pen marks, by colour.

Thresholds are fixed relative to the slide's own glass. One that adapts to the image, as Otsu's does, cuts
between pale and dark tissue whenever a slide holds both.
"""

import numpy as np
from scipy import ndimage

from dubio.base.arrays import Array, BoolArray, FloatArray

_LEAST_CHROMA = 8


def glass_colour(overview: Array) -> FloatArray:
    """The colour of bare glass: that of the brightest nearly grey pixels, or white if there are hardly any."""
    pixels = overview.reshape(-1, 3).astype(np.float32)
    darkest = pixels.min(axis=1)
    # Pure white is left out, since that is how areas that were never scanned are filled.
    grey = pixels[(darkest > 180) & (darkest < 255) & (np.ptp(pixels, axis=1) < 24)]
    if len(grey) < 0.02 * len(pixels):
        return np.full(3, 255.0)
    brightness = grey.sum(axis=1)
    colour = np.median(grey[brightness >= np.quantile(brightness, 0.75)], axis=0)
    is_eosin = min(colour[0], colour[2]) - colour[1] >= _LEAST_CHROMA
    return np.full(3, 255.0) if is_eosin else np.asarray(colour)


def tissue_and_ink(pixels: Array, glass: FloatArray) -> tuple[BoolArray, BoolArray]:
    """Which pixels of a shrunken image are stained tissue, and which are marker pen."""
    red, green, blue = np.moveaxis(np.minimum(pixels * (255 / glass).astype(np.float32), 255), -1, 0)
    brightest = np.maximum(np.maximum(red, green), blue)
    chroma = brightest - np.minimum(np.minimum(red, green), blue)
    ink = (
        ((brightest < 100) & (chroma < 25))  # black
        | ((green > red + 20) & (green > blue - 20))  # green
        | ((blue > red + 70) & (green > red + 10))  # blue
        | (blue > np.maximum(red, green) + 90)  # deep blue
        | ((red > 2.2 * green) & (red > 2 * blue) & (blue > green - 15) & (red > 140))  # red
    )
    # A stroke's rim fades into the glass, where it would pass for pale tissue.
    return (chroma >= _LEAST_CHROMA) & ~ndimage.binary_dilation(ink, np.ones((3, 3), bool)), ink


def small_holes(mask: BoolArray, most_cells: float) -> BoolArray:
    """The gaps that a mask encloses, such as lumens and fat cells, up to a size."""
    gaps, _ = ndimage.label(~mask)
    small = np.bincount(gaps.ravel()) <= most_cells
    small[np.concatenate([[0], gaps[0], gaps[-1], gaps[:, 0], gaps[:, -1]])] = False
    return np.asarray(small[gaps])
