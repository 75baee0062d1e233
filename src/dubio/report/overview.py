"""The section on the data and their split."""

import numpy as np

from dubio.base.arrays import BoolArray
from dubio.labels import Labels
from dubio.metrics.agreement import likeliest
from dubio.report.blocks import Bar, Block, Fold, Grid, Text
from dubio.report.page import Section
from dubio.report.palette import class_colours
from dubio.report.wording import counted, percent

_PARTS = {"train": "Training", "valid": "Validation", "test": "Test"}
_UNFOLDED_CLASSES = 12


def data_section(labels: Labels) -> Section:
    """How many samples and patients each class and each part of the split has."""
    parts = {title: rows for part, title in _PARTS.items() if (rows := labels.within(part)).any()}
    parts = (parts if len(parts) > 1 else {}) | {"All" if len(parts) > 1 else "Samples": labels.labelled}
    counts = np.array([likeliest(labels.distributions[rows]).sum(axis=0) for rows in parts.values()]).T
    shares = counts[:, -1] / max(counts[:, -1].sum(), 1)
    classes: list[list[str | Bar]] = [
        [name, *(f"{count:,.0f}" for count in row), Bar(share / (shares.max() or 1), percent(share), colour=colour)]
        for (name, colour), row, share in zip(class_colours(labels.classes).items(), counts, shares, strict=True)
    ]
    totals = [["All classes", *(f"{count:,.0f}" for count in counts.sum(axis=0)), ""]]
    if labels.patients is not None:
        totals.append(["Patients", *(f"{_patients(labels, rows):,}" for rows in parts.values()), ""])

    header = ["Class", *parts, "Share"]
    blocks: list[Block] = [Text(" ".join(_description(labels, split=len(parts) > 1)))]
    if len(classes) <= _UNFOLDED_CLASSES:
        blocks.append(Grid(header, [*classes, *totals]))
    else:
        blocks += [Grid(["", *parts], [row[:-1] for row in totals]), Fold("Each class", [Grid(header, classes)])]
    return Section("Data", blocks)


def _patients(labels: Labels, rows: BoolArray) -> int:
    return len(np.unique(labels.patient_codes[rows]))


def _description(labels: Labels, *, split: bool) -> list[str]:
    kind = ("grade", "grades") if labels.ordered else ("class", "classes")
    sentences = [f"{counted(labels.labelled.sum(), 'labelled sample')} in {counted(len(labels.classes), *kind)}."]
    if unlabelled := int((~labels.labelled).sum()):
        sentences.append(f"Another {unlabelled:,} {'has' if unlabelled == 1 else 'have'} no label.")
    if labels.votes and labels.votes.named:
        sentences.append(f"The labels combine the answers of {counted(len(labels.votes.annotators), 'rater')}.")
    if labels.soft:
        sentences.append(
            "A label that is shared between classes is counted here under its likeliest, and ties are shared."
        )
    if labels.patients is None:
        sentences.append(
            "No patients were named, so each sample is taken to come from a different one. "
            "If some share a patient, add a patient column: without it the scores flatter the model."
        )
    elif split:
        sentences.append("No patient is in more than one part of the split.")
    return sentences
