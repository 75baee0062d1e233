"""The plots of a model's scores and of its training."""

from collections.abc import Mapping, Sequence
from itertools import groupby

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from dubio.metrics import Evaluation
from dubio.metrics.probabilities import Referral, Reliability
from dubio.metrics.scores import ClassScores
from dubio.report.blocks import Block, Chart, Row
from dubio.report.figures import chart, drawing
from dubio.report.palette import ACCENT, INK, MUTED, class_colours
from dubio.report.wording import decimal, percent
from dubio.results import Epoch

_MOST_CURVES = 12
_EXAMPLE_REFERRED = 0.2
_HEIGHT_INCHES = {2: 3.2, 3: 2.7}


def roc_chart(evaluation: Evaluation, columns: int) -> Chart:
    """Each class against the rest; of many classes, those that are told apart worst."""
    classes = {name: each for name, each in evaluation.scores.classes.items() if np.isfinite(each.auc.value)}
    colours = class_colours(list(evaluation.scores.classes))
    caption = "Each class against the rest."
    if len(colours) == 2:
        # The two curves are mirror images.
        shown = [name for name in classes if name in evaluation.positive] or list(classes)[1:]
        caption = f"With {''.join(shown)} as the positive class."
    elif len(colours) > _MOST_CURVES:
        shown = sorted(classes, key=lambda name: classes[name].auc.value)[: _MOST_CURVES // 2]
        colours, caption = class_colours(shown), f"The {len(shown)} classes with the lowest AUC, each against the rest."
    else:
        shown = list(classes)
    curves: list[tuple[str, ClassScores, str]] = [(name, classes[name], colours[name]) for name in shown]
    if evaluation.merged and len(evaluation.positive) > 1:
        curves.append((" + ".join(evaluation.positive), evaluation.merged, INK))

    with drawing(columns, _HEIGHT_INCHES[columns]) as figure:
        axes = _unit_square(figure, "False positives (1 − specificity)", "Sensitivity")
        for _, scores, colour in curves:
            axes.plot(scores.roc.false_positive_rate, scores.roc.sensitivity, color=colour)
            axes.plot(1 - scores.specificity.value, scores.sensitivity.value, "o", color=colour, mec="white", zorder=3)
        legend = {f"{name} (AUC {decimal(scores.auc.value, 3)})": colour for name, scores, colour in curves}
        return chart(figure, "ROC", f"{caption} A dot marks the model's own decisions.", legend)


def reliability_chart(curve: Reliability, columns: int) -> Chart:
    """Agreement against confidence."""
    with drawing(columns, _HEIGHT_INCHES[columns]) as figure:
        axes = _unit_square(figure, "The model's confidence", "Agreement with the labels")
        sizes = 10 + 220 * curve.count / curve.count.max()
        axes.scatter(curve.confidence, curve.agreement, sizes, ACCENT, alpha=0.8, edgecolors="white", clip_on=False)
        caption = (
            "On the diagonal, confidence can be taken at its word; below it, the model is too sure or labels are "
            "wrong. Larger dots hold more samples."
        )
        return chart(figure, "Reliability", caption)


def referral_chart(curve: Referral, referred: float, columns: int) -> Chart:
    """Accuracy against the share of samples referred to a person, with the run's own share marked."""
    with drawing(columns, _HEIGHT_INCHES[columns]) as figure:
        axes = _percent_axes(figure, "Share referred, least confident first", "Accuracy on the rest")
        axes.plot(curve.referred, curve.accuracy, color=ACCENT, clip_on=False)
        axes.set(xlim=(0, curve.referred[-1]), ylim=(max(min(curve.accuracy.min() - 0.02, 0.95), 0), 1))
        marked = referred if 0 < referred <= curve.referred[-1] else _EXAMPLE_REFERRED
        accuracy = float(np.interp(marked, curve.referred, curve.accuracy))
        axes.plot(marked, accuracy, "o", color=ACCENT, mec="white", clip_on=False)
        who = "The model refers" if marked == referred else "Suppose that the model referred"
        caption = (
            f"{who} its least sure {percent(marked, 0)} of the samples to a person. Its accuracy on the rest "
            f"is {percent(accuracy)}, against {percent(float(curve.accuracy[0]))} on all."
        )
        return chart(figure, "Referring doubtful samples", caption)


def training_charts(history: Sequence[Epoch]) -> list[Block]:
    """The loss and the agreement with the labels, epoch by epoch."""
    if not history:
        return []
    charts = [
        _history_chart(
            history, [epoch.terms for epoch in history], "Loss", "Each term of the loss, on the training samples."
        )
    ]
    if any(epoch.agreement for epoch in history):
        caption = "If agreement climbs in training while it falls on held-out samples, labels are being memorised."
        charts.append(
            _history_chart(
                history, [epoch.agreement for epoch in history], "Agreement with the labels", caption, shares=True
            )
        )
    return [Row(charts)]


def _history_chart(
    history: Sequence[Epoch], values: Sequence[Mapping[str, float]], title: str, caption: str, *, shares: bool = False
) -> Chart:
    colours = class_colours(list({name: None for epoch in values for name in epoch}))
    stages = [(stage, list(at)) for stage, at in groupby(range(len(history)), key=lambda at: history[at].stage)]
    with drawing(columns=2, height_inches=2.6) as figure:
        axes = figure.subplots()
        axes.grid(axis="y")
        for stage, positions in stages:
            for name, colour in colours.items():
                line = [values[at].get(name, np.nan) for at in positions]
                axes.plot(np.add(positions, 1), line, color=colour, marker="." if len(line) < 20 else "")
            if len(stages) > 1:
                axes.axvline(positions[0] + 0.5, color=MUTED, linewidth=0.6, linestyle=":")
                axes.text(
                    positions[0] + 0.5, 1.02, stage, transform=axes.get_xaxis_transform(), color=MUTED, size="small"
                )
        axes.set_xlabel("Epoch")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
        if shares:
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        return chart(figure, title, caption, colours)


def _percent_axes(figure: Figure, across: str, up: str) -> Axes:
    axes = figure.subplots()
    axes.set(xlabel=across, ylabel=up)
    axes.grid()
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    return axes


def _unit_square(figure: Figure, across: str, up: str) -> Axes:
    axes = _percent_axes(figure, across, up)
    axes.plot([0, 1], [0, 1], color=MUTED, linewidth=0.8, linestyle="--")
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return axes
