"""The items of an audit or a consensus: images, signals, or rows with nothing to look at."""

import hashlib
import json
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from dubio.base.files import read_json
from dubio.inputs import Reading, read_samples
from dubio.inputs.features import INPUT_ROW, read_features
from dubio.labels import Labels, Sheet, read_labels
from dubio.labels.columns import ROLES
from dubio.labels.scores import class_columns
from dubio.results import Workspace
from dubio.review.docket import Docket, given_names, likeliest, offering
from dubio.review.materials.material import Material, Showing, cells_of, file_digest
from dubio.review.materials.verdicts import LABELS, REVIEWED_BY, Verdicts, label_table
from dubio.review.materials.views import Json, event_view, image_view, trace_view, values_view
from dubio.tables import Table, read_table

_AUDIT_COLUMNS = ("given", "suggested", "error_probability", "flagged", "predicted", "ambiguous")
_CONSENSUS_COLUMNS = ("votes", "ask_again")
# A table with one of these lists Doppler clips.
_DOPPLER_COLUMNS = ("probe_mhz", "intensity_db")
_CLEAR_MAJORITY = 2 / 3


class Rows(Material):
    """A table with a row for each item. `findings` names the columns that its command added."""

    def __init__(self, table: Table, docket: Docket, findings: tuple[str, ...], showing: Showing) -> None:
        self.table, self._showing = table, showing
        self._findings = (*findings, *class_columns(table))
        sheet = Sheet(docket.labels, table, (*ROLES, *self._findings))
        self._features = None if showing.features is None else read_features(showing.features, sheet)
        earlier = table.text(REVIEWED_BY) != "" if REVIEWED_BY in table else np.zeros(len(table), bool)
        flags = {**docket.flags, "reviewed before": earlier}
        self.docket = replace(docket, usefulness=docket.usefulness - earlier, flags=flags)

    def title(self, index: int, *, blind: bool) -> str:
        """With nothing to look at, even a blind reviewer needs the name, to look the item up elsewhere."""
        return super().title(index, blind=blind and self._file(index) is not None)

    def name(self, index: int) -> str:
        """The item's name, without the folders if it is its file's path."""
        name, path = super().name(index), self._file(index)
        return path.name if path and name.endswith(path.name) else name

    def identity(self, index: int) -> str:
        """A file's digest. A name alone, such as a row number, means something only in the very same table."""
        path = self._file(index)
        return file_digest(path) if path else self._table_digest

    def facts(self, index: int, *, blind: bool) -> dict[str, str]:
        """The table's own columns. Any of them might hold a label, so a blind reviewer gets none."""
        hidden = {*self._findings, "item", "path", "label", "split", INPUT_ROW} - {"votes"}
        cells = {} if blind else cells_of(self.table, index)
        shown = {name: cell for name, cell in cells.items() if name not in hidden}
        item = self.docket.labels.items[index]
        return shown if blind or item == self.name(index) else shown | {"item": item}

    def view(self, index: int, *, small: bool) -> Json:
        """The file, read as training reads it."""
        if "path" not in self.table or (self._features is not None and self._file(index) is None):
            return values_view(self._features, index)
        row = self.table.take(np.array([index]))
        sheet, like = Sheet(Labels.of(np.zeros((1, 0)), ()), row), self._preprocessing
        reading = Reading(sample_rate=self._showing.sample_rate or like.get("sample_rate"))
        preview = read_samples(sheet, reading=reading, like=like if like.get("kind") == "images" else None).preview(0)
        assert preview is not None
        if preview.kind == "image":
            return image_view(preview.data, small=small)
        if len(preview.data) == 2 and preview.sample_rate and any(name in row for name in _DOPPLER_COLUMNS):
            return event_view(preview.data[0] + 1j * preview.data[1], preview.sample_rate, row, small=small)
        return trace_view(preview, small=small)

    def export(self, work: Workspace, verdicts: Verdicts) -> list[str]:
        """`labels.csv`, in the order of the table that the command was given."""
        frame = label_table(self.docket.labels, verdicts, self.table.carried(work.folder, without=self._findings))
        order = np.argsort(self.table.numbers(INPUT_ROW), kind="stable") if INPUT_ROW in self.table else slice(None)
        work.write_table(LABELS, frame.iloc[order])
        return [f"Train on {work.folder / LABELS}, as on the first table."]

    def _file(self, index: int) -> Path | None:
        path = self.table.take(np.array([index])).paths("path")[0] if "path" in self.table else None
        return path if path and path.is_file() else None

    @cached_property
    def _preprocessing(self) -> dict[str, Any]:
        return dict(_run_beside(self.table).get("preprocessing", {}))

    @cached_property
    def _table_digest(self) -> str:
        labels = self.docket.labels
        patients = [""] * len(labels) if labels.patients is None else labels.patients
        rows = sorted(zip(labels.items, self.docket.stated, patients, strict=True))
        return hashlib.sha256(json.dumps(rows).encode()).hexdigest()


def read_audit(path: Path, showing: Showing) -> Rows:
    """`audit.csv`, by the chance that the label is wrong."""
    table = read_table(path, [*ROLES, *_AUDIT_COLUMNS])
    labels = _labels(table, showing)
    doubt, flagged = np.nan_to_num(table.numbers("error_probability")), table.truths("flagged")
    docket = Docket(
        labels,
        stated=table.text("given"),
        suggested=np.where(flagged, table.text("suggested"), table.text("predicted")),
        fitting=likeliest(labels),
        usefulness=doubt,
        doubt=doubt,
        flags={"likely wrong": flagged, "ambiguous": table.truths("ambiguous")},
    )
    return Rows(table, docket, _AUDIT_COLUMNS, showing)


def read_consensus(path: Path, showing: Showing) -> Rows:
    """`consensus.csv`, by how much one more opinion would help."""
    table = read_table(path, [*ROLES, *_CONSENSUS_COLUMNS])
    labels = _labels(table, showing)
    sureness = labels.distributions.max(axis=1)
    docket = Docket(
        labels,
        stated=given_names(labels),
        suggested=np.full(len(labels), "", dtype=object),
        fitting=likeliest(labels),
        usefulness=np.nan_to_num(table.numbers("ask_again")),
        doubt=1 - sureness,
        flags={"divided": labels.labelled & (sureness < _CLEAR_MAJORITY), "no votes": ~labels.labelled},
    )
    return Rows(table, docket, _CONSENSUS_COLUMNS, showing)


def _labels(table: Table, showing: Showing) -> Labels:
    labels = read_labels(table, repeats="never").labels
    return offering(labels, showing.classes or _run_beside(table).get("classes", ()))


def _run_beside(table: Table) -> dict[str, Any]:
    path = table.folder / "run.json"
    return dict(read_json(path)) if path.is_file() else {}
