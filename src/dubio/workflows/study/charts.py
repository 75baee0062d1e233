"""The papers' figures: a score against the noise rate, and overlaid ROC curves."""

import numpy as np
from matplotlib.ticker import MaxNLocator, PercentFormatter

from dubio.report import Chart, chart, class_colours, decimal, drawing
from dubio.workflows.study.design import NO_NOISE
from dubio.workflows.study.results import METRICS, Mean, Results
from dubio.workflows.study.scoring import FALSE_POSITIVE_RATES
from dubio.workflows.study.tables import titled

_MARKERS = "osD^vP<>Xph*"


def noise_charts(results: Results, model: str, name: str) -> list[Chart]:
    """A score against the rate, for each kind of noise that has two rates or more."""
    metric, values, levels = METRICS[name], results.values(name, model), results.study.noise.levels
    colours, charts = class_colours(results.study.methods), []
    for kind in results.study.noise.kinds:
        shown = [at for at, noise in enumerate(levels) if noise.kind in (kind, NO_NOISE) and not noise.matrix]
        if len(shown) < 2:
            continue
        rates = [levels[at].rate for at in shown]
        with drawing(columns=2) as figure:
            axes = figure.subplots()
            for number, colour in enumerate(colours.values()):
                means = [Mean.of(seeds) for seeds in values[number, shown]]
                centre, spread = np.array([(mean.value, mean.deviation) for mean in means]).T
                centre, spread = (each * (100 if metric.percent else 1) for each in (centre, spread))
                axes.fill_between(rates, centre - spread, centre + spread, color=colour, alpha=0.1, linewidth=0)
                axes.plot(rates, centre, color=colour, marker=_MARKERS[number % len(_MARKERS)], markersize=3.5)
            axes.set(xlabel=f"Rate of {kind} noise", ylabel=metric.heading)
            axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
            axes.xaxis.set_major_formatter(PercentFormatter(1))
            axes.grid()
            caption = f"{'Lower' if metric.lower_is_better else 'Higher'} is better. Bands span a standard deviation."
            charts.append(chart(figure, titled(metric.name, model), caption, colours))
    return charts


def roc_chart(results: Results, model: str, level: int, caption: str) -> Chart:
    """Each method's ROC curve at one level of noise, averaged over the seeds."""
    missing = np.full(len(FALSE_POSITIVE_RATES), np.nan)
    curves = results.arranged(np.array([outcome.roc or missing for outcome in results.outcomes]), model)[:, level]
    areas, legend = results.values("auc", model)[:, level], {}
    with drawing(columns=2, height_inches=3.6) as figure:
        axes = figure.subplots()
        axes.set(xlabel="False positives (1 − specificity)", ylabel="Sensitivity")
        axes.grid()
        for (method, colour), seeds, area in zip(
            class_colours(results.study.methods).items(), curves, areas, strict=True
        ):
            if (known := np.isfinite(area)).any():
                axes.plot([0, *FALSE_POSITIVE_RATES], [0, *seeds[known].mean(axis=0)], color=colour, linewidth=1.2)
                legend[f"{method} (AUC {decimal(area[known].mean(), 3)})"] = colour
        return chart(figure, titled(results.levels[level], model), caption, legend)
