"""A study's report, and its tables as files."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from dubio.base.arrays import BoolArray
from dubio.base.errors import listing
from dubio.base.files import write_text
from dubio.models.hub import encoder_name
from dubio.report import Block, Facts, Fold, Grid, Page, Row, Section, Text, counted, percent
from dubio.results import Names
from dubio.workflows.study.charts import noise_charts, roc_chart
from dubio.workflows.study.design import DEFAULT_MODEL, level_name
from dubio.workflows.study.material import Material
from dubio.workflows.study.results import METRICS, Hindsight, Mean, Results
from dubio.workflows.study.tables import Tabulation, hindsight_table, markdown_text, score_tables, titled

_OPEN_TABLES = 3
_MOST_FAILURES_SHOWN = 50


def write_study(folder: Path, results: Results, material: Material, positive: BoolArray, names: Names) -> list[str]:
    """Write `tables.md`, `tables.tex` and `report.html`, and return the summary."""
    study, material = results.study, replace(material, name=names.show("table", material.name))
    title = study.title or f"A study on {material.name}"
    hindsights = [found for model in study.models if (found := results.hindsight(model))]
    comparisons = [hindsight_table(results, found) for found in hindsights]
    scores = [score_tables(results, model) for model in study.models]
    tables = [*(table for groups in scores for group in groups for table in group), *comparisons]
    simulated = ["The data are simulated.\n"] * material.simulated
    markdown = [f"# {markdown_text(title)}\n", *simulated, *(table.markdown() for table in tables)]
    latex = ["% These tables need \\usepackage{booktabs}.\n", *(table.latex() for table in tables)]
    write_text(folder / "tables.md", "\n".join(markdown))
    write_text(folder / "tables.tex", "\n".join(latex))

    summary = [
        *_overview(results, material, names),
        *(sentence for model in study.models for sentence in _winners(results, model)),
        *map(_hindsight, hindsights),
        *material.notes,
        *(f"Skipped: {names.reason(reason)}" for reason in material.skipped),
    ]
    charts = [
        each
        for name in ("mcc", "hellinger")
        for model in study.models
        for each in (noise_charts(results, model, name) if name in results.metrics else ())
    ]
    sections = [
        Section("Against the noise rate", [Row(charts)] if charts else []),
        Section("Scores", [block for groups in scores for block in _folded(groups)]),
        Section("Is auto enough?", [table.block() for table in comparisons]),
        Section("ROC curves", _roc(results, material, positive)),
        Section("Maps", _maps(results, material, names)),
        Section("Runs that failed", _failures(results, names)),
        Section("How it was run", _account(results, material)),
    ]
    Page(title, summary, sections, simulated=material.simulated).write(folder / "report.html")
    return summary


def _overview(results: Results, material: Material, names: Names) -> list[str]:
    study, errors = results.study, [outcome.error for outcome in results.outcomes if outcome.error]
    grid = [counted(len(study.models), "model")] * (len(study.models) > 1) + [counted(len(study.methods), "method")]
    grid += [counted(len(results.levels), "level") + " of noise"] * (len(results.levels) > 1)
    grid.append(counted(len(study.seed_list), "seed"))
    sentences = [f"{counted(len(results.outcomes), 'run')} on {material.name}: {listing(grid)}."]
    if errors:
        reason = names.reason(Counter(errors).most_common(1)[0][0])
        sentences.append(f"{len(errors):,} of them failed; --extend tries those again. The commonest reason: {reason}")
    if study.source.truth is None:
        sentences.append("The scores are against the test labels as given: no noise was added, but some may be wrong.")
    else:
        sentences.append(f"The scores are against the labels in {names.show('table', study.source.truth.name)}.")
    return sentences


def _winners(results: Results, model: str) -> list[str]:
    """For MCC and the Hellinger distance, the best method over all the levels, and those that may be as good."""
    methods, baseline, sentences = results.study.methods, results.study.baseline_method, []
    for name in ("mcc", "hellinger") if len(methods) > 1 else ():
        metric, values = METRICS[name], results.values(name, model).mean(axis=1)
        means = np.array([Mean.of(seeds).value for seeds in values])
        if np.isnan(means).all():
            continue
        best = int(np.nanargmin(means) if metric.lower_is_better else np.nanargmax(means))
        gaps = {method: Mean.of(values[best] - seeds) for method, seeds in zip(methods, values, strict=True)}
        sentence = f"{methods[best]} has the {'lowest' if metric.lower_is_better else 'highest'} {metric.name}"
        sentence += f"{' over the levels of noise' * (len(results.levels) > 1)}, {metric.plain(means[best])}"
        if methods[best] != baseline and gaps[baseline].seeds:
            sentence += (
                f", which is {metric.signed(gaps[baseline].value)} on {baseline} {metric.interval(gaps[baseline])}"
            )
        close = [method for method, gap in gaps.items() if method != methods[best] and gap.seeds and not gap.clear]
        doubt = f" These seeds cannot tell it from {listing(close)}." if close else ""
        sentences.append(_with(model, f"{sentence.strip()}.{doubt}"))
    return sentences


def _hindsight(found: Hindsight) -> str:
    def points(mean: Mean) -> str:
        accuracy = METRICS["accuracy"]
        return f"{accuracy.signed(mean.value)} points {accuracy.interval(mean)}".strip()

    sentence = f"In accuracy, auto is {points(found.gap)} on the best method for each noise rate, chosen on other seeds"
    if found.clean and found.clean.seeds:
        sentence += f", and {points(found.clean)} on ce with no added noise"
    return _with(found.model, f"{sentence}.")


def _with(model: str, sentence: str) -> str:
    return sentence if model == DEFAULT_MODEL else f"With {encoder_name(model)}, {sentence[0].lower()}{sentence[1:]}"


def _folded(groups: list[list[Tabulation]]) -> list[Block]:
    """The main scores' means in the open, and the rest a click away."""
    blocks: list[Block] = []
    for number, (means, *differences) in enumerate(groups):
        if number < _OPEN_TABLES:
            blocks += [means.block(), *(Fold(table.title, [table.block()]) for table in differences)]
        else:
            blocks.append(Fold(means.title, [table.block() for table in (means, *differences)]))
    return blocks


def _roc(results: Results, material: Material, positive: BoolArray) -> list[Block]:
    if "auc" not in results.metrics:
        return []
    found = listing(np.array(material.labels.classes)[positive])
    caption = f"With {found} as positive, averaged over the seeds."
    caption = caption if found else "Each class against the rest, averaged over the classes and the seeds."
    levels = sorted({0, len(results.levels) - 1})
    return [Row([roc_chart(results, model, level, caption) for model in results.study.models for level in levels])]


def _maps(results: Results, material: Material, names: Names) -> list[Block]:
    study = results.study
    maps = {
        titled(cell.method, cell.model): np.array(outcome.maps)
        for cell, outcome in zip(study.cells, results.outcomes, strict=True)
        if outcome.maps
    }
    if not maps or material.draw_maps is None:
        return []
    return [
        Text(
            f"Test slides of seed {study.seed_list[0]} ({results.levels[0].lower()}), drawn at random among those "
            "with lesions. Colour shows how probable a lesion is, and the lines are the outlines scored against."
        ),
        *material.draw_maps(maps, names),
    ]


def _failures(results: Results, names: Names) -> list[Block]:
    rows = [
        [titled(cell.method, cell.model), level_name(cell.noise), str(cell.seed), names.reason(outcome.error)]
        for cell, outcome in zip(results.study.cells, results.outcomes, strict=True)
        if outcome.error
    ]
    caption = "results.csv has them all. Means and differences leave them out."
    header = ["Method", "Noise", "Seed", "Reason"]
    return [Grid(header, rows[:_MOST_FAILURES_SHOWN], caption=caption, text_columns=4)] if rows else []


def _account(results: Results, material: Material) -> list[Block]:
    study, training = results.study, results.study.training
    split = material.split(study, study.seed_list[0])
    rates = results.arranged([outcome.realised_rate for outcome in results.outcomes], study.models[0])[0]
    changed = [f"{name}: {percent(Mean.of(seeds).value)}" for name, seeds in zip(results.levels, rates, strict=True)]
    own_split = material.labels.split is not None and (material.labels.split == "test").any()
    changes = {name: getattr(training, name) for name in ("epochs", "batch_size", "learning_rate", "size")}
    chosen = [f"{name.replace('_', ' ')} {value:g}" for name, value in changes.items() if value is not None]
    facts = {
        "Data": f"{material.name} ({material.samples.preprocessing.kind})",
        "Classes": listing(material.labels.classes, 20),
        "Items": f"{split.labels.within('train').sum():,} to train on and {len(split.scored):,} to test on",
        "Split": "the data's own" if own_split else "drawn afresh for each seed, with each patient on one side",
        "Models": listing(map(encoder_name, study.models)) + ", fine-tuned" * training.finetune,
        "Recipe": "each model's own" + (f", but {listing(chosen)}" if chosen else ""),
        "Weight of rare classes": f"frequency to the power −{training.balance:g}" if training.balance else "unchanged",
        "Calibration": "on held-out training labels" if training.calibrate else "none",
        "Training labels that the noise changed": "; ".join(changed),
        "Seeds": listing(study.seed_list, 20),
    }
    return [
        Facts(facts),
        Text(
            "For each seed, every method had the same split and the same noise. The intervals show how far a result "
            "moves from seed to seed on these data, not how it would on other patients, and they do not allow for "
            "the number of comparisons. A method that is picked for its score here will score lower on new data."
        ),
    ]
