"""How events look, alike in the report and on the review page."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from dubio.base.arrays import Array
from dubio.doppler.hits import is_artifact
from dubio.doppler.physics import Probe
from dubio.inputs.spectrogram import spectrogram_db
from dubio.report.palette import class_colours

RANGE_DB = 45
_LEAST_REACH_CM_S = 140
_ARTIFACT_COLOUR = "#9aa5b1"


def event_colours(classes: Sequence[str]) -> dict[str, str]:
    """A colour for each class. Artifacts come last and are grey, so that emboli stand out."""
    artifacts = dict.fromkeys(filter(is_artifact, classes), _ARTIFACT_COLOUR)
    return class_colours([name for name in classes if name not in artifacts]) | artifacts


def picture_reach_hz(probe: Probe, shift_hz: float) -> float:
    """How far a spectrogram reaches each way: past the blood's velocities, and past the event's own shift."""
    return max(_LEAST_REACH_CM_S * probe.hz_per_cm_s, 1.2 * abs(shift_hz))


def shades(signal: Array, *, columns: int = 100, rows: int | None = None) -> Array:
    """A clip's spectrogram as bytes that span `RANGE_DB` from a little under the blood, with forward flow on top.

    It has at least about that many columns, and `rows` if that is more than its frequencies.
    """
    size = max(len(signal) // 18, 16)
    levels = spectrogram_db(signal, size, hop=max(len(signal) // columns, 1), bins=max(rows or 0, size))[::-1]
    return np.asarray(((levels - np.quantile(levels, 0.85) + 14) * 255 / RANGE_DB).clip(0, 255), np.uint8)


@cache
def shade_palette() -> bytes:
    """The red, green and blue of each of the 256 `shades`."""
    import matplotlib  # Slow to import, and most reviews show no events.

    return bytes(matplotlib.colormaps["inferno"](np.arange(256), bytes=True)[:, :3].tobytes())
