"""The timeline, and the detector against a laboratory's marks."""

import pandas as pd
from matplotlib.ticker import MaxNLocator, PercentFormatter

from dubio.doppler.batch import Batch
from dubio.doppler.report.naming import colours, shown_class
from dubio.report import Chart, Row, chart, drawing
from dubio.report.palette import ACCENT, MUTED

_GAP_COLOUR = "#f6dfb0"
_MOST_VECTOR_MARKS = 400


def timeline(batch: Batch, title: str) -> Chart:
    """One recording's events by time and intensity, over the stretches that had no usable signal."""
    hits, palette = batch.hits, colours(batch)
    with drawing(height_inches=1.7) as figure:
        axes = figure.subplots()
        spans = [(start / 60, (end - start) / 60) for start, end in batch.gaps[["start_s", "end_s"]].to_numpy()]
        axes.broken_barh(spans, (0, 1), transform=axes.get_xaxis_transform(), color=_GAP_COLOUR, linewidth=0)
        many = len(hits) > _MOST_VECTOR_MARKS
        for name, colour in reversed(palette.items()):
            own = hits[shown_class(hits) == name]
            axes.scatter(own["time_s"] / 60, own["intensity_db"], 5 if many else 14, colour, lw=0, rasterized=many)
        top_db = max([batch.threshold_db + 12, *hits["intensity_db"]]) + 2
        axes.set(xlim=(0, batch.recordings["duration_minutes"].iloc[0]), ylim=(batch.threshold_db - 2, top_db))
        axes.set(xlabel="Minutes", ylabel="Over the blood, dB")
        axes.grid(axis="y")
        return chart(figure, title, legend=palette | ({"no usable signal": _GAP_COLOUR} if spans else {}))


def threshold_charts(thresholds: pd.DataFrame, chosen_db: float) -> Row:
    """Sensitivity and false events against the threshold."""
    charts = []
    for column, title in (("sensitivity", "Marked emboli found"), ("false_per_hour", "False events an hour")):
        with drawing(columns=2, height_inches=2.2) as figure:
            axes = figure.subplots()
            axes.plot(thresholds["threshold_db"], thresholds[column], color=ACCENT, marker=".", clip_on=False)
            axes.axvline(chosen_db, color=MUTED, linewidth=0.8, linestyle="--")
            axes.set(xlabel="Threshold, dB", ylim=(0, max(1, 1.05 * thresholds[column].fillna(0).max())))
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
            axes.grid(axis="y")
            if column == "sensitivity":
                axes.yaxis.set_major_formatter(PercentFormatter(1))
            charts.append(chart(figure, title))
    return Row(charts)
