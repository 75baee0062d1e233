"""`dubio slide`: the commands for whole slides."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dubio.cli.cluster import Cluster
from dubio.cli.options import Device, SheetName, deciding, grouped, names, training
from dubio.cli.shared import Jobs, OutputFolder, Overwrite, Pseudonyms, announce, running

if TYPE_CHECKING:
    from dubio.labels import Columns

app = typer.Typer(help="Whole slides: train on rough outlines, map and grade, or write features.", no_args_is_help=True)

Slides = Annotated[list[Path], typer.Argument(metavar="SLIDES.csv|SLIDE...", help="A slide table, or slide files.")]
SlideMpp = Annotated[float | None, typer.Option(metavar="UM", help="The slides' µm a pixel, where no mpp column says.")]
Precision = Annotated[str, typer.Option(metavar="NAME", help="auto, float32, bfloat16, or int8 on a CPU.")]


def _renaming(values: list[str] | None) -> list[str]:
    for value in values or ():
        if "=" not in value:
            raise typer.BadParameter(f"write {value}=CLASS, or {value}=ignore.")
    # Commas part several pairs, unless they belong to a name.
    parted = [value.split(",") if value.count("=") > value.count(",") else [value] for value in values or ()]
    return [pair for pairs in parted for pair in pairs]


Rename = Annotated[
    list[str] | None,
    typer.Option(
        metavar="OLD=NEW",
        callback=_renaming,
        help="What an outline's name means: a class, or ignore, exclude (a hole) or unlabelled. Repeat for more.",
    ),
]


def cutting(
    tile: Annotated[int | None, typer.Option(metavar="PIXELS", help="A tile's side.  [default: 224]")] = None,
    mpp: Annotated[float | None, typer.Option(metavar="UM", help="Its µm a pixel.  [default: the slides']")] = None,
    preset: Annotated[str, typer.Option(metavar="NAME", help="paper: 448 pixels at 0.2 µm.")] = "default",
    no_tissue_mask: Annotated[bool, typer.Option("--no-tissue-mask", help="Keep glass and pen marks too.")] = False,
) -> dict[str, Any]:
    """The fields of `Cutting`."""
    return {"tile": tile, "mpp": mpp, "preset": preset, "tissue_only": not no_tissue_mask}


def slide_columns(
    label_column: Annotated[str | None, typer.Option(metavar="NAME", help="The table's name for label.")] = None,
    patient_column: Annotated[str | None, typer.Option(metavar="NAME", help="The table's name for patient.")] = None,
    split_column: Annotated[str | None, typer.Option(metavar="NAME", help="The table's name for split.")] = None,
    order: Annotated[list[str] | None, names("All the grades, lowest first.")] = None,
    sheet: SheetName = None,
) -> "Columns":
    """How to read a slide table."""
    from dubio.labels import Columns

    return Columns(label=label_column, patient=patient_column, split=split_column, order=order or (), sheet=sheet)


@app.command()
@grouped(tiles=cutting, settings=training, decision=deciding, columns=slide_columns)
def train(
    context: typer.Context,
    table: Annotated[Path, typer.Argument(metavar="SLIDES.csv", help="A table of slide, outlines and patient.")],
    output: OutputFolder,
    *,
    background: Annotated[str, typer.Option(metavar="NAME", help="The class outside the outlines.")] = "background",
    partly_annotated: Annotated[
        bool, typer.Option("--partly-annotated", help="Leave tissue outside the outlines unlabelled.")
    ] = False,
    rename: Rename = None,
    tiles: dict[str, Any],
    tiles_per_slide: Annotated[int, typer.Option(help="The most to train on, shared among a slide's classes.")] = 500,
    stain_augmentation: Annotated[bool, typer.Option("--stain-augmentation", help="Restain tiles at random.")] = False,
    neighbourhood: Annotated[int, typer.Option(metavar="TILES", help="The side of TNF's feature polymer.")] = 3,
    finetune: Annotated[bool, typer.Option("--finetune", help="Train the encoder too, as in the paper.")] = False,
    settings: dict[str, Any],
    decision: dict[str, Any],
    slide_mpp: SlideMpp = None,
    columns: "Columns",
    jobs: Jobs = 1,
    pseudonyms: Pseudonyms = False,
    overwrite: Overwrite = False,
) -> None:
    """Train a grading model on outlined slides. The default method is TNF, which is trained in folds only if asked."""
    with running():
        from dubio.workflows import slides

        source = context.get_parameter_source("folds")
        if source is not None and source.name == "DEFAULT":
            del settings["folds"]
        outlining = slides.Outlining(background.strip(), renamings(rename), partly_annotated)
        options = slides.SlideTraining(
            slides.Cutting(**tiles), outlining, tiles_per_slide, stain_augmentation, neighbourhood
        )
        result = slides.train_slides(
            table,
            output,
            options,
            slide_mpp=slide_mpp,
            columns=columns,
            jobs=jobs,
            pseudonyms=pseudonyms,
            overwrite=overwrite,
            finetune=finetune,
            **settings,
            **decision,
        )
    announce(result)


@app.command("map")
@grouped(columns=slide_columns)
def map_(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A folder that dubio slide train wrote.")],
    slides: Slides,
    output: OutputFolder,
    *,
    rename: Rename = None,
    least_share: Annotated[float, typer.Option(help="Below this share of lesion, a slide is graded healthy.")] = 0.01,
    slide_mpp: SlideMpp = None,
    columns: "Columns",
    device: Device = "auto",
    precision: Precision = "auto",
    jobs: Jobs = 1,
    cluster: Cluster = None,
    pseudonyms: Pseudonyms = False,
    overwrite: Overwrite = False,
) -> None:
    """Write heat maps, regions for QuPath, a grade for each slide and, given outlines, rectified ones."""
    with running():
        from dubio.workflows.slides import map_slides

        result = map_slides(
            run,
            slides,
            output,
            rename=renamings(rename),
            least_share=least_share,
            slide_mpp=slide_mpp,
            columns=columns,
            device=device,
            precision=precision,
            jobs=jobs,
            cluster=cluster,
            pseudonyms=pseudonyms,
            overwrite=overwrite,
        )
    announce(result)


@app.command()
@grouped(tiles=cutting)
def embed(
    slides: Slides,
    output: OutputFolder,
    *,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="A timm encoder.  [default: ResNet-18]")] = None,
    tiles: dict[str, Any],
    save_tiles: Annotated[bool, typer.Option("--save-tiles", help="Write each tile as a PNG too.")] = False,
    slide_mpp: SlideMpp = None,
    device: Device = "auto",
    precision: Precision = "auto",
    jobs: Jobs = 1,
    cluster: Cluster = None,
    overwrite: Overwrite = False,
) -> None:
    """Write each tile's features and coordinates, in HDF5 as CLAM reads it."""
    with running():
        from dubio.workflows.slides import Cutting, embed_slides

        result = embed_slides(
            slides,
            output,
            Cutting(**tiles),
            model=model,
            save_tiles=save_tiles,
            slide_mpp=slide_mpp,
            device=device,
            precision=precision,
            jobs=jobs,
            cluster=cluster,
            overwrite=overwrite,
        )
    announce(result)


def renamings(values: list[str] | None) -> dict[str, str]:
    """What the values of `Rename` say."""
    return {old: new for old, _, new in (value.rpartition("=") for value in values or ())}
