"""The section that sets the model beside the panel of raters."""

from dubio.metrics.raters import MOST_RATERS, Match, RaterComparison
from dubio.report.blocks import Block, Fold, Grid, Stat, Text
from dubio.report.estimates import phrase, stat
from dubio.report.page import Section
from dubio.report.wording import decimal, percent
from dubio.results import Names

_UNFOLDED_RATERS = 12


def rater_verdict(comparison: RaterComparison) -> str:
    """Whether the model is as good as a rater, in words."""
    match = comparison.pooled
    if match.difference.low > 0:
        verdict = "The model agrees with the raters more often than they do with each other"
    elif match.difference.high < 0:
        verdict = "The model is not as good as the average rater"
    else:
        verdict = "These data cannot tell the model from the average rater"
    return (
        f"{verdict}: it matches the other raters' majority {percent(match.model.value)} of the time, and a rater "
        f"{percent(match.rater.value)}. The difference in points is {phrase(match.difference, _points)}."
    )


def raters_section(comparison: RaterComparison | None, names: Names) -> Section:
    """The model against each rater."""
    title = "Is the model as good as a rater?"
    if comparison is None:
        return Section(title, [])
    header = ["Rater", "Answers", "The rater agrees", "The model agrees", "Model less rater, points", "Better"]
    pooled = _row("All raters", comparison.pooled)
    each = [_row(names.show("rater", name), match) for name, match in comparison.each.items()]
    blocks: list[Block] = [
        Text(
            "Each rater in turn is left out of the panel. That rater and the model are then both scored against "
            "the majority of the others, on the same samples. An interval that spans 0 does not prove them equal: "
            "its lower end is how much worse the model could be."
        )
    ]
    if len(each) <= _UNFOLDED_RATERS:
        return Section(title, [*blocks, Grid(header, [pooled, *each])])
    fold = f"The {MOST_RATERS} raters who answered most" if len(each) == MOST_RATERS else "Each rater"
    return Section(title, [*blocks, Grid(header, [pooled]), Fold(fold, [Grid(header, each)])])


def _row(name: str, match: Match) -> list[str | Stat]:
    better = "model" if match.difference.low > 0 else "rater" if match.difference.high < 0 else "unclear"
    return [name, f"{match.answers:,}", stat(match.rater), stat(match.model), stat(match.difference, _points), better]


def _points(difference: float) -> str:
    return "+" * (round(100 * difference, 1) > 0) + decimal(100 * difference, 1)
