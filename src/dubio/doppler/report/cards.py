"""Each event's spectrogram and sound, small enough for thousands to share a page."""

import io
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
import soundfile
from PIL import Image, ImageDraw, ImageFont

from dubio.base.arrays import Array
from dubio.doppler.batch import Batch
from dubio.doppler.clips import RANGE_DB, at_rate, read_clip, shades
from dubio.doppler.physics import Probe
from dubio.doppler.report.naming import clock, colours, short_names, shown_class
from dubio.report import Block, Card, Fold, Gallery, Text, chance, counted, data_uri, decimal

MOST_CARDS = 5000

_OPEN_CARDS = 20
_CARDS_A_FOLD = 120
_SIDE = 160
_AUDIO_HZ = 8000
_CAPTION = (
    "Each picture spans 250 ms, with velocity in cm/s upwards and the flow's own direction above the line. "
    f"The colours cover {RANGE_DB} dB, from a little under the blood's level."
)


def event_blocks(batch: Batch, folder: Path) -> list[Block]:
    """The events that most need a look, and then all of each recording's in order, folded away."""
    hits, names = batch.hits.assign(shown=shown_class(batch.hits)), short_names(batch)
    if hits.empty:
        return [Text(f"No event reached {batch.threshold_db:g} dB.")]
    urgency = hits.assign(check=hits.get("check", False), embolus=hits["kind"] == "embolus")
    ranked = urgency.sort_values(["check", "embolus", "intensity_db"], ascending=False, kind="stable").index
    kept, palette = hits.loc[ranked[:MOST_CARDS].sort_values()], colours(batch)
    cards = {index: _card(hit, folder, palette[hit["shown"]]) for index, hit in kept.to_dict("index").items()}

    blocks: list[Block] = [Text(_CAPTION)]
    if len(hits) > MOST_CARDS:
        rest = f"{MOST_CARDS:,} of the {len(hits):,} events are shown: those to check, then emboli, the loudest first."
        blocks.append(Text(f"{rest} All are in hits.csv, with their clips.", caution=True))
    if len(hits) <= _OPEN_CARDS and len(names) == 1:
        return [*blocks, Gallery(list(cards.values()))]
    to_check = int(urgency["check"].sum())
    first = ranked[: min(to_check or _OPEN_CARDS // 2, _OPEN_CARDS)]
    title = f"To check ({len(first)} of {to_check:,})" if to_check else "The loudest, emboli first"
    blocks.append(Gallery([_placed(cards[at], names[str(hits["recording"][at])], names) for at in first], title=title))
    for recording, own in kept.groupby("recording", sort=False):
        for start in range(0, len(own), _CARDS_A_FOLD):
            part = own.iloc[start : start + _CARDS_A_FOLD]
            blocks.append(Fold(_fold_title(names[str(recording)], part), [Gallery([cards[at] for at in part.index])]))
    return blocks


def _placed(card: Card, name: str, names: Mapping[str, str]) -> Card:
    return (
        card if len(names) == 1 else Card(card.title, {"In": name, **card.facts}, card.image, card.audio, card.colour)
    )


def _fold_title(name: str, hits: pd.DataFrame) -> str:
    emboli, times = int((hits["kind"] == "embolus").sum()), hits["time_s"]
    what = f"{counted(emboli, 'embolus', 'emboli')}, {counted(len(hits) - emboli, 'artifact')}"
    return f"{name}, {clock(times.min())[:-3]} to {clock(times.max())[:-3]}: {what}"


def _card(hit: Mapping[Any, Any], folder: Path, colour: str) -> Card:
    facts = {
        "Level": f"{'≥ ' * hit['clipped']}{hit['intensity_db']:.0f} dB, {hit['duration_ms']:.0f} ms",
        "Speed": f"{decimal(hit['velocity_cm_s'], 0)} cm/s",
    }
    if hit["reason"]:
        facts["Artifact"] = hit["reason"]
    if "predicted" in hit:
        facts["Model"] = f"{chance(hit['p_' + hit['predicted']])} {hit['predicted']}"
    if hit.get("reviewed"):
        facts["Reviewed"] = hit["reviewed"]
    if hit.get("check"):
        facts["Check"] = hit["check_reason"]
    signal, sample_rate = read_clip(folder / hit["path"])
    probe = Probe(hit["probe_mhz"], hit["angle"])
    reach_hz = max(140 * probe.hz_per_cm_s, 1.2 * abs(hit["frequency_hz"]))
    picture = _picture(at_rate(signal, sample_rate, 2 * reach_hz), reach_hz / probe.hz_per_cm_s)
    sound = _sound(signal, sample_rate, _AUDIO_HZ if reach_hz < _AUDIO_HZ / 2 else 2 * _AUDIO_HZ)
    return Card(f"{clock(hit['time_s'])} {hit['shown']}", facts, picture, sound, colour)


def _picture(signal: Array, reach_cm_s: float) -> str:
    image = Image.fromarray(shades(signal)).resize((_SIDE, _SIDE), Image.Resampling.BILINEAR)
    image.putpalette(_palette())
    image = image.convert("RGB")
    image.paste((225, 225, 225), mask=_axis(round(reach_cm_s)))
    image.save(buffer := io.BytesIO(), "JPEG", quality=62)
    return data_uri(buffer.getvalue(), "image/jpeg")


@cache
def _palette() -> bytes:
    return bytes(matplotlib.colormaps["inferno"](np.arange(256), bytes=True)[:, :3].tobytes())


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
