"""Independent random streams, all derived from one seed."""

import zlib

import numpy as np

from dubio.base.errors import InputError


def generator(seed: int, *purpose: int | str) -> np.random.Generator:
    """A generator that depends on nothing but the seed and its purpose, such as `"shuffle", epoch`."""
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, not {seed}.")
    keys = [zlib.crc32(key.encode()) if isinstance(key, str) else key for key in purpose]
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=keys))
