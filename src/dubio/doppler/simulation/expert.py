"""A simulated expert, who scores what an event looks like and never sees what it is."""

import numpy as np
from scipy.special import expit

from dubio.base.arrays import FloatArray
from dubio.doppler.simulation.echoes import TRAITS, Echo

# How far off the expert's reading of each of `TRAITS` is.
_MISREADING = np.array([1.5, 0.15, 0.35])
_STEPS = 20


def expert_scores(echo: Echo, random: np.random.Generator) -> FloatArray:
    """Scores for artifact, gaseous and solid, in steps of 0.05. They are split where the classes overlap."""
    seen = random.normal(echo.traits, _MISREADING)
    gas, solid = (-(((seen - mean) / spread) ** 2 / 2 + np.log(spread)).sum() for mean, spread in TRAITS.values())
    gaseous = expit(gas - solid)
    # Both ways and low in frequency speaks for an artifact; either alone leaves some doubt.
    both_ways = (random.normal(echo.mirror_db, 2.5) + 9) / 2
    artifact = expit(both_ways + np.clip((550 - echo.frequency_hz) / 200, -1.5, 1.5))
    scores = np.array([artifact, (1 - artifact) * gaseous, (1 - artifact) * (1 - gaseous)])
    return np.asarray(np.diff(np.round(scores.cumsum() * _STEPS), prepend=0) / _STEPS)
