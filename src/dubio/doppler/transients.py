"""Finding the stretches of a block that speckle cannot explain.

An embolus is one scatterer, so its echo is a short tone, and the best test for it is a filter matched to such a tone.
The spectrogram picks out moments worth a look; a bank of tones of several lengths then judges each.
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from scipy.ndimage import grey_closing, maximum_filter1d, uniform_filter1d

from dubio.base.arrays import Array, BoolArray, FloatArray, IntArray
from dubio.doppler.block import Block
from dubio.doppler.blood import Blood
from dubio.doppler.frames import Framing, power_of

# Scores are powers over the blood's mean in the same filter, so speckle passes s with a chance of exp(-s).
# An hour offers some 10^8 tries.
SIGNIFICANT = 18.2
_WORTH_A_LOOK = 7.0
_STILL_SOUNDING = 5.0
_BEYOND_DOUBT = 60.0
_TONE_REACH_S = 0.028
# Gaussian tones: (σ in ms, handicap, delays in ms, detunings in Hz, sweeps in Hz/s), in steps that lose at most 15% of
# a score. A long embolus has score to spare, so the long tones are asked for more, and the brief ones for less.
_TONES = (
    (1, 1.0, np.linspace(-6, 6, 13), (-260, -130, 0, 130, 260), (0,)),
    (2, 1.0, np.linspace(-6, 6, 7), (-65, 0, 65), (0,)),
    (4, 1.06, np.linspace(-6, 6, 5), (-35, 0, 35), (0,)),
    (8, 1.17, (-7, 0, 7), np.linspace(-36, 36, 5), (-3000, 0, 3000)),
)


@dataclass(frozen=True)
class Transient:
    """The frames in which something sounds, and those among them in which it is within 6 dB of its loudest."""

    frames: range
    core: range


def find_transients(block: Block, blood: Blood) -> list[Transient]:
    """The transients in a block, in order."""
    whitened = block.powers / blood.to_beat(slice(None))
    bins = whitened.argmax(axis=1)
    narrow = np.take_along_axis(whitened, bins[:, None], axis=1)[:, 0] * blood.present
    broad = uniform_filter1d(block.totals / blood.power, 3) * blood.present
    hop, frames = block.survey.framing.hop, len(bins)
    brief = np.maximum.reduceat(block.envelope[hop // 2 :], np.arange(frames + 1) * hop)[:-1] / blood.power

    peaks = (narrow > _WORTH_A_LOOK) & (narrow == maximum_filter1d(narrow, 3))
    peaks |= (brief > 5) & (brief == maximum_filter1d(brief, 3)) & blood.present
    scores = np.where(peaks, narrow, 0)
    doubtful = np.flatnonzero(peaks & (narrow < _BEYOND_DOUBT))
    scores[doubtful] = _tone_scores(block, blood, doubtful, bins[doubtful])
    scores /= _tail_weight(block, blood, scores > SIGNIFICANT)
    # Interference spread over every frequency stands out in none.
    scores = np.maximum(scores, np.where(broad == maximum_filter1d(broad, 5), broad * SIGNIFICANT / 8, 0))
    strength = np.maximum(narrow, 2 * broad)
    return _grouped(np.flatnonzero(scores > SIGNIFICANT), strength, block.survey.shifts_hz[bins])


@lru_cache(maxsize=4)
def _tone_bank(framing: Framing) -> tuple[Array, FloatArray, Array]:
    """The (samples, tones) filters, their (bins, tones) power response, and a cycle of the first bin's carrier."""
    reach = round(_TONE_REACH_S * framing.sample_rate)
    times = np.arange(-reach, reach + 1) / framing.sample_rate
    grid = [(sigma, handicap, *each) for sigma, handicap, *steps in _TONES for each in product(*map(np.array, steps))]
    sigma, handicap, delay, detuning, sweep = np.array(grid).T[..., None]
    tones = np.exp(-0.5 * ((1000 * times - delay) / sigma) ** 2 + 2j * np.pi * (detuning + sweep * times / 2) * times)
    # The response is finer than a bin: work it out on a finer grid, and give each bin its part.
    finer = 9
    response = np.roll(power_of(fft.fft(tones, finer * framing.size)), finer // 2, axis=1)
    response = response.reshape(len(tones), framing.size, finer).mean(axis=2) * handicap
    cycle = np.exp(-2j * np.pi * np.arange(framing.size) / framing.size).astype(np.complex64)
    return tones.conj().T.astype(np.complex64), response.T.astype(np.float32), cycle


def _tone_scores(block: Block, blood: Blood, frames: IntArray, bins: IntArray) -> FloatArray:
    """The best score of any tone near each frame and bin."""
    framing = block.survey.framing
    filters, response, cycle = _tone_bank(framing)
    length = len(filters)
    starts = ((frames + 1) * framing.hop - length // 2).clip(0, len(block.signal) - length)
    used, which = np.unique(bins, return_inverse=True)
    carriers = cycle[np.outer(used, np.arange(length)) % framing.size]
    matched = power_of((sliding_window_view(block.signal, length)[starts] * carriers[which]) @ filters)
    from_bin = (bins[:, None] + np.arange(framing.size)) % framing.size
    speckle = np.take_along_axis(blood.to_beat_nearby(frames), from_bin, axis=1) @ response
    return np.asarray((matched / speckle).max(axis=1, initial=0))


def _tail_weight(block: Block, blood: Blood, significant: BoolArray) -> float:
    """How much further than Gaussian speckle this blood strays from its mean: 1 or more."""
    band = block.survey.flow_band
    calm = np.flatnonzero(blood.calm & ~maximum_filter1d(significant, 25))[::3]
    to_beat = blood.to_beat_nearby(calm)
    tested = (blood.expected(calm) > 0.7 * to_beat) & band
    if (count := int(np.count_nonzero(tested))) < 2000:
        return 1.1  # With so little blood to learn from, its mean is itself in doubt.
    passed = int(np.count_nonzero(tested & (block.powers[calm] > 6 * to_beat)))
    # A tail that is heavy at 6 is heavier still at 18.
    return max(1.0, 6 / float(np.log(count / max(passed, 1)))) ** 2


def _grouped(peaks: IntArray, strength: FloatArray, shifts_hz: FloatArray) -> list[Transient]:
    """Join peaks with no real lull between them, and let each group reach as far as it sounds."""
    if not len(peaks):
        return []
    # A bubble's echo beats, and may fall silent for a frame or two.
    bridged = grey_closing(strength, (3,))
    bridged[peaks] = bridged[peaks].clip(min=_STILL_SOUNDING)
    # Beats come at one pitch, some 20 to 150 times a second; two emboli are further apart, or at two pitches.
    apart = (np.diff(peaks) > 5) | (np.abs(np.diff(shifts_hz[peaks])) > 400)
    breaks = _breaks(peaks, bridged, apart)
    cuts = [first + bridged[first:last].argmin() for first, last in zip(peaks[breaks], peaks[breaks + 1], strict=True)]
    silent = np.concatenate([[-1], np.flatnonzero(bridged < _STILL_SOUNDING), [len(strength)]])
    firsts = silent[np.searchsorted(silent, peaks[np.append(0, breaks + 1)]) - 1] + 1
    stops = silent[np.searchsorted(silent, peaks[np.append(breaks, -1)], side="right")]
    firsts, stops = np.maximum(firsts, [0, *cuts]), np.minimum(stops, [*cuts, len(strength)])
    transients = []
    for first, stop in zip(firsts.tolist(), stops.tolist(), strict=True):
        if len(sounding := strength[first:stop]):
            core = first + np.flatnonzero(sounding >= sounding.max() / 4)
            transients.append(Transient(range(first, stop), range(core[0], core[-1] + 1)))
    return transients


def _breaks(peaks: IntArray, strength: FloatArray, apart: BoolArray) -> IntArray:
    """The peaks that end an event: the blood returns after them, or there is a deep lull before a distinct peak."""
    lulls = np.minimum.reduceat(strength, peaks)[:-1]
    ahead = maximum_filter1d(strength, 13, origin=-6)[peaks[1:]]
    breaks, highest = [], 0.0
    for index, (height, lull, coming) in enumerate(
        zip(strength[peaks].tolist(), lulls.tolist(), ahead.tolist(), strict=False)
    ):
        highest = max(highest, height)
        deep = max(_STILL_SOUNDING, min(highest, coming) / 12 if apart[index] else 0)
        if lull < deep and peaks[index + 1] - peaks[index] > 3:
            breaks.append(index)
            highest = 0
    return np.array(breaks, dtype=int)
