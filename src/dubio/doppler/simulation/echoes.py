"""The echoes of emboli, and the disturbances that pass for them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dubio.base.arrays import Array, FloatArray
from dubio.doppler.block import intensity_envelope
from dubio.doppler.simulation.subjects import Subject, complex_noise

# Events are those that a detector at the paper's 9 dB would pass on.
_QUIETEST_DB = 9.5
# For gas and solid, the mean and spread of: intensity in dB; the log of the path over which the embolus is heard, in
# sample-volume lengths; and the log of its swing in frequency, as a share. Each overlaps widely with the other's.
TRAITS = {
    "gaseous": (np.array([20.5, 0.4, -2.2]), np.array([5.0, 0.35, 0.6])),
    "solid": (np.array([14.0, 0.0, -2.9]), np.array([3.2, 0.35, 0.6])),
}


@dataclass(frozen=True, eq=False)
class Echo:
    """One event, without the blood.

    Attributes
    ----------
    source
        "embolus", or the kind of disturbance.
    signal
        Scaled to `intensity_db` over blood of power 1.
    peak
        Its loudest sample.
    frequency_hz
        An embolus's Doppler shift, or where a disturbance is strongest.
    mirror_db
        The level of what goes the other way.
    traits
        As in `TRAITS`. A disturbance has those of the embolus that it most resembles.
    """

    true_class: str
    source: str
    signal: Array
    peak: int
    intensity_db: float
    frequency_hz: float
    mirror_db: float
    traits: FloatArray


@dataclass(frozen=True)
class Scene:
    """What an event happens in. `intensity_db`, if given, is the range from which emboli take theirs."""

    subject: Subject
    peak_cm_s: float
    sample_rate: int
    intensity_db: tuple[float, float] | None = None


def draw_echo(true_class: str, scene: Scene, random: np.random.Generator) -> Echo:
    """An event of that class."""
    return _disturbance(scene, random) if true_class == "artifact" else _embolus(true_class, scene, random)


def _embolus(true_class: str, scene: Scene, random: np.random.Generator) -> Echo:
    traits = random.normal(*TRAITS[true_class])
    traits[0] = (
        random.uniform(*scene.intensity_db) if scene.intensity_db else _QUIETEST_DB + abs(traits[0] - _QUIETEST_DB)
    )
    velocity_cm_s = scene.peak_cm_s * random.uniform(0.55, 1)
    shift_hz = velocity_cm_s * scene.subject.probe.hz_per_cm_s
    # It crosses a Gaussian sample volume; a stronger scatterer is heard further out.
    half_power_s = min(scene.subject.centre.gate_mm * np.exp(traits[1]) / (10 * velocity_cm_s), 0.08)
    times = np.arange(-(reach := int(2.5 * half_power_s * scene.sample_rate)), reach + 1) / scene.sample_rate
    along = times / half_power_s
    # Buoyancy and the beam's own force push a bubble across streamlines, and its echo beats as it does so.
    swing = min(np.exp(traits[2]), 0.45)
    drift = swing * np.sin(along * random.uniform(1.2, 2.2) + random.choice([0, np.pi]) + random.normal(0, 0.5))
    beating = 1 + min(2 * swing, 0.7) * np.cos(2 * np.pi * (random.uniform(40, 110) * times + random.random()))
    phase = 2 * np.pi * (shift_hz * np.cumsum(1 + drift) / scene.sample_rate + random.random())
    signal = 4.0 ** -(along**2) * beating * np.exp(1j * phase)
    # A loud echo overloads the receiver's mixers, and leaks into the other direction.
    mirror_db = min(random.normal(-30 + 0.9 * max(traits[0] - 15, 0), 4), -9)
    signal, peak = _at_intensity(_with_mirror(signal, mirror_db, random), traits[0], scene.sample_rate)
    return Echo(true_class, "embolus", signal, peak, traits[0], shift_hz, mirror_db, traits)


def _disturbance(scene: Scene, random: np.random.Generator) -> Echo:
    source = str(random.choice(list(_DISTURBANCES), p=[0.5, 0.2, 0.18, 0.12]))
    signal, frequency_hz = _DISTURBANCES[source](scene.sample_rate, random)
    # Tissue that shakes modulates the carrier's phase, which puts sidebands on both sides, seldom quite equal.
    mirror_db = -min(abs(random.normal(0, 2.5)), 7)
    intensity_db = _QUIETEST_DB + random.gamma(2, 4)
    signal, peak = _at_intensity(_with_mirror(signal, mirror_db, random), intensity_db, scene.sample_rate)
    traits = np.array([intensity_db, 0.3, -2.5])
    return Echo("artifact", source, signal, peak, intensity_db, frequency_hz, mirror_db, traits)


def _tap(sample_rate: int, random: np.random.Generator) -> tuple[Array, float]:
    """The probe and its holder ring, and die away."""
    ring_hz, decay_s = np.exp(random.uniform(np.log(70), np.log(520))), random.uniform(0.006, 0.03)
    times = np.arange(int(7 * decay_s * sample_rate)) / sample_rate
    return -np.expm1(-times / 0.003) * np.exp(-times / decay_s + 2j * np.pi * ring_hz * times), ring_hz


def _movement(sample_rate: int, random: np.random.Generator) -> tuple[Array, float]:
    """The probe slides over the skin."""
    times = np.arange(int(random.uniform(0.06, 0.35) * sample_rate)) / sample_rate
    rumbles_hz = np.abs(random.normal(0, random.uniform(60, 180), 24))
    rumble = np.exp(2j * np.pi * np.outer(times, rumbles_hz)) @ complex_noise(random, 24)
    return np.hanning(len(times)) * rumble, float(rumbles_hz.mean())


def _speech(sample_rate: int, random: np.random.Generator) -> tuple[Array, float]:
    """The voice's harmonics, carried by the skull."""
    times = np.arange(int(random.uniform(0.15, 0.6) * sample_rate)) / sample_rate
    pitch_hz = random.uniform(95, 230)
    phase = 2 * np.pi * pitch_hz * np.cumsum(1 + 0.06 * np.sin(9 * times + random.uniform(0, 6))) / sample_rate
    harmonics = np.arange(1, 6)
    weights = np.exp(-0.5 * ((harmonics * pitch_hz - random.uniform(150, 450)) / 220) ** 2)
    voice = np.exp(1j * np.outer(phase, harmonics)) @ (weights * np.exp(2j * np.pi * random.random(5)))
    return np.hanning(len(times)) * voice, float(pitch_hz * harmonics[weights.argmax()])


def _diathermy(sample_rate: int, random: np.random.Generator) -> tuple[Array, float]:
    """Radio interference at every frequency, in bursts at twice the mains'."""
    times = np.arange(int(random.uniform(0.05, 0.6) * sample_rate)) / sample_rate
    return complex_noise(random, len(times)) * (0.4 + np.abs(np.sin(2 * np.pi * 50 * times))), 0.0


_DISTURBANCES: dict[str, Callable[[int, np.random.Generator], tuple[Array, float]]] = {
    "tap": _tap,
    "movement": _movement,
    "speech": _speech,
    "diathermy": _diathermy,
}


def _with_mirror(signal: Array, mirror_db: float, random: np.random.Generator) -> Array:
    return np.asarray(signal + 10 ** (mirror_db / 20) * np.exp(2j * np.pi * random.random()) * signal.conj())


def _at_intensity(signal: Array, intensity_db: float, sample_rate: int) -> tuple[Array, int]:
    envelope = intensity_envelope(signal, sample_rate)
    return signal * np.sqrt((10 ** (intensity_db / 10) - 1) / envelope.max()), int(envelope.argmax())


def add_echo(signal: Array, echo: Echo, peak: int) -> None:
    """Add as much of an echo as falls within a signal, with its peak at that sample."""
    start = peak - echo.peak
    first, stop = max(start, 0), min(start + len(echo.signal), len(signal))
    if stop > first:
        signal[first:stop] += echo.signal[first - start : stop - start]
