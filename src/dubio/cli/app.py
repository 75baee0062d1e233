"""The `dubio` program and its list of commands."""

import atexit
import gc
import io
import os
import sys
from typing import Annotated

import typer

from dubio.base.version import __version__
from dubio.cli import consensus, doppler, export, review, slide, study, tables

# On Linux, torch then takes large tensors in huge pages, which spares a tenth of an encoder's time.
_HUGE_PAGES = {"THP_MEM_ALLOC_ENABLE": "1"}

app = typer.Typer(
    help="Train medical classifiers from labels that cannot be fully trusted, and find those to look at again.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    *(tables.demo, tables.train, tables.predict, tables.evaluate, tables.audit, tables.embed),
    *(consensus.consensus, review.review, study.study, export.export),
):
    app.command()(command)
app.add_typer(doppler.app, name="doppler")
app.add_typer(slide.app, name="slide")


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"dubio {__version__}")
        raise typer.Exit


@app.callback()
def _program_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    """Run the command line."""
    os.environ.update(_HUGE_PAGES | dict(os.environ))
    atexit.register(gc.freeze)  # Or Python would spend half a second of its exit on torch's objects.
    # Windows gives redirected output a code page, which lacks most symbols and many names' letters.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    app(prog_name="dubio")
