"""The report's summary and sections."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from dubio.base.errors import listing
from dubio.doppler.batch import Batch
from dubio.doppler.counts import Rate
from dubio.doppler.hits import is_artifact
from dubio.doppler.layouts import LAYOUTS
from dubio.doppler.marks import WITHIN_S, Comparison
from dubio.doppler.physics import PAPER_PROBE_MHZ
from dubio.doppler.report.cards import event_blocks
from dubio.doppler.report.media import write_with_media
from dubio.doppler.report.naming import clock, short_names
from dubio.doppler.report.plots import threshold_charts, timeline
from dubio.doppler.report.ringelstein import ringelstein_items
from dubio.report import Block, Fold, Grid, Page, Section, Stat, Text, Tiles, counted, decimal, percent, span
from dubio.results import Names

_OPEN_TIMELINES = 6
_MOST_TIMELINES = 100
_MOST_MISSES = 500

_tenths = partial(decimal, digits=1)


def write_report(
    path: Path, batch: Batch, names: Names, comparison: Comparison | None = None, *, simulated_model: bool = False
) -> list[str]:
    """Write the report beside the batch's clips, and return its summary."""
    simulated = bool((batch.analysed["simulated"] == "true").any())
    titles = short_names(batch, names)
    problems = [f"Not analysed: {names.reason(problem)}" for problem in batch.recordings["problem"] if problem]
    summary = [*_findings(batch), *_against_marks(batch, comparison), *_cautions(batch, titles), *problems]
    if simulated_model:
        summary.append("The model was trained on simulated data.")
    sections = [
        Section("Recordings", [_recordings_grid(batch, names)]),
        Section("Timeline", _timelines(batch, titles)),
        Section("Against the marks", _marks_blocks(batch, comparison, titles) if comparison else []),
        Section("Events", event_blocks(batch, titles)),
        Section("Method", [ringelstein_items(batch)]),
    ]
    subtitle = listing(titles.values(), most=3)
    page = Page("Emboli report", summary, sections, [_headline(batch)], subtitle, simulated or simulated_model)
    write_with_media(path, page.html(), batch.hits)
    return [*summary, "These recordings are simulated."] if simulated else summary


def _findings(batch: Batch) -> list[str]:
    rates, recordings = batch.rates, batch.analysed
    emboli = rates["emboli"]
    if not emboli.hours:
        return ["There was no usable signal, so no rate can be given."]
    sentences = [
        f"{counted(emboli.count, 'embolus', 'emboli')} and {counted(rates['artifacts'].count, 'artifact')} of "
        f"{batch.threshold_db:g} dB or more, in {_tenths(60 * emboli.hours)} usable minutes out of "
        f"{_tenths(recordings['duration_minutes'].sum())}: {_tenths(emboli.per_hour)} emboli an hour "
        f"(95% interval {span(*emboli.interval, _tenths)})."
    ]
    if batch.classes:
        by_class = listing(f"{rates[f'predicted_{name}'].count:,} {name}" for name in batch.classes)
        to_check = counted(batch.hits["check"].sum(), "event")
        sentences.append(f"The model calls {by_class}, and marks {to_check} for a person to check.")
    if batch.reviewed_classes:
        by_class = listing(f"{rates[f'reviewed_{name}'].count:,} {name}" for name in batch.reviewed_classes)
        reviewed, events = int((batch.hits["reviewed"] != "").sum()), counted(len(batch.hits), "event")
        rest = " The rest are counted by the criteria." * (reviewed < len(batch.hits))
        sentences.append(f"Reviewed, {reviewed:,} of {events}: {by_class}.{rest}")
    return sentences


def _against_marks(batch: Batch, comparison: Comparison | None) -> list[str]:
    if comparison is None:
        return []
    row = comparison.thresholds.set_index("threshold_db").loc[batch.threshold_db].to_dict()
    sentence = (
        f"Of {counted(row['marked'], 'marked embolus', 'marked emboli')}, {row['found']:,.0f} found "
        f"({percent(row['sensitivity'])}), with {counted(row['false_events'], 'false event')} "
        f"({_tenths(row['false_per_hour'])} an hour)"
    )
    if row["marked_artifacts"]:
        artifacts = counted(row["marked_artifacts"], "marked artifact")
        sentence += f"; {row['artifacts_called_emboli']:,.0f} of {artifacts} called emboli"
    left_out = len(batch.analysed) - comparison.recordings
    return [f"{sentence}." + f" This leaves out {counted(left_out, 'recording')} with no marks." * bool(left_out)]


def _cautions(batch: Batch, names: Mapping[str, str]) -> list[str]:
    recordings = batch.analysed
    named = recordings["recording"].map(names)
    sentences = [
        f"Read as {LAYOUTS[str(layout)].description}: {listing(own, most=3)}."
        for layout, own in named.groupby(recordings["layout"], sort=False)
    ]
    if (recordings["layout"] == "mono").any():
        sentences.append("Without direction, more artifacts pass for emboli. Listen to the slowest ones.")
    if len(flowless := named[recordings["usable_minutes"] == 0]):
        sentences.append(f"No blood flow can be heard in {listing(flowless)}, so nothing there counts towards a rate.")
    if len(cut := named[recordings["truncated"] == "true"]):
        sentences.append(f"Truncated, and analysed as far as it goes: {listing(cut)}.")
    if recordings["probe_mhz"].isna().any():
        sentences.append(f"Velocities assume a {PAPER_PROBE_MHZ:g} MHz probe. For another, give --probe-mhz.")
    return sentences


def _rate_stat(rate: Rate, name: str = "") -> Stat:
    return Stat(_tenths(rate.per_hour), span(*rate.interval, _tenths), name)


def _rate_titles(batch: Batch) -> dict[str, str]:
    """The title of each of the batch's rates that is about emboli."""
    whose = {"predicted": "Model", "reviewed": "Reviewed"}
    return {"emboli": "Emboli an hour"} | {
        f"{column}_{name}": f"{whose[column]}: {name} an hour"
        for column, names in batch.classes_by_column.items()
        for name in names
        if not is_artifact(name)
    }


def _headline(batch: Batch) -> Tiles:
    rates, minutes = batch.rates, batch.analysed["duration_minutes"].sum()
    usable = 60 * rates["emboli"].hours
    return Tiles(
        [
            *(_rate_stat(rates[name], title) for name, title in _rate_titles(batch).items()),
            Stat(f"{rates['emboli'].count:,}", f"beside {counted(rates['artifacts'].count, 'artifact')}", "Emboli"),
            Stat(_tenths(usable), f"{percent(usable / minutes, 0)} of the recording time", "Usable minutes"),
        ]
    )


def _recordings_grid(batch: Batch, names: Names) -> Grid:
    titles = _rate_titles(batch)
    rows: list[list[str | Stat]] = []
    for row in batch.analysed.to_dict("records"):
        rates = batch.only(row["recording"]).rates
        patient = "" if row["recording"].endswith(row["patient"]) else row["patient"]
        whose = [names.show("patient", patient), row.get("side", "")]
        rows.append(
            [
                Stat(names.show("recording", row["recording"]), ", ".join(filter(None, whose))),
                row["layout"],
                Stat(_tenths(row["usable_minutes"]), f"of {_tenths(row['duration_minutes'])}"),
                f"{rates['artifacts'].count:,}",
                f"{rates['emboli'].count:,}",
                *(_rate_stat(rates[name]) for name in titles),
            ]
        )
    header = ["Recording", "Layout", "Usable minutes", "Artifacts", "Emboli", *titles.values()]
    caption = (
        "Emboli and artifacts are told apart by the consensus criteria: brief, one way, and not at the lowest "
        "frequencies. Intervals are exact 95% Poisson intervals, and too narrow where emboli come in showers."
    )
    return Grid(header, rows, caption=caption, text_columns=2)


def _timelines(batch: Batch, names: Mapping[str, str]) -> list[Block]:
    recordings = batch.analysed["recording"]
    charts: list[Block] = [timeline(batch.only(each), names[each]) for each in recordings[:_MOST_TIMELINES]]
    if len(recordings) > _MOST_TIMELINES:
        charts.append(Text(f"Timelines are drawn for the first {_MOST_TIMELINES} recordings."))
    rest = charts[_OPEN_TIMELINES:]
    return [*charts[:_OPEN_TIMELINES], Fold("The other recordings", rest)] if rest else charts


def _marks_blocks(batch: Batch, comparison: Comparison, names: Mapping[str, str]) -> list[Block]:
    misses = comparison.misses
    thresholds = [
        [
            f"{row['threshold_db']:g} dB",
            f"{row['found']:,} of {row['marked']:,}",
            percent(row["sensitivity"]),
            f"{row['false_events']:,}",
            _tenths(row["false_per_hour"]),
            f"{row['artifacts_called_emboli']:,} of {row['marked_artifacts']:,}",
        ]
        for row in comparison.thresholds.to_dict("records")
    ]
    header = ["Threshold", "Found", "Sensitivity", "False events", "An hour", "Artifacts called emboli"]
    blocks: list[Block] = [
        Text(
            f"A mark is found if an event of its own, called an embolus, peaks within {1000 * WITHIN_S:.0f} ms of it."
        ),
        threshold_charts(comparison.thresholds, batch.threshold_db),
        Fold("Each threshold", [Grid(header, thresholds)]),
    ]
    if len(misses):
        rows = [[names[name], clock(time_s), why] for name, time_s, why in misses[:_MOST_MISSES].to_numpy()]
        grid = Grid(["Recording", "Time", "Why"], rows, caption="All are in misses.csv.", text_columns=3)
        blocks.append(Fold(f"{counted(len(misses), 'miss', 'misses')} at {batch.threshold_db:g} dB", [grid]))
    return blocks
