"""The section on samples that occur more than once, and what the opening says of them."""

import numpy as np
import pandas as pd

from dubio.audit import Audit
from dubio.base.arrays import IntArray
from dubio.base.errors import listing
from dubio.labels import Labels
from dubio.labels.copies import number_copies
from dubio.report.blocks import Block, Card, Gallery, Grid, Row, Text
from dubio.report.findings import Findings
from dubio.report.media import preview_uri
from dubio.report.page import Section
from dubio.report.palette import class_colours
from dubio.report.wording import counted
from dubio.results import Names

_SHOWN_GROUPS, _SHOWN_COPIES = 20, 4


def copy_sentences(findings: Findings) -> list[str]:
    """How many copies there are, what was done about them, and how many groups' labels conflict."""
    labels, sentences = findings.labels, []
    groups = pd.Series(number_copies(labels.copies, len(labels)))
    if groups.count():
        sentences.append(f"{groups.count():,} samples are copies or near copies, in {counted(groups.max(), 'group')}.")
        if not labels.leaked.any():
            sentences.append("Each group stays on one side of every split and fold.")
        if joined := _joined_patients(labels):
            sentences.append(f"{joined:,} patients share a copy with another, and are split together with that one.")
    if leaked := (labels.leaked & labels.labelled).sum():
        sentences.append(
            f"The split column separates copies, so the scores leave out {counted(leaked, 'held-out sample')} with a "
            "copy in the training or validation split."
        )
    if findings.audit and (differing := sum(each.labels_differ for each in findings.audit.duplicates)):
        sentences.append(f"Copies carry different labels in {counted(differing, 'group')}.")
    return sentences


def copies_section(findings: Findings) -> Section:
    """The groups whose labels conflict, in pictures where there are any, and those that cross the split."""
    if not (audit := findings.audit):
        return Section("Copies", [])
    blocks: list[Block] = []
    if conflicting := [each.items for each in audit.duplicates if each.labels_differ]:
        text = "Each group is one sample under several names, with labels that differ. Look at them again."
        blocks += [Text(text + _cut(conflicting)), _conflicts(findings, audit, conflicting[:_SHOWN_GROUPS])]
    if crossing := [each.items for each in audit.duplicates if each.cross_split]:
        caption = f"Put each group on one side, or remove the split column.{_cut(crossing)}"
        blocks.append(
            _table(audit.labels, findings.names, crossing[:_SHOWN_GROUPS], "Copies on two sides of the split", caption)
        )
    return Section("Copies", blocks)


def _joined_patients(labels: Labels) -> int:
    if labels.patients is None:
        return 0
    group_of_patient = labels.groups[np.unique(labels.patient_codes, return_index=True)[1]]
    return int((np.bincount(group_of_patient)[group_of_patient] > 1).sum())


def _conflicts(findings: Findings, audit: Audit, groups: list[IntArray]) -> Block:
    labels, samples, names = audit.labels, findings.samples, findings.names
    rows = pd.Index(findings.labels.items).get_indexer(pd.Index(labels.items))
    if samples is None or samples.preview(int(rows[groups[0][0]])) is None:
        return _table(labels, names, groups, "Copies whose labels conflict")
    numbers, colours = number_copies(labels.copies, len(labels)), class_colours(labels.classes)

    def card(item: int) -> Card:
        preview, given = samples.preview(int(rows[item])), labels.classes[labels.given[item]]
        facts = {"Given": given} | (
            {} if labels.patients is None else {"Patient": names.show("patient", labels.patients[item])}
        )
        title = names.show("sample", labels.items[item])
        return Card(title, facts, preview_uri(preview) if preview else "", colour=colours[given])

    def gallery(items: IntArray) -> Gallery:
        # One of each label comes first, so that the conflict shows however many copies there are.
        shown = items[np.argsort(pd.Series(labels.given[items]).duplicated(), kind="stable")][:_SHOWN_COPIES]
        caption = f"And {len(items) - len(shown):,} more." if len(items) > len(shown) else ""
        return Gallery([card(item) for item in shown], title=f"Copy group {numbers[items[0]]}", caption=caption)

    return Row([gallery(items) for items in groups])


def _table(labels: Labels, names: Names, groups: list[IntArray], title: str, caption: str = "") -> Grid:
    rows = [
        [
            names.listing("sample", labels.items[items]),
            listing(dict.fromkeys(labels.classes[at] for at in labels.given[items])),
            *([] if labels.split is None else [listing(dict.fromkeys(labels.split[items]))]),
        ]
        for items in groups
    ]
    return Grid(["Samples", "Labelled", "Split"][: len(rows[0])], rows, title, caption, text_columns=3)


def _cut(groups: list[IntArray]) -> str:
    if len(groups) <= _SHOWN_GROUPS:
        return ""
    return f" These are the first {_SHOWN_GROUPS} of {len(groups):,}; copy_group in audit.csv marks them all."
