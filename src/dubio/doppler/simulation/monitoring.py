"""Long recordings with their truth, written a minute at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

from dubio.base.arrays import FloatArray
from dubio.base.errors import InputError, choose
from dubio.base.seeds import generator
from dubio.doppler.layouts import LAYOUTS
from dubio.doppler.recording import SAMPLE_RATES_HZ, SIMULATED_MARK
from dubio.doppler.simulation.echoes import Scene, add_echo, draw_echo
from dubio.doppler.simulation.event_set import described
from dubio.doppler.simulation.flow import Flow
from dubio.doppler.simulation.subjects import CLASSES, PAPER_SAMPLE_RATE, Subject

TRUTH_COLUMNS = ("time_s", "kind", "true_class", "source", "intensity_db", "frequency_hz", "simulated")

_PIECE_S = 60
_LEAST_APART_S = 0.8
_LOSS_EVERY_S = 400
_MOST_MINUTES = 24 * 60
_WAV_BYTES = 2**32


@dataclass(frozen=True)
class Monitoring:
    """What a simulated recording is like.

    Attributes
    ----------
    events_per_hour
        Emboli and artifacts together.
    intensity_db
        The range of the emboli's intensities; None for those natural to gas and solid, from 9.5 dB up.
    """

    minutes: float = 10.0
    sample_rate: int = PAPER_SAMPLE_RATE
    layout: str = "iq"
    events_per_hour: float = 360.0
    intensity_db: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        choose(LAYOUTS, self.layout, "layout")
        limits = {
            "length in minutes": (self.minutes, 0.1, _MOST_MINUTES),
            "sample rate": (self.sample_rate, 3000, SAMPLE_RATES_HZ[1]),
            "number of events an hour": (self.events_per_hour, 0, 3000),
        }
        for what, (value, least, most) in limits.items():
            if not least <= value <= most:
                raise InputError(f"The {what} must be from {least:,} to {most:,}, not {value:g}.")
        if self.intensity_db and not 1 <= self.intensity_db[0] <= self.intensity_db[1] <= 80:
            raise InputError("The intensities must be from 1 to 80 dB, the lower one first.")
        if 4 * 60 * self.minutes * self.sample_rate >= _WAV_BYTES:
            raise InputError("A WAV file holds at most 4 GiB. Ask for fewer minutes, or a lower sample rate.")


def write_recording(path: Path, subject: Subject, monitoring: Monitoring, seed: int) -> pd.DataFrame:
    """Write a subject's recording, with probe drift and losses of signal, and return its `TRUTH_COLUMNS`."""
    random = generator(seed, "recording", subject.name)
    rate, duration_s = monitoring.sample_rate, 60 * monitoring.minutes
    flow = Flow.draw(subject, duration_s, rate, random)
    contact_s, contact, losses_s = _contact(duration_s, random)
    times_s = _event_times(duration_s, monitoring.events_per_hour, losses_s, random)
    layout, truth = LAYOUTS[monitoring.layout], []
    path.parent.mkdir(parents=True, exist_ok=True)
    with _writing(path, rate, 2 if layout.directional else 1) as file:
        file.comment = SIMULATED_MARK
        for start in range(0, round(duration_s * rate), _PIECE_S * rate):
            length = min(_PIECE_S * rate, round(duration_s * rate) - start)
            signal = flow.speckle(start / rate, length, random)
            for number in np.flatnonzero(np.abs(times_s - (start + length / 2) / rate) < length / rate / 2 + 1):
                # An event has its own generator, so that one across the edge of two pieces is the same in both.
                own, peak = generator(seed, "event", subject.name, int(number)), round(times_s[number] * rate)
                scene = Scene(subject, float(flow.peak_cm_s(flow.pulse(peak / rate))), rate, monitoring.intensity_db)
                echo = draw_echo(str(own.choice(CLASSES, p=subject.class_shares)), scene, own)
                add_echo(signal, echo, peak - start)
                if start <= peak < start + length:
                    kind = "embolus" if echo.source == "embolus" else "artifact"
                    truth.append({"time_s": round(peak / rate, 4), "kind": kind, **described(echo)})
            signal *= np.interp((start + np.arange(length)) / rate, contact_s, contact).astype(np.float32)
            file.write(layout.store(subject.centre.record(signal, random)).clip(-1, 1))
    return pd.DataFrame(truth, columns=TRUTH_COLUMNS)


@contextmanager
def _writing(path: Path, sample_rate: int, channels: int) -> Iterator[soundfile.SoundFile]:
    try:
        with soundfile.SoundFile(path, "w", sample_rate, channels, "PCM_16") as file:
            yield file
    # Where a write falls short without an error, soundfile asserts that it did not.
    except (soundfile.LibsndfileError, AssertionError) as error:
        raise OSError(f"{path} cannot be written") from error


def _contact(duration_s: float, random: np.random.Generator) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Times, the echo's amplitude at each as the probe drifts, and the (losses, 2) spans in which it slips off."""
    times_s = np.arange(0, duration_s + 0.1, 0.05)
    waves = np.sin(2 * np.pi * (times_s[:, None] / random.uniform(40, 600, 3) + random.random(3)))
    starts_s = random.uniform(0, duration_s, random.poisson(duration_s / _LOSS_EVERY_S))
    losses_s = np.stack([starts_s, starts_s + random.uniform(2, 15, len(starts_s))], axis=1)
    contact = 10 ** (1.3 * waves.sum(axis=1) / 20)
    for first, stop in np.searchsorted(times_s, losses_s):
        contact[first:stop] = 0.005
    return times_s, contact, losses_s


def _event_times(duration_s: float, per_hour: float, losses_s: FloatArray, random: np.random.Generator) -> FloatArray:
    count = round(per_hour * duration_s / 3600)
    room_s = duration_s - (count + 1) * _LEAST_APART_S
    times_s = np.sort(random.uniform(0, room_s, count)) + _LEAST_APART_S * np.arange(1, count + 1)
    lost = (times_s[:, None] > losses_s[:, 0] - _LEAST_APART_S) & (times_s[:, None] < losses_s[:, 1] + _LEAST_APART_S)
    return np.asarray(times_s[~lost.any(axis=1)])
