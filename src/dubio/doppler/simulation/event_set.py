"""A labelled set of clips, shaped like the paper's."""

from pathlib import Path

import numpy as np
import pandas as pd

from dubio.base.arrays import Array, BoolArray, IntArray
from dubio.base.progress import track
from dubio.base.seeds import generator
from dubio.doppler.clips import CLIP_S, write_clip
from dubio.doppler.simulation.echoes import Echo, Scene, add_echo, draw_echo
from dubio.doppler.simulation.expert import expert_scores
from dubio.doppler.simulation.flow import Flow
from dubio.doppler.simulation.subjects import CLASSES, Subject

PAPER_EVENTS = 1541
PAPER_SUBJECTS = 39
_TEST_SHARE = 0.37
_FLOW_S = 30.0


def write_event_set(folder: Path, events: int, sample_rate: int, seed: int) -> pd.DataFrame:
    """Write clips into `folder`/clips, and return the table that `train` takes, with paths from `folder`."""
    random = generator(seed, "event set")
    subjects = [Subject.draw(number, seed) for number in range(min(PAPER_SUBJECTS, events))]
    counts = 1 + random.multinomial(events - len(subjects), random.dirichlet(np.full(len(subjects), 3.0)))
    tested = _test_subjects(counts, random)
    rows = []
    for subject, count, test in track(list(zip(subjects, counts, tested, strict=True)), "Simulating events"):
        flow = Flow.draw(subject, _FLOW_S, sample_rate, random)
        probe = {"probe_mhz": subject.probe.mhz, "angle": subject.probe.angle}
        for number in range(count):
            echo, clip = _event(flow, sample_rate, random)
            path = f"clips/{subject.name}_{number + 1:03}.wav"
            write_clip(folder / path, clip, sample_rate, simulated=True)
            scores = {f"p_{name}": score for name, score in zip(CLASSES, expert_scores(echo, random), strict=True)}
            whose = {"patient": subject.name, "centre": subject.centre.name, "split": "test" if test else "train"}
            rows.append({"path": path, **whose, **scores, **described(echo), **probe})
    return pd.DataFrame(rows)


def described(echo: Echo) -> dict[str, object]:
    """The truth about an event, as columns of a table."""
    return {
        "true_class": echo.true_class,
        "source": echo.source,
        "intensity_db": round(echo.intensity_db, 1),
        "frequency_hz": round(echo.frequency_hz),
        "simulated": True,
    }


def _event(flow: Flow, sample_rate: int, random: np.random.Generator) -> tuple[Echo, Array]:
    time_s, length = random.uniform(1, _FLOW_S), round(CLIP_S * sample_rate)
    scene = Scene(flow.subject, float(flow.peak_cm_s(flow.pulse(time_s))), sample_rate)
    echo = draw_echo(str(random.choice(CLASSES, p=flow.subject.class_shares)), scene, random)
    signal = flow.speckle(time_s - CLIP_S / 2, length, random)
    add_echo(signal, echo, length // 2)
    return echo, flow.subject.centre.record(signal, random)


def _test_subjects(counts: IntArray, random: np.random.Generator) -> BoolArray:
    """Of many random choices of subjects, the one whose share of the events is nearest to the paper's."""
    choices = random.random((200, len(counts))).argsort(axis=1) < round(_TEST_SHARE * len(counts))
    return np.asarray(choices[np.abs(choices @ counts / counts.sum() - _TEST_SHARE).argmin()])
