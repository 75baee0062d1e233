"""A study's tables, and the same tables as Markdown, LaTeX and blocks of a page."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from dubio.base.arrays import FloatArray
from dubio.base.errors import listing
from dubio.models.hub import encoder_name
from dubio.report import Grid, Stat, counted
from dubio.workflows.study.design import DEFAULT_MODEL
from dubio.workflows.study.results import METRICS, Hindsight, Mean, Metric, Results

_SIDE_BY_SIDE = 6
_MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]<>|&~#$!]")
_LATEX_SPECIAL = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}"}
    | {"±": r"$\pm$", "−": "$-$", "–": "--"}
)


@dataclass(frozen=True)
class Entry:
    """A cell: a figure, its small print, and whether it stands out."""

    value: str
    detail: str = ""
    marked: bool = False


@dataclass(frozen=True)
class Tabulation:
    """A table whose first column holds names. `marking` says what a marked cell means."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Entry]]
    caption: str
    marking: str = ""

    def block(self) -> Grid:
        """For a page, where a star is the mark."""
        rows = [[Stat("★ " * each.marked + each.value, each.detail) for each in row] for row in self.rows]
        return Grid(self.header, rows, self.title, self._caption("A star"))

    def markdown(self) -> str:
        """With bold as the mark."""
        rule = [":--", *["--:"] * (len(self.header) - 1)]
        header, *rows = self._cells(markdown_text, "**{}**")
        lines = [f"| {' | '.join(cells)} |" for cells in (header, rule, *rows)]
        return "\n".join([f"## {markdown_text(self.title)}", "", *lines, "", markdown_text(self._caption("Bold")), ""])

    def latex(self) -> str:
        """A float, for a document that loads booktabs."""
        header, *rows = (" & ".join(cells) + r" \\" for cells in self._cells(latex_text, r"\textbf{{{}}}"))
        caption = latex_text(f"{self.title}. {self._caption('Bold')}")
        opening = [r"\begin{table}", r"\centering\small", rf"\caption{{{caption}}}"]
        tabular = [rf"\begin{{tabular}}{{l{'r' * (len(self.header) - 1)}}}", r"\toprule", header, r"\midrule", *rows]
        return "\n".join([*opening, *tabular, r"\bottomrule", r"\end{tabular}", r"\end{table}", ""])

    def _caption(self, mark: str) -> str:
        return f"{self.caption} {mark} marks {self.marking}." if self.marking else self.caption

    def _cells(self, text: Callable[[str], str], bold: str) -> list[list[str]]:
        def cell(entry: Entry) -> str:
            return f"{(bold if entry.marked else '{}').format(text(entry.value))} {text(entry.detail)}".strip()

        return [[text(name) for name in self.header], *([cell(entry) for entry in row] for row in self.rows)]


def markdown_text(text: str) -> str:
    r"""Text on one line, in which nothing is markup.

    Examples
    --------
    >>> print(markdown_text("a|b <i>"))
    a\|b \<i\>
    """
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", " ".join(text.split()))


def latex_text(text: str) -> str:
    r"""Text on one line, in which nothing is a command.

    Examples
    --------
    >>> print(latex_text(r"5% \input{x}"))
    5\% \textbackslash{}input\{x\}
    """
    return " ".join(text.split()).translate(_LATEX_SPECIAL)


def score_tables(results: Results, model: str) -> list[list[Tabulation]]:
    """Tables of means, each followed by its paired differences if there is more than one method.

    Each score has a table with a column for each level of noise. With one level, the scores are the columns.
    """
    methods, baseline = results.study.methods, results.study.baseline_method
    layouts: dict[str, dict[str, tuple[Metric, FloatArray]]] = {}
    for number, name in enumerate(results.metrics):
        metric, values = METRICS[name], results.values(name, model)
        if len(results.levels) == 1:
            title = results.levels[0] + (", other scores" if number >= _SIDE_BY_SIDE else "")
            layouts.setdefault(title, {})[metric.heading] = metric, values[:, 0]
        else:
            columns = zip([*results.levels, "Mean"], [*values.swapaxes(0, 1), values.mean(axis=1)], strict=True)
            layouts[metric.heading] = {heading: (metric, column) for heading, column in columns}
    return [
        [_means(titled(title, model), methods, columns)]
        + [_differences(titled(f"{title}, less {baseline}", model), methods, baseline, columns)] * (len(methods) > 1)
        for title, columns in layouts.items()
    ]


def hindsight_table(results: Results, found: Hindsight) -> Tabulation:
    """`auto` beside the informed choice at each level of noise."""
    accuracy, seeds, count = METRICS["accuracy"], results.study.seed_list, results.earlier_seeds

    def row(name: str, chosen: str, informed: FloatArray, auto: FloatArray) -> list[Entry]:
        means = [_spread(accuracy, values) for values in (informed, auto)]
        return [Entry(name), Entry(chosen), *means, _difference(accuracy, auto - informed)]

    rows = [row(*each) for each in zip(results.levels, found.chosen, found.informed, found.auto, strict=True)]
    rows += [row("Mean", "", found.informed.mean(axis=0), found.auto.mean(axis=0))] * (len(rows) > 1)
    return Tabulation(
        titled("auto against a user who knew the noise rate", found.model),
        ["Noise", "The user's choice", "Its accuracy (%)", "auto (%)", "Difference"],
        rows,
        f"At each level of noise the user takes the other method with the best test accuracy on seeds "
        f"{listing(seeds[:count])}. Both are then scored on seeds {listing(seeds[count:])}.",
        "a difference whose 95% interval leaves out 0",
    )


def titled(title: str, model: str) -> str:
    """A title with the model's name, if it has one."""
    return title if model == DEFAULT_MODEL else f"{encoder_name(model)}: {title}"


def _means(title: str, methods: Sequence[str], columns: Mapping[str, tuple[Metric, FloatArray]]) -> Tabulation:
    entries = [[Entry(method) for method in methods]]
    for metric, values in columns.values():
        means = np.array([Mean.of(seeds).value for seeds in values])
        best = (np.fmin if metric.lower_is_better else np.fmax).reduce(means)
        entries.append([_spread(metric, seeds, mean == best) for seeds, mean in zip(values, means, strict=True)])
    caption = f"Mean ± standard deviation over {counted(values.shape[1], 'seed')}, on the test split."
    return Tabulation(title, ["Method", *columns], list(zip(*entries, strict=True)), caption, "each column's best")


def _differences(
    title: str, methods: Sequence[str], baseline: str, columns: Mapping[str, tuple[Metric, FloatArray]]
) -> Tabulation:
    base = methods.index(baseline)
    rows = [
        [Entry(method), *(_difference(metric, values[at] - values[base]) for metric, values in columns.values())]
        for at, method in enumerate(methods)
        if at != base
    ]
    caption = f"The mean difference from {baseline} on the same split and noise, with its 95% interval over seeds."
    return Tabulation(title, ["Method", *columns], rows, caption, "an interval that leaves out 0")


def _spread(metric: Metric, values: FloatArray, marked: bool = False) -> Entry:
    mean = Mean.of(values)
    spread = f"± {metric.plain(mean.deviation)}" if mean.seeds > 1 else ""
    fewer = f" ({counted(mean.seeds, 'seed')})" if 0 < mean.seeds < len(values) else ""
    return Entry(metric.plain(mean.value), (spread + fewer).strip(), bool(marked))


def _difference(metric: Metric, differences: FloatArray) -> Entry:
    mean = Mean.of(differences)
    return Entry(metric.signed(mean.value), metric.interval(mean), mean.clear)
