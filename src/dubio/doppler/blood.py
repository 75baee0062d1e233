"""The blood's own signal: where it is usable, and what power to expect of it at each moment and frequency.

Speckle is Gaussian, so its spectrum says all about it. That spectrum changes within a heartbeat, faster than it can
be estimated on the spot, but comes round again with every beat. So frames are grouped by their place in the
beat, and each is judged against its group's mean. This needs no regular pulse.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter, uniform_filter1d

from dubio.base.arrays import BoolArray, FloatArray, IntArray
from dubio.doppler.block import Block
from dubio.doppler.phases import heartbeat_phases
from dubio.doppler.survey import flow_contrast

_CELL_S = 0.25
_LOST_BELOW = 10 ** (-19 / 10)
_MOST_CLIPPED = 0.02
# An event has at least the blood's power. Nothing counts for standing out of less than that power, spread this wide.
_FLOOR_WIDTH_HZ = 3000.0


@dataclass(frozen=True, eq=False)
class Blood:
    """The blood in each frame of a block.

    Attributes
    ----------
    present
        Whether the probe has a signal.
    usable
        Whether an embolus could be seen: there is a signal, and no lasting noise or clipping drowns it.
    calm
        Whether it is fit to learn the blood from: usable, with nothing loud.
    phase
        The row of `spectra` that describes the frame.
    spectra
        The (phases, bins) mean power at a level of 1.
    level
        What slow drift multiplies it by.
    surge
        An allowance, of 1 or more, for a passing rise of the whole signal.
    power
        The broadband power to expect, from the heartbeat and slow drift alone.
    floor
        The least share of the blood's power that any bin is taken to hold.
    """

    present: BoolArray
    usable: BoolArray
    calm: BoolArray
    phase: IntArray
    spectra: FloatArray
    level: FloatArray
    surge: FloatArray
    power: FloatArray
    floor: float

    def expected(self, frames: IntArray) -> FloatArray:
        """The (frames, bins) mean power of the blood."""
        return np.asarray(self.spectra[self.phase[frames]] * self.level[frames, None])

    def to_beat(self, frames: IntArray | slice) -> FloatArray:
        """The (frames, bins) power that an event must stand out from."""
        powers = self._floored.take(self.phase[frames], axis=0)
        powers *= (self.level[frames] * self.surge[frames])[:, None]
        return np.asarray(powers)

    def to_beat_nearby(self, frames: IntArray) -> FloatArray:
        """The same, allowing for an upstroke that comes a few frames early or late."""
        before, after = (self.to_beat((frames + step).clip(0, len(self.level) - 1)) for step in (-3, 3))
        return np.asarray(np.maximum(self.to_beat(frames), np.float32(0.9) * np.maximum(before, after)))

    @cached_property
    def _floored(self) -> FloatArray:
        floor = np.float32(self.floor) * self.spectra.sum(axis=1, keepdims=True).clip(min=1)
        return np.asarray(np.maximum(self.spectra, floor))


def model_blood(block: Block) -> Blood | None:
    """The blood in a block, or None if there is next to none."""
    framing = block.survey.framing
    present, usable = _signal_quality(block)
    if present.sum() < framing.count(0.5):
        return None
    smoothed = uniform_filter1d(block.totals, 5)
    calm = usable if usable.sum() >= framing.count(0.5) else present
    calm = calm & ~_loud(smoothed / _running_median(smoothed, calm, framing.count(6.0)), calm)
    level = _running_median(smoothed, calm, framing.count(2.0))
    phase = heartbeat_phases(block, level, calm)
    relative = (block.totals / level)[calm]
    swing = (np.bincount(phase[calm], relative.clip(max=10)) / np.bincount(phase[calm])).astype(np.float32)

    # With the heartbeat taken out, the level can be followed more closely.
    steadied = uniform_filter1d(block.totals / swing[phase], 3)
    level = _running_median(steadied, calm, framing.count(2.0))
    surge = (0.9 * _running_median(steadied, calm, framing.count(0.4)) / level).clip(min=1)
    # Beside something loud, a gap or an end, the place in the heartbeat is a guess.
    surge[maximum_filter1d(~calm, 9, mode="constant", cval=True)] *= 1.7
    quiet = calm & ~maximum_filter1d(block.totals > 3.3 * level * swing[phase], 5)
    members = np.zeros((len(swing), len(phase)), np.float32)
    members[phase, np.arange(len(phase))] = quiet / level
    counts = np.bincount(phase, quiet).astype(np.float32)[:, None]
    spectra = members @ block.powers / counts.clip(min=1)
    # The fewer frames a phase has to go by, the more it takes of the loudest that any phase gets.
    spectra += (spectra.max(axis=0) - spectra) * 5 / (counts + 5)
    power = level * np.maximum(spectra.sum(axis=1), swing / 2)[phase]
    return Blood(present, usable, calm, phase, spectra, level, surge, power, framing.bin_hz / _FLOOR_WIDTH_HZ)


def _loud(relative: FloatArray, among: BoolArray) -> BoolArray:
    """The frames in and beside anything far louder than systole, unless that is nearly all of them."""
    loud = maximum_filter1d(relative > np.clip(3 * np.quantile(relative[among][::4], 0.85), 4, 12), 7)
    return np.asarray(loud & (loud[among].mean() < 0.8))


def _signal_quality(block: Block) -> tuple[BoolArray, BoolArray]:
    """For each frame, whether there is a signal and whether it is usable."""
    survey, frames = block.survey, len(block.totals)
    size = survey.framing.count(_CELL_S)
    cells = frames // size
    cell_of = (np.arange(frames) // size).clip(max=cells - 1)
    totals = block.totals[: cells * size].reshape(cells, size)
    # Each frame has an equal say, so that a loud event does not speak for its whole cell.
    spectra = (1 / totals.clip(min=1e-12))[:, None] @ block.powers[: cells * size].reshape(cells, size, -1)
    contrast = flow_contrast(spectra[:, 0], directional=survey.layout.directional)
    flowing = median_filter(contrast, 3, mode="mirror") > 0.45 * survey.contrast
    clipped = np.bincount(cell_of[(block.clipped // survey.framing.hop).clip(max=frames - 1)], minlength=cells)
    overloaded = median_filter(clipped, 7, mode="mirror") > 2 * _MOST_CLIPPED * size * survey.framing.hop

    faded = ~flowing & ((totals < 0.5).mean(axis=1) > 0.5)
    present = (uniform_filter1d((block.totals > _LOST_BELOW).astype(np.float32), 9) > 0.5) & ~faded[cell_of]
    return present, present & (flowing & ~overloaded)[cell_of]


def _running_median(values: FloatArray, among: BoolArray, size: int) -> FloatArray:
    """The running median of the chosen values, drawn straight across the others."""
    # The values are smooth, so every third tells as much.
    chosen = np.flatnonzero(among)[::3]
    medians = median_filter(values[chosen], min(size // 3 | 1, len(chosen)), mode="mirror")
    return np.interp(np.arange(len(values)), chosen, medians).astype(np.float32)
