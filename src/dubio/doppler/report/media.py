"""Each event's spectrogram and sound, small enough for thousands to share a page.

A card holds only a reference to them. They are made as the page is written, so memory does not grow with their number.
"""

import io
import re
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from PIL import Image, ImageDraw, ImageFont

from dubio.base.arrays import Array
from dubio.base.files import atomic
from dubio.doppler.clips import at_rate, read_clip
from dubio.doppler.physics import Probe
from dubio.doppler.pictures import picture_reach_hz, shade_palette, shades
from dubio.report import data_uri

_SIDE = 160
_AUDIO_HZ = 8000
# Users' text cannot pass for a reference, since its quotation marks are escaped.
_REFERENCE = re.compile(r'(?<=src=")(image|audio):(\d+)(?=")')


def references(position: int) -> tuple[str, str]:
    """What stands for the picture and the sound of the hit at that position."""
    return f"image:{position}", f"audio:{position}"


def write_with_media(path: Path, html: str, hits: pd.DataFrame) -> None:
    """Write a page, whole or not at all, with each reference replaced by what it stands for."""
    clips, shifts_hz, mhz, angles = (hits[name].tolist() for name in ("path", "frequency_hz", "probe_mhz", "angle"))
    first, *rest = _REFERENCE.split(html)
    with atomic(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        file.write(first)
        for medium, at, following in zip(rest[0::3], map(int, rest[1::3]), rest[2::3], strict=True):
            signal, sample_rate = read_clip(path.parent / clips[at])
            probe = Probe(mhz[at], angles[at])
            reach_hz = picture_reach_hz(probe, shifts_hz[at])
            if medium == "image":
                file.write(_picture(at_rate(signal, sample_rate, 2 * reach_hz), reach_hz / probe.hz_per_cm_s))
            else:
                file.write(_sound(signal, sample_rate, _AUDIO_HZ if reach_hz < _AUDIO_HZ / 2 else 2 * _AUDIO_HZ))
            file.write(following)


def _picture(signal: Array, reach_cm_s: float) -> str:
    image = Image.fromarray(shades(signal)).resize((_SIDE, _SIDE), Image.Resampling.BILINEAR)
    image.putpalette(shade_palette())
    image = image.convert("RGB")
    image.paste((225, 225, 225), mask=_axis(round(reach_cm_s)))
    image.save(buffer := io.BytesIO(), "JPEG", quality=62)
    return data_uri(buffer.getvalue(), "image/jpeg")


@cache
def _axis(reach_cm_s: int) -> Image.Image:
    pen = ImageDraw.Draw(mask := Image.new("L", (_SIDE, _SIDE)))
    pen.line([(0, _SIDE // 2), (_SIDE, _SIDE // 2)], fill=110)
    tick = 100 * max(int(reach_cm_s * 0.8) // 100, 1)
    for velocity in (tick, -tick):
        height = _SIDE / 2 * (1 - velocity / reach_cm_s)
        pen.line([(0, height), (4, height)], fill=255)
        pen.text((7, height), str(velocity), fill=255, font=ImageFont.load_default(10), anchor="lm")
    return mask


def _sound(signal: Array, sample_rate: int, audio_hz: int) -> str:
    audio = at_rate(signal, sample_rate, audio_hz).real
    # µ-law keeps the blood audible beside a loud bubble, at one byte a sample.
    soundfile.write(
        buffer := io.BytesIO(), 0.9 * audio / max(np.abs(audio).max(), 1e-20), audio_hz, "ULAW", format="WAV"
    )
    return data_uri(buffer.getvalue(), "audio/wav")
