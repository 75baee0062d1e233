"""Samples in the form in which the page draws them. Files are always decoded, never passed on."""

import io
from typing import Any

import numpy as np
import soundfile
from PIL import Image

from dubio.base.arrays import Array
from dubio.doppler.clips import at_rate
from dubio.doppler.physics import PAPER_PROBE_MHZ, Probe
from dubio.doppler.pictures import picture_reach_hz, shade_palette, shades
from dubio.inputs import Features, Preview
from dubio.report.media import data_uri, image_uri
from dubio.tables import Table

Json = dict[str, Any]

_LARGE_SIDE, _SMALL_SIDE = 4096, 360
# Up to this size an image is shown enlarged, where JPEG's blocks would pass for texture.
_LOSSLESS_PIXELS = 640**2
_LARGE_POINTS, _SMALL_POINTS = 40_000, 4000
_MOST_CHANNELS, _SMALL_CHANNELS = 32, 3
_MOST_FEATURES, _RANKED_AMONG = 200, 2000
_AUDIO_HZ = 32_000
_LOWEST_AUDIBLE_RATE_HZ, _LONGEST_SOUND_S = 2000, 60


def image_view(pixels: Array, *, small: bool) -> Json:
    """An image."""
    side = _SMALL_SIDE if small else _LARGE_SIDE
    lossless = max(pixels.shape[:2]) <= side and pixels.shape[0] * pixels.shape[1] <= _LOSSLESS_PIXELS
    return {"kind": "image", "picture": _png(Image.fromarray(pixels)) if lossless else image_uri(pixels, side)}


def trace_view(preview: Preview, *, small: bool) -> Json:
    """A signal's channels, with its sound if it is one that can be heard."""
    channels, rate = preview.data[: _SMALL_CHANNELS if small else _MOST_CHANNELS], preview.sample_rate
    length = channels.shape[1]
    view = {
        "kind": "trace",
        "channels": _thinned(channels, _SMALL_POINTS if small else _LARGE_POINTS // int(np.sqrt(len(channels)))),
        "hidden": len(preview.data) - len(channels),
        "extent": length / rate if rate else length,
        "unit": "s" if rate else "points",
    }
    if small or not rate or rate < _LOWEST_AUDIBLE_RATE_HZ or length > _LONGEST_SOUND_S * rate:
        return view
    return view | {"sound": _sound(channels.mean(axis=0) - channels.mean(), rate)}


def event_view(signal: Array, sample_rate: float, row: Table, *, small: bool) -> Json:
    """An I/Q clip's spectrogram, trace and sound. Its `row` may tell of the probe and of the event's frequency."""
    mhz, angle, shift_hz = (
        row.numbers(name)[0] if name in row else np.nan for name in ("probe_mhz", "angle", "frequency_hz")
    )
    probe = Probe(mhz if mhz > 0 else PAPER_PROBE_MHZ, np.nan_to_num(angle))
    reach_hz = picture_reach_hz(probe, np.nan_to_num(shift_hz))
    picture = Image.fromarray(shades(at_rate(signal, sample_rate, 2 * reach_hz), columns=400, rows=256))
    picture.putpalette(shade_palette())
    duration_s = len(signal) / sample_rate
    view = {
        "kind": "event",
        "picture": _png(picture),
        "reach": reach_hz / probe.hz_per_cm_s,
        "extent": 1000 * duration_s,
        "assumedMhz": None if mhz > 0 else PAPER_PROBE_MHZ,
        "sound": _sound(signal, sample_rate),
    }
    return view if small else view | {"channels": _thinned(signal.real[None], _LARGE_POINTS)}


def values_view(features: Features | None, index: int) -> Json:
    """An item's features, each with its rank from 0 to 1 among all the items'."""
    if features is None:
        return {"kind": "values", "values": []}
    values = features.values[:, :_MOST_FEATURES]
    own, others = values[index], values[:: 1 + len(values) // _RANKED_AMONG]
    ranks = ((others < own).mean(axis=0) + (others <= own).mean(axis=0)) / 2
    names = features.preprocessing.names or [f"Column {at}" for at in range(len(own))]
    shown = map(features.preprocessing.decode, names, own.tolist())
    return {"kind": "values", "values": list(zip(names, shown, ranks.tolist(), strict=False))}


def _thinned(channels: Array, points: int) -> list[list[float]]:
    """At most so many values a channel. Each pair is a stretch's lowest and highest, so that no spike is lost."""
    if channels.shape[1] > points:
        starts = np.linspace(0, channels.shape[1], points // 2, endpoint=False).astype(int)
        extremes = [each.reduceat(channels, starts, axis=1) for each in (np.minimum, np.maximum)]
        channels = np.stack(extremes, axis=2).reshape(len(channels), -1)
    digits = 4 - int(np.log10(np.ptp(channels, axis=1).min() or 1))
    return list(channels.astype(float).round(digits).tolist())


def _sound(signal: Array, sample_rate: float) -> str:
    audio = at_rate(signal, sample_rate, _AUDIO_HZ).real
    # A sound that starts or stops at once clicks, and a click is what the listener is listening for.
    steps = np.arange(len(audio))
    audio = audio * (np.minimum(steps, steps[::-1]) / (0.008 * _AUDIO_HZ)).clip(max=1)
    soundfile.write(buffer := io.BytesIO(), 0.9 * audio / max(np.abs(audio).max(), 1e-20), _AUDIO_HZ, format="WAV")
    return data_uri(buffer.getvalue(), "audio/wav")


def _png(image: Image.Image) -> str:
    image.save(buffer := io.BytesIO(), "PNG", compress_level=1)
    return data_uri(buffer.getvalue(), "image/png")
