"""The report on a model and its labels."""

from pathlib import Path

from dubio.report.blocks import Facts
from dubio.report.copies import copies_section
from dubio.report.doubts import doubts_section
from dubio.report.findings import Findings
from dubio.report.opening import headline, opening_sentences
from dubio.report.overview import data_section
from dubio.report.page import Page, Section
from dubio.report.performance import performance_sections
from dubio.report.plots import training_charts


def write_report(path: Path, findings: Findings) -> list[str]:
    """Write the report as one HTML file, and return the sentences that it opens with."""
    sentences = opening_sentences(findings)
    sections = [
        data_section(findings.labels),
        *performance_sections(findings),
        Section("Training", training_charts(findings.history)),
        doubts_section(findings),
        copies_section(findings),
        *findings.sections,
        Section("How this was made", [Facts(findings.settings)] if findings.settings else []),
    ]
    Page(findings.title, sentences, sections, headline(findings), findings.subtitle, findings.simulated).write(path)
    return sentences
