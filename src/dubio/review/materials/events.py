"""The events that `dubio doppler detect` found."""

from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd

from dubio.base.arrays import BoolArray, FloatArray, TextArray
from dubio.base.errors import InputError, listing
from dubio.doppler.batch import Batch
from dubio.doppler.clips import read_clip
from dubio.doppler.hits import is_artifact
from dubio.doppler.pictures import event_colours
from dubio.labels import Labels, one_hot, read_labels
from dubio.labels.columns import ROLES
from dubio.report.wording import decimal
from dubio.results import Workspace
from dubio.review.docket import Docket, given_names, offering
from dubio.review.materials.material import Material, Showing, cells_of, file_digest, file_names, opinion_in
from dubio.review.materials.verdicts import LABELS, REVIEWED_BY, Verdicts, label_table
from dubio.review.materials.views import Json, event_view
from dubio.tables import Table, read_table

EMBOLUS, ARTIFACT = "embolus", "artifact"


class Events(Material):
    """`hits.csv`. An event's given label is the one in its `label` column, or else its kind by the criteria."""

    noun = "event"

    def __init__(self, path: Path, showing: Showing) -> None:
        self.table = table = _read_hits(path)
        opinion, artifacts = opinion_in(table), table.text("kind") == ARTIFACT
        typed = read_labels(table, required=False, repeats="never").labels
        classes = [*(showing.classes or opinion or [EMBOLUS]), *typed.classes]
        labels = offering(typed, classes if any(map(is_artifact, classes)) else [*classes, ARTIFACT])
        own_names = given_names(labels) if typed.classes else np.full(len(table), "", dtype=object)
        stated = np.where(labels.labelled, own_names, table.text("kind"))
        moments = zip(table.text("recording"), table.numbers("time_s"), strict=True)
        items = np.array([f"{recording}@{time_s:.4f}" for recording, time_s in moments], dtype=object)

        def fits(name: str) -> BoolArray:
            return np.asarray(np.where(labels.labelled, own_names == name, artifacts == is_artifact(name)))

        doubt = np.sum([column * ~fits(name) for name, column in opinion.items()], axis=0) if opinion else None
        self.docket = Docket(
            replace(_with_kinds(labels, artifacts), items=items),
            stated=stated,
            suggested=table.text("predicted") if opinion else np.full(len(table), "", dtype=object),
            fitting={name: fits(name) for name in labels.classes},
            usefulness=_usefulness(table, opinion, doubt, artifacts),
            doubt=doubt,
            opinion=opinion,
            flags={"to check": table.truths("check"), "clipped": table.truths("clipped")},
            groups={"Recording": file_names(table.text("recording"))},
        )

    @property
    def colours(self) -> dict[str, str]:
        """As in the report, but in the order of the keys."""
        colours = event_colours(self.docket.labels.classes)
        return {name: colours[name] for name in self.docket.labels.classes}

    @property
    def content(self) -> object:
        """With the other tables from which the counts are made."""
        return super().content, [self.table.folder / name for name in ("recordings.csv", "gaps.csv")]

    def name(self, index: int) -> str:
        """The recording's file name and the moment."""
        from dubio.doppler.report.naming import clock

        row = self.table.take(np.array([index]))
        return f"{PurePosixPath(row.text('recording')[0]).name} at {clock(row.numbers('time_s')[0])}"

    def identity(self, index: int) -> str:
        """The clip's digest."""
        return file_digest(self._clip(index))

    def facts(self, index: int, *, blind: bool) -> dict[str, str]:
        """The measurements and, unless blind, whose event it is and what the criteria and the model made of it."""
        row, cells = self.table.take(np.array([index])), cells_of(self.table, index)

        def measured(column: str, unit: str, digits: int = 0) -> str:
            return f"{decimal(row.numbers(column)[0], digits)} {unit}"

        facts = {
            "Intensity": "≥ " * bool(row.truths("clipped")[0]) + measured("intensity_db", "dB", 1),
            "Duration": measured("duration_ms", "ms"),
            "Velocity": measured("velocity_cm_s", "cm/s"),
            "Travelled": measured("sample_volume_length_mm", "mm", 1),
        }
        told = {"Patient": "patient", "Side": "side", "Artifact since": "reason", "To check": "check_reason"}
        return facts | {name: cells[column] for name, column in told.items() if column in cells and not blind}

    def view(self, index: int, *, small: bool) -> Json:
        """The clip."""
        try:
            signal, sample_rate = read_clip(self._clip(index))
        except (InputError, IndexError) as error:
            raise self.table.error(index, f"{self._clip(index)} cannot be read as an I/Q clip.") from error
        return event_view(signal, sample_rate, self.table.take(np.array([index])), small=small)

    def export(self, work: Workspace, verdicts: Verdicts) -> list[str]:
        """`labels.csv` to train on; and the events, the counts and the report as the reviewers have them."""
        from dubio.doppler.report import write_report

        batch = Batch.read(self.table.folder)
        batch = replace(batch, hits=_reviewed(batch.hits, verdicts), reviewed_classes=verdicts.classes)
        models = [name for name in ("predicted", "refer", "check", "check_reason") if name in batch.hits]
        without = [*models, *(f"p_{name}" for name in self.docket.opinion), "label", "reviewed"]
        others = self._moved(batch.hits.drop(columns=[*without, REVIEWED_BY]), work)
        work.write_table(LABELS, label_table(self.docket.labels, verdicts, others))
        work.write_table("hits.csv", self._moved(batch.hits, work))
        work.write_table("recordings.csv", self._moved(batch.counted(), work))
        clips = [str((self.table.folder / path).resolve()) for path in batch.hits["path"]]
        summary = write_report(
            work.staged / "report.html", replace(batch, hits=batch.hits.assign(path=clips)), work.names
        )
        embolic = [name for name in verdicts.classes if not is_artifact(name) and name != EMBOLUS]
        counting = [f"Answers of {listing(embolic)} count as emboli."] * bool(embolic)
        return [*summary, *counting, f"To teach a model these classes, train on {work.folder / LABELS}."]

    def _clip(self, index: int) -> Path:
        path = self.table.take(np.array([index])).paths("path")[0]
        if path is None:
            raise self.table.error(index, "path is empty.")
        return path

    def _moved(self, frame: pd.DataFrame, work: Workspace) -> pd.DataFrame:
        """A frame whose paths start from the reviewed folder, with paths that start from the export's."""
        paths = frame[[name for name in ("recording", "path") if name in frame]]
        moved = Table.of(paths, folder=self.table.folder).carried(work.folder)
        return frame.assign(**{name: moved[name].to_numpy() for name in paths.columns})


def _read_hits(path: Path) -> Table:
    with path.open("rb") as file:
        if not (file.readline() and file.readline()):
            raise InputError(f"{path} lists no events, so there is nothing to review.")
    return read_table(path, [*ROLES, "recording", "kind"])


def _with_kinds(labels: Labels, artifacts: BoolArray) -> Labels:
    """Where no label was typed, the kind is the label, if it is on offer. A model's guess never is."""
    artifact = next(at for at, name in enumerate(labels.classes) if is_artifact(name))
    embolus = labels.classes.index(EMBOLUS) if EMBOLUS in labels.classes else -1
    kinds = one_hot(np.where(artifacts, artifact, embolus), len(labels.classes))
    typed = labels.labelled
    distributions = np.where(typed[:, None], labels.distributions, kinds)
    return replace(labels, distributions=distributions, weights=np.where(typed, labels.weights, 1))


def _usefulness(
    table: Table, opinion: dict[str, FloatArray], doubt: FloatArray | None, artifacts: BoolArray
) -> FloatArray:
    if doubt is not None:
        return np.asarray(doubt + 1 - np.max(list(opinion.values()), axis=0))
    # Emboli make the count, and the faintest are the likeliest to be speckle. An artifact may be a loud embolus.
    intensity_db = np.nan_to_num(table.numbers("intensity_db"))
    return np.where(artifacts, intensity_db - 1000, -intensity_db)


def _reviewed(hits: pd.DataFrame, verdicts: Verdicts) -> pd.DataFrame:
    """The hits with the reviewers' class and kind. Where they are evenly torn, the criteria's kind stands."""
    applied = verdicts.applied
    artifact = verdicts.distributions[:, [is_artifact(name) for name in verdicts.classes]].sum(axis=1)
    decided = applied & ~np.isclose(artifact, 0.5)
    kinds: TextArray = np.where(decided, np.where(artifact > 0.5, ARTIFACT, EMBOLUS), hits["kind"].to_numpy(object))
    # "40% artifact, 30% gas, 30% solid" is an embolus, and must not be counted among the artifacts by its class.
    fitting = np.array([is_artifact(name) for name in verdicts.classes]) == (kinds == ARTIFACT)[:, None]
    names = np.where(
        applied, np.array(verdicts.classes, dtype=object)[(verdicts.distributions * fitting).argmax(1)], ""
    )
    changes: dict[str, Any] = {
        "kind": kinds,
        "reason": hits["reason"].where(kinds == hits["kind"], ""),
        "reviewed": names,
        REVIEWED_BY: np.where(applied, verdicts.reviewers, ""),
    }
    if "check" in hits:
        changes |= {"check": hits["check"] & ~applied, "check_reason": hits["check_reason"].where(~applied, "")}
    return hits.assign(**changes)
