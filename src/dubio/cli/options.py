"""Groups of options that several commands share, each declared once as a function's parameters."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dubio.cli.shared import Seed, split_names

if TYPE_CHECKING:
    from dubio.labels import Columns

TableArgument = Annotated[
    Path, typer.Argument(metavar="TABLE", help="A CSV, TSV or xlsx table, or a folder with a subfolder for each class.")
]
RunArgument = Annotated[Path, typer.Argument(metavar="RUN", help="A folder that dubio train wrote.")]
FeaturesFile = Annotated[
    Path | None,
    typer.Option("--features", metavar="FILE", help="An .npy array, a table with an item column, or TABLE itself."),
]
SheetName = Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of a workbook to read.")]
SampleRate = Annotated[float | None, typer.Option(metavar="HZ", min=1e-6, help="The sample rate of .npy signals.")]
Device = Annotated[str, typer.Option(metavar="NAME", help="auto, cpu, cuda, cuda:1 and so on.")]
Precision = Annotated[str, typer.Option(metavar="NAME", help="auto, float32 or bfloat16.")]
Size = Annotated[int | None, typer.Option(metavar="PIXELS", help="The side at which the encoder sees images.")]
Reference = Annotated[
    bool, typer.Option("--reference", help="The labels are the reference standard: none is flagged or discounted.")
]


def names(help_text: str, *flags: str) -> Any:
    """An option that takes names, repeated or with commas between."""
    return typer.Option(*flags, metavar="NAMES", help=help_text, callback=split_names, show_default=False)


By = Annotated[list[str] | None, names("Break the results down by these columns, such as centre.")]
Ignore = Annotated[list[str] | None, names("Columns of the table of features that are not to be used.")]
Positive = Annotated[list[str] | None, names("The classes that together count as a finding, as in any cancer.")]


def grouped(**groups: Callable[..., object]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command each group's parameters as options, and pass it the group's result under the group's name."""
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def expanded(**values: Any) -> None:
            results = {name: groups[name](**{key: values.pop(key) for key in members[name]}) for name in groups}
            command(**values, **results)

        parameters = [
            each.replace(kind=each.KEYWORD_ONLY)
            for name, own in inspect.signature(command).parameters.items()
            for each in members.get(name, {name: own}).values()
        ]
        expanded.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        expanded.__annotations__ = {each.name: each.annotation for each in parameters}
        return expanded

    return decorate


def _column(role: str) -> Any:
    return typer.Option(metavar="NAME", help=f"The table's name for {role}.")


def table_columns(
    item_column: Annotated[str | None, _column("item")] = None,
    path_column: Annotated[str | None, _column("path")] = None,
    label_column: Annotated[str | None, _column("label")] = None,
    annotator_column: Annotated[str | None, _column("annotator")] = None,
    patient_column: Annotated[str | None, _column("patient")] = None,
    split_column: Annotated[str | None, _column("split")] = None,
    weight_column: Annotated[str | None, _column("label_weight")] = None,
    raters: Annotated[list[str] | None, names("Columns that each hold one rater's answers.")] = None,
    abstain: Annotated[list[str] | None, names("Answers that mean: can't tell.")] = None,
    order: Annotated[list[str] | None, names("All the classes, lowest grade first.")] = None,
    sheet: SheetName = None,
) -> "Columns":
    """How to read a label table."""
    from dubio.labels import Columns

    renamed = (item_column, path_column, label_column, annotator_column, patient_column, split_column, weight_column)
    return Columns(*renamed, raters=raters or (), abstain=abstain or (), order=order or (), sheet=sheet)


def training(
    method: Annotated[
        str,
        typer.Option(
            metavar="NAME", help="auto ce soft-ce sce jsd geo-jsd gjs gce lsr cm forward elr elr+ nr tnf (slides)"
        ),
    ] = "auto",
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Images: a timm encoder. Features: linear, mlp or trees. Signals: compact, descriptors, cnn2d, "
            "transformer, fusion, or one of the last three with -compact.",
        ),
    ] = None,
    folds: Annotated[int, typer.Option(help="Parts to cross-validate in; 0 skips that and the audit.")] = 5,
    seed: Seed = 0,
    reference: Reference = False,
    balance: Annotated[
        float | None, typer.Option(help="Weight up rare classes, from 0 (the default; 0.5 for slides) to 1, fully.")
    ] = None,
    epochs: Annotated[int | None, typer.Option(help="By default, the model's own recipe decides.")] = None,
    batch_size: Annotated[int | None, typer.Option(help="Likewise.")] = None,
    learning_rate: Annotated[float | None, typer.Option(help="Likewise.")] = None,
    size: Size = None,
    calibrate: Annotated[bool, typer.Option(help="Rescale the model's confidence on held-out labels.")] = True,
    device: Device = "auto",
    precision: Precision = "auto",
    compile: Annotated[
        bool, typer.Option("--compile", help="Train through torch.compile: for long runs on a card.")
    ] = False,
) -> dict[str, Any]:
    """Fields of `Settings`."""
    return locals()


def deciding(
    positive: Positive = None,
    sensitivity: Annotated[
        float | None, typer.Option(help="Fix an operating point that finds this share of held-out positives.")
    ] = None,
    refer: Annotated[float, typer.Option(help="Mark at most this share, the least sure, for a person.")] = 0.1,
) -> dict[str, Any]:
    """The fields of `Settings` that turn probabilities into answers."""
    return {"positive": positive or (), "sensitivity": sensitivity, "refer": refer}
