"""Where doubtful labels come from: patients and annotators."""

from collections.abc import Sequence

from dubio.audit import Audit
from dubio.audit.sources import Source, doubtful_annotators, doubtful_patients
from dubio.report.blocks import Bar, Block, Grid, Row
from dubio.report.wording import counted, percent
from dubio.results import Names

_SHOWN_ROWS = 12


def suspect_sentences(audit: Audit) -> list[str]:
    """What stands out, if anything does. They name nobody, since a run's manifest keeps its summary."""
    return [
        f"More than their share of the doubt falls on {counted(len(sources), noun)}, whom the report lists."
        for noun, sources in _sources(audit).items()
    ]


def suspect_blocks(audit: Audit, names: Names) -> list[Block]:
    """A table for each kind of suspect that there is."""
    tables = [_source_table(noun, sources, names) for noun, sources in _sources(audit).items()]
    return [Row(tables)] if tables else []


def _sources(audit: Audit) -> dict[str, list[Source]]:
    found = {"patient": doubtful_patients(audit), "annotator": doubtful_annotators(audit)}
    return {noun: sources for noun, sources in found.items() if sources}


def _source_table(noun: str, sources: Sequence[Source], names: Names) -> Grid:
    rows: list[list[str | Bar]] = [
        [
            names.show("rater" if noun == "annotator" else noun, source.name),
            f"{source.labels:,}",
            Bar(share := min(source.wrong / max(source.labels, 1), 1), percent(share, 0)),
        ]
        for source in sources[:_SHOWN_ROWS]
    ]
    caption = f"They have more wrong labels than chance explains.{_cut(len(sources))}"
    return Grid([noun.title(), "Labels", "Expected to be wrong"], rows, f"{noun.title()}s who stand out", caption)


def _cut(count: int) -> str:
    return f" These are the first {_SHOWN_ROWS} of {count:,}." if count > _SHOWN_ROWS else ""
