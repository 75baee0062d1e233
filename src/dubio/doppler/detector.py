"""From a recording to its events, a block at a time."""

from dataclasses import dataclass

import numpy as np

from dubio.base.arrays import FloatArray
from dubio.doppler.block import Block
from dubio.doppler.blood import model_blood
from dubio.doppler.events import Event, join_artifacts, measure
from dubio.doppler.recording import Recording
from dubio.doppler.survey import Survey
from dubio.doppler.transients import find_transients

BLOCK_S = 60
# Blocks overlap by this much on each side, so that every event is seen with its surroundings.
_MARGIN_S = 3
_HANDOVER_WITHIN_S = 0.5


@dataclass(frozen=True, eq=False)
class Findings:
    """What a recording holds.

    Attributes
    ----------
    events
        All that stands 3 dB over the blood and is no speckle, in order.
    usable
        For each second of the recording, how much of it had usable signal.
    """

    events: list[Event]
    usable: FloatArray


def find_events(recording: Recording, survey: Survey) -> Findings:
    """Find and measure a recording's events, in memory that does not grow with its length."""
    rate = recording.sample_rate
    events: list[Event] = []
    usable = np.zeros(int(np.ceil(recording.duration_s)))
    done_s = 0.0
    for from_s in range(0, len(usable), BLOCK_S):
        stop = min((from_s + BLOCK_S + _MARGIN_S) * rate, recording.frames)
        block = Block.read(recording, survey, max(stop - (BLOCK_S + 2 * _MARGIN_S) * rate, 0), stop)
        found: list[Event] = []
        if (blood := model_blood(block)) is not None:
            found = measure(block, blood, find_transients(block, blood))
            seconds = (block.start + (np.arange(len(blood.usable)) + 1) * survey.framing.hop) // rate
            shares = np.bincount(seconds, blood.usable, len(usable)) / np.bincount(seconds, None, len(usable)).clip(
                min=1
            )
            usable[from_s : from_s + BLOCK_S] = shares[from_s : from_s + BLOCK_S]
        until_s = _handover(found, from_s + BLOCK_S) if from_s + BLOCK_S < len(usable) else np.inf
        events += [event for event in found if done_s <= event.time_s < until_s]
        done_s = until_s
    usable[-1] *= recording.duration_s - (len(usable) - 1)
    return Findings(join_artifacts(events), usable * survey.has_flow)


def _handover(events: list[Event], edge_s: float) -> float:
    """The moment near a block's edge that is furthest from any event, where both blocks are sure to agree."""
    moments = edge_s + np.linspace(-_HANDOVER_WITHIN_S, _HANDOVER_WITHIN_S, 101)
    peaks = np.array([event.time_s for event in events])
    return float(moments[np.abs(moments[:, None] - peaks).min(axis=1, initial=1).argmax()])
