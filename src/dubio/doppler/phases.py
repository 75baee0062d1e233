"""Grouping frames by their place in the heartbeat, from the look of the spectrogram around them."""

import numpy as np

from dubio.base.arrays import BoolArray, FloatArray, IntArray
from dubio.doppler.block import Block

_MOST_PHASES = 28
_STEP_FRAMES = 3
_STEPS_A_PHASE = 50
_BANDS = 8
_ROUNDS = 3
# The steps that describe a step. Its own is left out, so that an event has little say in what it is judged against.
_CONTEXT = (-4, -3, -2, -1, 1, 2, 3, 4)


def heartbeat_phases(block: Block, level: FloatArray, among: BoolArray) -> IntArray:
    """A group from 0 for each frame. The groups are found by k-means `among` some frames, and none is empty there."""
    steps = len(level) // _STEP_FRAMES
    middles = slice(_STEP_FRAMES // 2, steps * _STEP_FRAMES, _STEP_FRAMES)
    looks = _looks(block, level[middles], among[middles])
    examples = looks[among[middles]]
    count = int(np.clip(len(examples) // _STEPS_A_PHASE, 1, _MOST_PHASES))
    centres = examples[np.linspace(0, len(examples) - 1, count, dtype=int)]
    for _ in range(_ROUNDS):
        members = np.eye(len(centres), dtype=np.float32)[_nearest(examples, centres)].T
        sizes = members @ np.ones(len(examples), np.float32)
        # A small group may be made of events, which would then pass for blood.
        kept = sizes >= min(_STEPS_A_PHASE / 2, sizes.max())
        centres = (members @ examples)[kept] / sizes[kept, None]
    nearest = _nearest(looks, centres)
    filled = np.bincount(nearest[among[middles]], minlength=len(centres)) > 0
    groups = (filled.cumsum() - 1).clip(min=0)[nearest]
    return np.asarray(groups[(np.arange(len(level)) // _STEP_FRAMES).clip(max=steps - 1)])


def _nearest(points: FloatArray, centres: FloatArray) -> IntArray:
    closeness = points @ centres.T
    closeness -= (centres**2).sum(axis=1) / 2
    return np.asarray(closeness.argmax(axis=1))


def _looks(block: Block, level: FloatArray, among: BoolArray) -> FloatArray:
    """For each step, the log power in a few bands at a few moments before and after it."""
    survey, steps = block.survey, len(level)
    by_shift = np.argsort(survey.shifts_hz)
    weight = np.sqrt(survey.spectrum[by_shift]) * survey.flow_band[by_shift]
    band = np.empty(len(weight), int)
    band[by_shift] = (weight.cumsum() - weight / 2) / weight.sum() * _BANDS
    bands = np.tile((band == np.arange(_BANDS)[:, None]) & survey.flow_band, _STEP_FRAMES).astype(np.float32)
    powers = bands @ block.powers[: steps * _STEP_FRAMES].reshape(steps, -1).T / (_STEP_FRAMES * level)
    # Capped at what blood reaches, an event looks like no more than a full band.
    caps = np.sort(powers[:, among])[:, [int(0.95 * among.sum())]]
    logs = np.log(np.minimum(powers, caps) + np.float32(0.3 / _BANDS))
    logs = (logs - logs.mean(axis=1, where=among, keepdims=True)) * among
    reach = max(_CONTEXT)
    padded = np.pad(logs, ((0, 0), (reach, reach)))
    return np.concatenate([padded[:, reach + step :][:, :steps] * (1 - abs(step) / 8) for step in _CONTEXT]).T
