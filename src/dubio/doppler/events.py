"""Measuring transients, and telling emboli from artifacts by the consensus criteria."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from dubio.base.arrays import FloatArray
from dubio.doppler.block import Block
from dubio.doppler.blood import Blood
from dubio.doppler.frames import WALL_HZ, mirrored
from dubio.doppler.layouts import Layout
from dubio.doppler.transients import Transient

LONGEST_EMBOLUS_MS = 300.0
SURROUNDING_S = 5.0
_SLOWEST_EMBOLUS_HZ = 150.0
_SLOWEST_IN_MONO_HZ = 280.0
_ARTIFACT_PAUSE_S = 0.15
_CLIPPED_SAMPLES = 2


@dataclass(frozen=True, slots=True)
class Event:
    """A high-intensity transient signal.

    Attributes
    ----------
    time_s, start_s, end_s
        The middle of its peak, and where it comes out of the blood and goes back.
    duration_ms
        How long it stays 3 dB over the blood and within 20 dB of its peak.
    intensity_db
        Its peak broadband power over 4 ms, blood included, over the mean blood power of the surrounding seconds.
    frequency_hz
        Its Doppler shift, negative against the flow.
    spread_hz
        The width of the band that holds the middle 70% of its energy, whichever way it goes.
    one_way
        The share of its energy that goes its way and is clear of the wall's frequencies.
    clipped
        Whether it overloads the recorder, so that its intensity is too low.
    objection
        The criterion by which it is an artifact, or nothing for an embolus.
    """

    time_s: float
    start_s: float
    end_s: float
    duration_ms: float
    intensity_db: float
    frequency_hz: float
    spread_hz: float
    one_way: float
    clipped: bool
    objection: str = ""

    @property
    def kind(self) -> str:
        """Either "embolus" or "artifact"."""
        return "artifact" if self.objection else "embolus"


def measure(block: Block, blood: Blood, transients: Sequence[Transient]) -> list[Event]:
    """Each transient as an event, with its verdict."""
    if not transients:
        return []
    framing = block.survey.framing
    levels = _blood_levels(block, blood, transients)
    tones = zip(*_spectral_measures(block, blood, transients), strict=True)
    events = []
    for transient, level, (frequency_hz, spread_hz, one_way) in zip(transients, levels, tones, strict=True):
        first, stop = transient.frames.start * framing.hop, (transient.frames.stop + 1) * framing.hop
        # Beside a faint event, speckle may well be louder than it.
        core_start = transient.core.start * framing.hop
        core = block.envelope[core_start : (transient.core.stop + 1) * framing.hop]
        peak = core.max()
        # Where a top is flat or clipped, its highest sample is anywhere on it; its middle is where it belongs.
        top = np.flatnonzero(core >= 0.6 * peak)
        sounding = np.count_nonzero(block.envelope[first:stop] >= max(2 * level, peak / 100))
        clipped_from, clipped_to = block.clipped.searchsorted((first, stop))
        event = Event(
            time_s=(block.start + core_start + int(top[len(top) // 2])) / framing.sample_rate,
            start_s=(block.start + first) / framing.sample_rate,
            end_s=(block.start + stop) / framing.sample_rate,
            duration_ms=1000 * sounding / framing.sample_rate,
            intensity_db=float(10 * np.log10(peak / level)),
            frequency_hz=float(frequency_hz),
            spread_hz=float(spread_hz),
            one_way=float(one_way),
            clipped=bool(clipped_to - clipped_from > _CLIPPED_SAMPLES),
        )
        if sounding:
            events.append(replace(event, objection=objection(event, block.survey.layout)))
    return events


def objection(event: Event, layout: Layout) -> str:
    """Why an event is no embolus, or nothing if it is one: brief, clear of the lowest frequencies, and one way."""
    shift_hz, directional = abs(event.frequency_hz), layout.directional
    # A knock of a few cycles may lean one way by chance; at the blood's speed, only crosstalk goes the other way.
    least_one_way = float(np.interp(shift_hz, (450, 800), (0.87, 0.77)))
    if event.intensity_db < 12:
        least_one_way -= 0.07  # Speckle is then a good part of what is measured.
    if layout.separated and event.clipped and shift_hz > 350 and event.spread_hz < 0.4 * shift_hz:
        least_one_way = 0.55  # Clipping holds a tone back while its crosstalk in the other channel grows.
    if shift_hz < (_SLOWEST_EMBOLUS_HZ if directional else _SLOWEST_IN_MONO_HZ):
        return "low frequency"
    if event.one_way < least_one_way:
        return "both ways" if directional else "broadband"
    if event.duration_ms >= LONGEST_EMBOLUS_MS:
        return "too long"
    # With no direction to go by, an embolus must be a tone: no wider than its brevity and a sweep explain.
    if not directional and not event.clipped and event.spread_hz > 0.45 * shift_hz + 3500 / event.duration_ms:
        return "broadband"
    return ""


def join_artifacts(events: Iterable[Event]) -> list[Event]:
    """Events in order, with the pieces of one disturbance, such as the syllables of a word, made one."""
    joined: list[Event] = []
    for event in events:
        while joined and _one_disturbance(joined[-1], event):
            earlier = joined.pop()
            louder = max((earlier, event), key=lambda each: each.intensity_db)
            event = replace(
                louder,
                start_s=earlier.start_s,
                end_s=event.end_s,
                duration_ms=earlier.duration_ms + event.duration_ms,
                clipped=earlier.clipped or event.clipped,
            )
        joined.append(event)
    return joined


def _one_disturbance(earlier: Event, later: Event) -> bool:
    weaker, louder = sorted((earlier, later), key=lambda each: each.intensity_db)
    if not louder.objection or later.start_s - earlier.end_s > _ARTIFACT_PAUSE_S:
        return False
    # A scrap at an artifact's edge has too few cycles to show that it goes both ways.
    scrap = abs(weaker.frequency_hz) < abs(louder.frequency_hz) + louder.spread_hz and weaker.one_way < 0.97
    return bool(weaker.objection) or scrap


def _blood_levels(block: Block, blood: Blood, transients: Sequence[Transient]) -> FloatArray:
    """The mean power of the blood alone in the seconds around each transient."""
    eventful = np.zeros(len(block.totals), bool)
    for transient in transients:
        eventful[transient.frames.start : transient.frames.stop] = True
    calm = blood.calm & ~maximum_filter1d(eventful, 5)
    size = block.survey.framing.count(SURROUNDING_S)
    middles = [transient.core.start for transient in transients]
    total, share = uniform_filter1d(np.stack([block.totals * calm, calm], dtype=float), size, mode="constant")[
        :, middles
    ]
    return np.asarray(np.where(share > 0.1, total / share.clip(min=0.1), blood.power[middles]))


def _spectral_measures(
    block: Block, blood: Blood, transients: Sequence[Transient]
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Each transient's frequency, spread and one-way share."""
    frames = np.concatenate([np.arange(transient.frames.start, transient.frames.stop) for transient in transients])
    starts = np.cumsum([0, *(len(transient.frames) for transient in transients[:-1])])
    powers, expected, shifts = block.powers[frames], blood.expected(frames), block.survey.shifts_hz
    excess = powers - expected
    stands_out = powers > 5 * blood.to_beat_nearby(frames)
    clear = np.add.reduceat(np.maximum(excess, 0) * np.where(stands_out, np.float32(1), np.float32(0.01)), starts)
    clear /= clear.sum(axis=1, keepdims=True).clip(min=1e-12)

    # The mean near the strongest bin: harmonics from clipping, and speckle further off, have no say.
    strongest = shifts[uniform_filter1d(clear, 3, mode="wrap").argmax(axis=1)]
    near = clear * (np.abs(shifts - strongest[:, None]) <= np.maximum(200, 0.4 * np.abs(strongest))[:, None])
    frequency = near @ shifts / near.sum(axis=1).clip(min=1e-12)
    by_speed = np.argsort(np.abs(shifts))
    below = clear[:, by_speed].cumsum(axis=1)
    low, high = (np.abs(shifts)[by_speed][(below >= share).argmax(axis=1)] for share in (0.15, 0.85))

    # Both directions are counted wherever one stands out, or the blood would hide the forward half of an artifact.
    counted = stands_out | mirrored(stands_out) | (block.totals[frames] > 4 * blood.power[frames])[:, None]
    energy, variance = np.add.reduceat(excess * counted, starts), np.add.reduceat(expected**2 * counted, starts)
    # Where aliases were put back, "forward" holds most bins, and even white noise would seem to go one way.
    its_half = np.abs(shifts - frequency[:, None]) <= block.survey.framing.sample_rate / 4
    its_way = its_half & (shifts * np.sign(frequency)[:, None] > WALL_HZ)
    own = (energy * its_way).sum(axis=1).clip(min=1e-12)
    other = ((energy * ~its_way).sum(axis=1) - 1.7 * np.sqrt((variance * ~its_way).sum(axis=1))).clip(min=0)
    return frequency, high - low, own / (own + other)
