"""The folder layout of the paper's authors: `participants.csv`, and `sub-N/ses-N/<run>/` with a JSON file an event."""

import math
from collections import defaultdict
from pathlib import Path

import pandas as pd

from dubio.base.errors import InputError
from dubio.base.files import read_json
from dubio.labels.folders import SIGNAL_SUFFIXES, sample_files
from dubio.tables import Table, read_table

PARTICIPANTS = "participants.csv"

_CLASSES = {"A": "artifact", "EG": "gaseous", "ES": "solid"}
_ID_COLUMNS = ("participant_id", "participant", "subject_id", "subject", "sub", "id")


def event_files(root: Path) -> list[Path]:
    """The JSON files within the sessions."""
    if not root.is_dir():
        raise InputError(f"{root} is not a folder. Give the one that holds sub-1, sub-2 and so on.")
    return sorted(root.glob("sub-*/ses-*/*/**/[!.]*.json"))


def read_events(root: Path) -> Table:
    """A label table of the events, with their scores scaled to sum to 1 and their participants' columns."""
    samples: dict[tuple[str, ...], list[Path]] = defaultdict(list)
    for file in sample_files(root) if root.is_dir() else ():
        samples[*file.parts[:3], file.stem].append(file)
    rows = []
    for path in event_files(root):
        event, within = read_json(path), path.relative_to(root)
        if not isinstance(event, dict) or "type" not in event:
            continue  # It describes the run, and is no event.
        if not (own := samples[*within.parts[:3], path.stem]):
            raise InputError(f"{path} has no sound or picture of the same name in its run's folder. Add it there.")
        sample = min(own, key=lambda file: (file.suffix.lower() not in SIGNAL_SUFFIXES, file.parent != within.parent))
        place = dict(zip(("patient", "session", "run"), within.parts, strict=False))
        rows.append({"path": sample.as_posix(), **place, **_scores(path, event["type"])})
    if not rows:
        raise InputError(f"{root} holds no events: there is no sub-N/ses-N/<run>/ with JSON files that have a type.")
    frame = pd.DataFrame(rows)
    if (root / PARTICIPANTS).exists():
        participants = _participants(root / PARTICIPANTS).reindex(frame["patient"].map(_subject_key))
        frame = frame.join(participants.drop(columns=frame.columns, errors="ignore").reset_index(drop=True))
    return Table.of(frame, str(root), root)


def _scores(path: Path, given: object) -> dict[str, float]:
    """Ties stay ties, and an event with no score at all is unlabelled."""
    problem = InputError(
        f'{path}: type is {given!r}. It must hold scores from 0 up, as {{"A": 0, "EG": 0.3, "ES": 0.7}}.'
    )
    if not isinstance(given, dict) or not given.keys() <= _CLASSES.keys():
        raise problem
    try:
        scores = {f"p_{name}": float(given.get(key) or 0) for key, name in _CLASSES.items()}
    except (TypeError, ValueError):
        raise problem from None
    total = sum(scores.values())
    if min(scores.values()) < 0 or not math.isfinite(total):
        raise problem
    return {name: round(score / total, 6) if total else math.nan for name, score in scores.items()}


def _participants(path: Path) -> pd.DataFrame:
    table = read_table(path, _ID_COLUMNS)
    column = next((name for name in _ID_COLUMNS if name in table), table.columns[0])
    keys = pd.Index([_subject_key(name) for name in table.text(column)])
    if keys.has_duplicates:
        row = int(keys.duplicated().argmax())
        raise table.error(row, f"{table.text(column)[row]} is listed twice. Keep one row for each participant.")
    return pd.DataFrame({name: table.text(name) for name in table.columns if name != column}, index=keys)


def _subject_key(name: str) -> str:
    return name.casefold().removeprefix("sub-").lstrip("0")
