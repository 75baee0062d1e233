"""The report on a panel's votes. It has no plots, which keeps matplotlib out of a quick command."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from dubio.base.errors import listing
from dubio.labels.consensus import Consensus, votes_of
from dubio.metrics import Estimate, RaterAgreement
from dubio.report.annotators import annotator_sections, annotator_sentences
from dubio.report.blocks import Bar, Block, Facts, Grid, Stat, Text, Tiles
from dubio.report.estimates import phrase, stat
from dubio.report.page import Page, Section
from dubio.report.palette import class_colours
from dubio.report.wording import chance, counted, decimal, percent
from dubio.results import Names

_SETTLED = 0.8
_SHOWN_ROWS = 12
# Landis and Koch's words, each for a κ up to this.
_STRENGTHS = {0.0: "poor", 0.2: "slight", 0.4: "fair", 0.6: "moderate", 0.8: "substantial", np.inf: "almost perfect"}


def write_votes_report(
    path: Path,
    consensus: Consensus,
    agreement: RaterAgreement | None,
    *,
    subtitle: str,
    settings: Mapping[str, str],
    names: Names,
    simulated: bool = False,
) -> list[str]:
    """Write the report as one HTML file, and return the sentences that it opens with."""
    votes = votes_of(consensus.labels)
    raters = tuple(names.show("rater", name) for name in votes.annotators)
    labels = replace(consensus.labels, votes=replace(votes, annotators=raters))
    consensus = replace(consensus, labels=labels)
    unsettled = int((labels.labelled & (labels.distributions.max(axis=1) < _SETTLED)).sum())
    sentences = [_how_well_they_agree(consensus, agreement), *annotator_sentences(consensus), _next_step(unsettled)]
    stats = [
        Stat(f"{labels.labelled.sum():,}", counted(consensus.votes.sum(), "vote"), "Items"),
        *([_kappa_stat(agreement)] if agreement else []),
        *([stat(agreement.krippendorff_alpha, decimal, "Krippendorff's α")] if agreement else []),
        Stat(f"{unsettled:,}", f"less than {percent(_SETTLED, 0)} sure", "Unsettled items"),
    ]
    sections = [
        Section("The consensus", _by_class(consensus)),
        Section("Agreement", [_agreement(agreement, ordered=labels.ordered)] if agreement else []),
        *annotator_sections(consensus),
        Section("Where one more opinion would help most", [_ask_again(consensus, names)]),
        Section("How this was made", [Facts(settings)]),
    ]
    Page("What the votes add up to", sentences, sections, [Tiles(stats)], subtitle, simulated).write(path)
    return sentences


def _headline_kappa(agreement: RaterAgreement) -> tuple[str, Estimate]:
    """The κ to quote, and its name. Between grades, a near miss is no full disagreement."""
    if agreement.weighted_kappa is None:
        return "Fleiss' κ", agreement.fleiss_kappa
    return "Weighted κ", agreement.weighted_kappa


def _kappa_stat(agreement: RaterAgreement) -> Stat:
    name, kappa = _headline_kappa(agreement)
    return stat(kappa, decimal, name)


def _how_well_they_agree(consensus: Consensus, agreement: RaterAgreement | None) -> str:
    who = counted((consensus.annotators.votes > 0).sum(), "rater") if votes_of(consensus.labels).named else "Raters"
    text = f"{who} gave {counted(consensus.votes.sum(), 'vote')} on {counted(consensus.labels.labelled.sum(), 'item')}."
    if agreement is None or np.isnan(agreement.fleiss_kappa.value):
        return text
    name, kappa = _headline_kappa(agreement)
    strength = next(word for bound, word in _STRENGTHS.items() if round(kappa.value, 2) <= bound)
    return (
        f"{text} Two raters of the same item agree {percent(agreement.pairwise.value, 0)} of the time. "
        f"Beyond chance that is {strength} agreement. {name} is {phrase(kappa, decimal)}."
    )


def _next_step(unsettled: int) -> str:
    sure = f"{percent(_SETTLED, 0)} sure"
    if not unsettled:
        return (
            f"The consensus is at least {sure} of every item. Next: train on consensus.csv, or use it as a reference."
        )
    return (
        f"The consensus is less than {sure} of {counted(unsettled, 'item')}. Next: get one more opinion on those "
        "with the highest ask_again in consensus.csv."
    )


def _by_class(consensus: Consensus) -> list[Block]:
    labels = consensus.labels
    given, width = labels.given[labels.labelled], len(labels.classes)
    tallies = votes_of(labels).counts(len(labels), width)[labels.labelled]
    items = np.bincount(given, minlength=width)
    unsettled = np.bincount(given[labels.distributions[labels.labelled].max(axis=1) < _SETTLED], minlength=width)
    rows: list[list[str | Bar]] = [
        [
            name,
            percent(votes),
            f"{count:,}",
            Bar(count / len(given), percent(count / len(given)), colour=colour),
            f"{doubted:,}",
        ]
        for (name, colour), votes, count, doubted in zip(
            class_colours(labels.classes).items(), tallies.sum(axis=0) / tallies.sum(), items, unsettled, strict=True
        )
    ]
    overruled = int((tallies[np.arange(len(given)), given] < tallies.max(axis=1) - 1e-9).sum())
    text = (
        "A vote counts for more when its rater seldom gives that answer by mistake. "
        f"The consensus departs from a plain majority on {counted(overruled, 'item') if overruled else 'no item'}."
    )
    return [Text(text), Grid(["Class", "Share of votes", "Items", "Share of items", "Unsettled"], rows)]


def _agreement(agreement: RaterAgreement, *, ordered: bool) -> Grid:
    alpha = (
        "The same, with near grades counting in part (ordinal)."
        if ordered
        else "The same, in a form made for missing votes."
    )
    rows: list[list[str | Stat]] = [
        ["Unanimous", "Items on which every vote is the same.", percent(agreement.unanimous)],
        ["Pairwise agreement", "How often two raters of an item give the same answer.", stat(agreement.pairwise)],
        ["Fleiss' κ", "Agreement beyond chance: 0 is none and 1 is perfect.", stat(agreement.fleiss_kappa, decimal)],
    ]
    if agreement.weighted_kappa is not None:
        meaning = "The same, with far misses costing most (quadratic weights)."
        rows.append(["Weighted κ", meaning, stat(agreement.weighted_kappa, decimal)])
    rows.append(["Krippendorff's α", alpha, stat(agreement.krippendorff_alpha, decimal)])
    caption = (
        f"On the {counted(agreement.items, 'item')} with two or more raters. Small figures are 95% intervals. "
        "Where one class is rare, κ and α can be low although raters mostly agree."
    )
    return Grid(["Measure", "What it says", "Value"], rows, caption=caption, text_columns=2)


def _ask_again(consensus: Consensus, names: Names) -> Grid:
    labels = consensus.labels
    tallies = votes_of(labels).counts(len(labels), len(labels.classes))
    rows: list[list[str]] = []
    waiting = np.ones(len(labels), dtype=bool)
    while waiting.any() and len(rows) < _SHOWN_ROWS:
        first = np.argmax(np.where(waiting, consensus.ask_again, -1))
        tally, chances = tallies[first], labels.distributions[first]
        alike = (tallies == tally).all(axis=1) & (labels.distributions == chances).all(axis=1)
        waiting &= ~alike
        votes = [f"{tally[at]:.3g} for “{labels.classes[at]}”" for at in np.argsort(-tally, kind="stable") if tally[at]]
        likeliest = [
            f"“{labels.classes[at]}”, {chance(chances[at])}" * bool(chances[at]) for at in np.argsort(-chances)[:2]
        ]
        rows.append([names.listing("sample", labels.items[alike]), listing(votes, 4) or "none", *likeliest])
    caption = (
        "Ranked by how much one more vote from a typical rater is expected to reduce the doubt. "
        "Items that the same raters judged alike share a row."
    )
    return Grid(["Items", "Votes", "Consensus", "Next likeliest"], rows, caption=caption, text_columns=4)
