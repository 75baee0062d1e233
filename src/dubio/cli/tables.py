"""The commands that work on a label table, and the demo."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import dubio
from dubio.cli.options import (
    By,
    Device,
    FeaturesFile,
    Ignore,
    Positive,
    Precision,
    Reference,
    RunArgument,
    SampleRate,
    Size,
    TableArgument,
    deciding,
    grouped,
    table_columns,
    training,
)
from dubio.cli.shared import OutputFolder, Overwrite, Pseudonyms, Seed, announce, running
from dubio.cli.slide import Rename, SlideMpp, renamings

if TYPE_CHECKING:
    from dubio.labels import Columns


def demo(
    output: OutputFolder = Path("dubio-demo"),
    seed: Seed = 0,
    pseudonyms: Pseudonyms = False,
    overwrite: Overwrite = False,
) -> None:
    """Plant wrong labels in real data, find them and write a report. Downloads nothing."""
    with running():
        result = dubio.demo(output, seed=seed, pseudonyms=pseudonyms, overwrite=overwrite)
    announce(result)


@grouped(settings=training, decision=deciding, columns=table_columns)
def train(
    table: TableArgument,
    output: OutputFolder,
    *,
    features: FeaturesFile = None,
    ignore: Ignore = None,
    settings: dict[str, Any],
    finetune: Annotated[bool, typer.Option("--finetune", help="Train the image encoder too.")] = False,
    flips: Annotated[bool, typer.Option("--flips", help="Fine-tuning may mirror and turn images.")] = False,
    decision: dict[str, Any],
    by: By = None,
    sample_rate: SampleRate = None,
    columns: "Columns",
    pseudonyms: Pseudonyms = False,
    overwrite: Overwrite = False,
) -> None:
    """Train a classifier, score it, audit the labels and write a report."""
    with running():
        result = dubio.train(
            table,
            output,
            features=features,
            ignore=ignore or (),
            columns=columns,
            by=by or (),
            sample_rate=sample_rate,
            pseudonyms=pseudonyms,
            overwrite=overwrite,
            finetune=finetune,
            flips=flips,
            **settings,
            **decision,
        )
    announce(result)


@grouped(columns=table_columns)
def predict(
    run: RunArgument,
    inputs: Annotated[
        list[Path] | None, typer.Argument(metavar="TABLE|FILES...", help="A table, or images, signals or folders.")
    ] = None,
    *,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The CSV file to write.")],
    features: FeaturesFile = None,
    sample_rate: SampleRate = None,
    device: Device = "auto",
    columns: "Columns",
    overwrite: Overwrite = False,
) -> None:
    """Predict the classes of new samples."""
    with running():
        rows = dubio.predict(
            run,
            inputs,
            output,
            features=features,
            columns=columns,
            sample_rate=sample_rate,
            device=device,
            overwrite=overwrite,
        )
    typer.echo(
        f"Predictions: {len(rows):,}, of which {rows['refer'].sum():,} should go to a person. Written to {output}"
    )


@grouped(columns=table_columns)
def evaluate(
    run: RunArgument,
    table: TableArgument,
    output: OutputFolder,
    *,
    features: FeaturesFile = None,
    by: By = None,
    positive: Positive = None,
    reference: Reference = False,
    keep_known_patients: Annotated[
        bool, typer.Option("--keep-known-patients", help="Score new samples of patients that the run trained on too.")
    ] = False,
    sample_rate: SampleRate = None,
    slide_mpp: SlideMpp = None,
    rename: Rename = None,
    seed: Seed = 0,
    device: Device = "auto",
    columns: "Columns",
    pseudonyms: Pseudonyms = False,
    overwrite: Overwrite = False,
) -> None:
    """Score a run against a table's labels, with intervals."""
    with running():
        result = dubio.evaluate(
            run,
            table,
            output,
            features=features,
            columns=columns,
            by=by or (),
            positive=positive or (),
            reference=reference,
            keep_known_patients=keep_known_patients,
            sample_rate=sample_rate,
            slide_mpp=slide_mpp,
            rename=renamings(rename),
            seed=seed,
            device=device,
            pseudonyms=pseudonyms,
            overwrite=overwrite,
        )
    announce(result)


@grouped(settings=training, columns=table_columns)
def audit(
    table: TableArgument,
    output: OutputFolder,
    *,
    features: FeaturesFile = None,
    ignore: Ignore = None,
    probs: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Any model's out-of-fold probabilities; nothing is trained.")
    ] = None,
    settings: dict[str, Any],
    sample_rate: SampleRate = None,
    columns: "Columns",
    pseudonyms: Pseudonyms = False,
    overwrite: Overwrite = False,
) -> None:
    """Rank the labels by the chance that they are wrong."""
    with running():
        result = dubio.audit_labels(
            table,
            output,
            features=features,
            ignore=ignore or (),
            probs=probs,
            columns=columns,
            sample_rate=sample_rate,
            pseudonyms=pseudonyms,
            overwrite=overwrite,
            **settings,
        )
    announce(result)


@grouped(columns=table_columns)
def embed(
    table: TableArgument,
    *,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The .csv or .npy file to write.")],
    model: Annotated[str | None, typer.Option(metavar="NAME", help="A timm encoder.")] = None,
    size: Size = None,
    device: Device = "auto",
    precision: Precision = "auto",
    columns: "Columns",
    overwrite: Overwrite = False,
) -> None:
    """Save the features of a table's images, for --features."""
    with running():
        rows = dubio.embed(
            table,
            output,
            model=model,
            size=size,
            columns=columns,
            device=device,
            precision=precision,
            overwrite=overwrite,
        )
    typer.echo(f"Images: {len(rows):,}, of which {rows['copy_group'].count():,} are copies. Written to {output}")
