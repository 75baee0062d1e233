"""The section on the labels that look wrong."""

import numpy as np
import pandas as pd

from dubio.audit import Audit
from dubio.base.arrays import BoolArray, IntArray
from dubio.report.blocks import Bar, Block, Card, Gallery, Grid, Row, Text
from dubio.report.findings import Findings
from dubio.report.media import preview_uri
from dubio.report.page import Section
from dubio.report.palette import class_colours
from dubio.report.suspects import suspect_blocks
from dubio.report.wording import chance, percent

_SHOWN_SAMPLES = 15
_SHOWN_ROWS = 12
_CANNOT_TELL = (
    "Where classes overlap, a right label on a hard case looks just like a wrong label. Only a second look can tell "
    "them apart. If labels are wrong, they are likeliest among those below. Go by their order, not by their doubt."
)


def doubts_section(findings: Findings) -> Section:
    """Where the flagged labels are, and the most doubtful samples."""
    title = "Labels to look at again"
    if not (audit := findings.audit) or audit.reference:
        return Section(title, [])
    blocks: list[Block] = [
        Text(
            "Each label was judged by a model that never trained on it, and is flagged when it is more likely wrong "
            "than right. A flag is a reason to look again, not a correction. audit.csv lists every label."
        )
    ]
    if audit.wrong_labels.wide:
        blocks.append(Text(_CANNOT_TELL, caution=True))
    if audit.ambiguous is not None and audit.ambiguous.any() and audit.flagged.any():
        blocks.append(_ambiguity(audit, audit.ambiguous & audit.labels.labelled))
    if audit.flagged.any():
        blocks.append(Row([_flags_by_class(audit), _commonest_confusions(audit)]))
    return Section(title, [*blocks, _most_doubtful(findings, audit), *suspect_blocks(audit, findings.names)])


def _ambiguity(audit: Audit, ambiguous: BoolArray) -> Text:
    return Text(
        f"Clear-cut flags: {(audit.flagged & ~ambiguous).sum():,}. Flags on ambiguous samples, where no class stands "
        f"out and a second reader may be unsure too: {(audit.flagged & ambiguous).sum():,}. "
        f"Ambiguous samples that are not flagged: {(ambiguous & ~audit.flagged).sum():,}."
    )


def _flags_by_class(audit: Audit) -> Grid:
    labels, width = audit.labels, len(audit.labels.classes)
    given = np.bincount(labels.given[labels.labelled], minlength=width)
    flagged = np.bincount(labels.given[audit.flagged], minlength=width)
    shares = flagged / given.clip(min=1)
    colours = list(class_colours(labels.classes).values())
    rows: list[list[str | Bar]] = [
        [
            labels.classes[at],
            f"{flagged[at]:,} of {given[at]:,}",
            Bar(shares[at] / shares.max(), percent(shares[at]), colour=colours[at]),
        ]
        for at in np.argsort(-shares, kind="stable")[:_SHOWN_ROWS]
        if given[at]
    ]
    title = "Flags in each class" if width <= _SHOWN_ROWS else "The classes with the highest share of flags"
    return Grid(["Given", "Flagged", "Share"], rows, title)


def _commonest_confusions(audit: Audit) -> Grid:
    labels, width = audit.labels, len(audit.labels.classes)
    given = labels.given[labels.labelled]
    expected = np.stack([np.bincount(given, column, width) for column in audit.posterior[labels.labelled].T], axis=1)
    np.fill_diagonal(expected, 0)
    commonest = np.argsort(-expected, axis=None, kind="stable")[: min(_SHOWN_ROWS, max(width, 6))]
    rows: list[list[str | Bar]] = [
        [labels.classes[said], labels.classes[true], Bar(count / expected.max(), f"{count:,.0f}")]
        for said, true in zip(*np.divmod(commonest, width), strict=True)
        if (count := expected[said, true]) > 0.5
    ]
    return Grid(["Given", "Likely truth", "Estimated number"], rows, "The commonest confusions", text_columns=2)


def _most_doubtful(findings: Findings, audit: Audit) -> Block:
    shown = audit.ranking[: _SHOWN_SAMPLES * (2 if audit.flagged.sum() > 10 * _SHOWN_SAMPLES else 1)]
    items, verdicts = audit.labels.items[shown], _verdicts(audit, shown)
    title = f"The {len(shown)} most doubtful labels"
    caption = "Doubt is the chance that the given label is wrong."

    rows = pd.Index(findings.labels.items).get_indexer(pd.Index(items))
    previews = [] if findings.samples is None else [findings.samples.preview(int(row)) for row in rows]
    titles = [findings.names.show("sample", item) for item in items]
    if not any(previews):
        cells = [[item, *verdict.values()] for item, verdict in zip(titles, verdicts, strict=True)]
        return Grid(["Sample", *verdicts[0]], cells, title, caption, text_columns=3)
    cards = [
        Card(item, verdict, preview_uri(preview) if preview else "")
        for item, verdict, preview in zip(titles, verdicts, previews, strict=True)
    ]
    return Gallery(cards, any(preview and preview.kind == "trace" for preview in previews), title, caption)


def _verdicts(audit: Audit, shown: IntArray) -> list[dict[str, str]]:
    """With no flag there is nothing to suggest, so the model's own answer is shown."""
    classes, flagged = audit.labels.classes, audit.flagged
    heading, others = ("Suggested", audit.suggested) if flagged.any() else ("Model", audit.predictions.predicted)
    return [
        {
            "Given": classes[audit.labels.given[at]],
            heading: classes[others[at]] if flagged[at] or not flagged.any() else "no change",
            "Doubt": chance(audit.error_probability[at])
            + (", ambiguous" if audit.ambiguous is not None and audit.ambiguous[at] else ""),
        }
        for at in shown
    ]
