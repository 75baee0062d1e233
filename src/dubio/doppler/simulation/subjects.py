"""Simulated centres, with their recorders, and simulated subjects."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dubio.base.arrays import Array, FloatArray
from dubio.base.seeds import generator
from dubio.doppler.physics import Probe

CLASSES = ("artifact", "gaseous", "solid")
CENTRES = 11
# At this rate a 250 ms clip has the 1,400 samples that the paper's transformer takes.
PAPER_SAMPLE_RATE = 5600


@dataclass(frozen=True)
class Centre:
    """A laboratory's recorder and its settings. Levels are relative to the blood's usual power.

    Attributes
    ----------
    gate_mm
        The half-power length of the sample volume.
    headroom_db
        The loudest tone that does not clip.
    imbalance
        The error in gain, and in radians, of Q against I. It gives every echo a faint mirror image.
    """

    name: str
    gate_mm: float
    wall_filter_hz: float
    noise_db: float
    headroom_db: float
    imbalance: float

    @classmethod
    def draw(cls, number: int, seed: int) -> Self:
        """The centre of that number, from 0."""
        random = generator(seed, "centre", number)
        return cls(
            name=f"sim-centre-{number + 1:02}",
            gate_mm=random.uniform(5.5, 7),
            wall_filter_hz=random.uniform(80, 160),
            noise_db=random.uniform(-28, -14),
            headroom_db=random.uniform(25, 34),
            imbalance=random.uniform(0.01, 0.1),
        )

    def record(self, echo: Array, random: np.random.Generator) -> Array:
        """What the recorder makes of an echo: I/Q with noise and imbalance, clipped at ±1."""
        signal = (echo + 10 ** (self.noise_db / 20) * complex_noise(random, len(echo))) / 10 ** (self.headroom_db / 20)
        quadrature = (1 + self.imbalance) * (signal.imag + self.imbalance * signal.real)
        return np.asarray(signal.real.clip(-1, 1) + 1j * quadrature.clip(-1, 1))


@dataclass(frozen=True, eq=False)
class Subject:
    """A person's middle cerebral artery, as the probe sees it.

    Attributes
    ----------
    irregularity
        How much one beat's length differs from the next, as a share; high in atrial fibrillation.
    bluntness
        The exponent n of the velocity profile 1 − rⁿ: 2 is parabolic.
    power_swing
        How much more power the widened vessel returns in systole, as a share.
    class_shares
        Of their events, by `CLASSES`.
    """

    name: str
    centre: Centre
    probe: Probe
    beats_per_minute: float
    irregularity: float
    systolic_cm_s: float
    diastolic_cm_s: float
    bluntness: float
    power_swing: float
    class_shares: FloatArray

    @classmethod
    def draw(cls, number: int, seed: int) -> Self:
        """The subject of that number, from 0. Subjects are dealt to the centres in turn."""
        random = generator(seed, "subject", number)
        systolic_cm_s = random.uniform(70, 120)
        return cls(
            name=f"sim-{number + 1:02}",
            centre=Centre.draw(number % CENTRES, seed),
            probe=Probe(angle=float(random.integers(0, 26))),
            beats_per_minute=random.uniform(52, 98),
            irregularity=0.25 if random.random() < 0.2 else 0.04,
            systolic_cm_s=systolic_cm_s,
            diastolic_cm_s=systolic_cm_s * random.uniform(0.36, 0.52),
            bluntness=random.uniform(2, 3.5),
            power_swing=random.uniform(0.2, 0.8),
            class_shares=random.dirichlet([2.1, 3, 3]),
        )


def complex_noise(random: np.random.Generator, *shape: int) -> Array:
    """White Gaussian noise of power 1."""
    return np.asarray(random.standard_normal((*shape, 2), np.float32).view(np.complex64)[..., 0] * np.float32(0.5**0.5))
