"""Options that several commands take, and the way that every command ends."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dubio.base.errors import InputError

if TYPE_CHECKING:
    from dubio.results import Output

OutputFolder = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace finished work in the output.")]
Pseudonyms = Annotated[
    bool, typer.Option("--pseudonyms", help="In the report, number the samples, files and people, and name none.")
]
Seed = Annotated[int, typer.Option(min=0, help="Decides all that is random.")]
Jobs = Annotated[int, typer.Option(min=1, help="How many processes to use.")]

_AGAIN = "Then run the command again: it carries on where it stopped."


@contextmanager
def running() -> Iterator[None]:
    """Show progress, and end a fault with one message: exit status 2 if it is the input's, and 1 if the machine's."""
    from dubio.base.progress import shown

    try:
        with shown():
            yield
    except InputError as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2) from None
    except OSError as error:
        typer.echo(f"Error: {error}. Check that the disk has room and may be written. {_AGAIN}", err=True)
        raise typer.Exit(1) from None
    except MemoryError:
        typer.echo(
            f"Error: the machine ran out of memory. Close other programs, or use fewer --jobs. {_AGAIN}", err=True
        )
        raise typer.Exit(1) from None


def announce(output: "Output") -> None:
    """Print a finished command's summary, and where to look next."""
    if "MASTER_ADDR" in os.environ and os.environ.get("RANK", "0") != "0":
        return  # Under torchrun, rank 0 speaks for all.
    for sentence in output.summary:
        typer.echo(sentence)
    report = output.folder / "report.html"
    typer.echo(f"\nReport: {report}" if report.exists() else f"\nWritten to {output.folder}")


def split_names(values: list[str] | None) -> list[str]:
    """The names from an option that may be repeated, or hold several with commas between."""
    return [name.strip() for value in values or () for name in value.split(",") if name.strip()]
