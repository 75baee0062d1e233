"""Stain augmentation: a tile as another laboratory might have stained it."""

import numpy as np

from dubio.base.arrays import Array

# The optical densities of haematoxylin, eosin and DAB in red, green and blue (Ruifrok and Johnston, 2001).
_STAINS = np.array([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11], [0.27, 0.57, 0.78]])
_STRENGTH = 0.2


def restain(tile: Array, random: np.random.Generator) -> Array:
    """RGB bytes with each stain made stronger or weaker at random. Bare glass stays as it is."""
    gains = np.exp(random.normal(0, _STRENGTH, 3).clip(-2 * _STRENGTH, 2 * _STRENGTH))
    remix = (np.linalg.inv(_STAINS) * gains @ _STAINS).astype(np.float32)
    density = -np.log((tile.astype(np.float32) + 1) / 256)
    return np.asarray((256 * np.exp(-density @ remix) - 1).round().clip(0, 255), dtype=np.uint8)
