"""A card for each event, folded away where there are many."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from dubio.doppler.batch import Batch
from dubio.doppler.pictures import RANGE_DB
from dubio.doppler.report.media import references
from dubio.doppler.report.naming import clock, colours, shown_class
from dubio.report import Block, Card, Fold, Gallery, Text, chance, counted, decimal

MOST_CARDS = 5000

_OPEN_CARDS = 20
_CARDS_A_FOLD = 100
_CAPTION = (
    "Each picture spans 250 ms, with velocity in cm/s upwards and the flow's own direction above the line. "
    f"The colours cover {RANGE_DB} dB, from a little under the blood's level. A level marked ≥ was clipped."
)


def event_blocks(batch: Batch, names: Mapping[str, str]) -> list[Block]:
    """The events that most need a look, and then all of each recording's in order, folded away."""
    hits = batch.hits.assign(shown=shown_class(batch.hits)).reset_index(drop=True)
    if hits.empty:
        return [Text(f"No event reached {batch.threshold_db:g} dB.")]
    urgency = hits.assign(check=hits.get("check", False), embolus=hits["kind"] == "embolus")
    ranked = urgency.sort_values(["check", "embolus", "intensity_db"], ascending=False, kind="stable").index
    kept, palette = hits.loc[ranked[:MOST_CARDS].sort_values()], colours(batch)
    cards = {
        at: _card(at, hit, palette[hit["shown"]]) for at, hit in zip(kept.index, kept.to_dict("records"), strict=True)
    }

    blocks: list[Block] = [Text(_CAPTION)]
    if len(hits) > MOST_CARDS:
        rest = f"{MOST_CARDS:,} of the {len(hits):,} events are shown: those to check, then emboli, the loudest first."
        blocks.append(Text(f"{rest} All are in hits.csv, with their clips.", caution=True))
    if len(hits) <= _OPEN_CARDS and len(names) == 1:
        return [*blocks, Gallery(list(cards.values()))]
    to_check = int(urgency["check"].sum())
    first = ranked[: min(to_check or _OPEN_CARDS // 2, _OPEN_CARDS)]
    places = [{"In": names[recording]} if len(names) > 1 else {} for recording in hits["recording"][first]]
    opening = [replace(cards[at], facts={**place, **cards[at].facts}) for at, place in zip(first, places, strict=True)]
    title = f"To check ({len(first)} of {to_check:,})" if to_check else "The loudest, emboli first"
    blocks.append(Gallery(opening, title=title))
    for recording, own in kept.groupby("recording", sort=False):
        for start in range(0, len(own), _CARDS_A_FOLD):
            part = own.iloc[start : start + _CARDS_A_FOLD]
            blocks.append(Fold(_fold_title(names[str(recording)], part), [Gallery([cards[at] for at in part.index])]))
    return blocks


def _fold_title(name: str, hits: pd.DataFrame) -> str:
    emboli, times = int((hits["kind"] == "embolus").sum()), hits["time_s"]
    what = f"{counted(emboli, 'embolus', 'emboli')}, {counted(len(hits) - emboli, 'artifact')}"
    return f"{name}, {clock(times.min())[:-3]} to {clock(times.max())[:-3]}: {what}"


def _card(position: int, hit: Mapping[Any, Any], colour: str) -> Card:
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
    return Card(f"{clock(hit['time_s'])} {hit['shown']}", facts, *references(position), colour)
