"""`dubio review`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

import dubio
from dubio.base.errors import InputError
from dubio.cli.options import FeaturesFile, SampleRate, names
from dubio.cli.shared import Overwrite, Pseudonyms, announce, running


def review(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="The output of train, audit, consensus, doppler detect or slide map.")
    ],
    classes: Annotated[list[str] | None, names("The answers on offer, such as solid,gas,artifact.")] = None,
    blind: Annotated[bool, typer.Option("--blind", help="Hide given labels and the model from everyone.")] = False,
    sample_rate: SampleRate = None,
    features: FeaturesFile = None,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any that is free.")] = 0,
    browser: Annotated[bool, typer.Option("--open", help="Open the page in a browser.")] = False,
    export: Annotated[bool, typer.Option("--export", help="Write the answers as tables, and serve no page.")] = False,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR", help="Where to export; else DIR/reviewed.")
    ] = None,
    correct_test: Annotated[
        bool, typer.Option("--correct-test", help="In the export, let answers replace test labels too.")
    ] = False,
    pseudonyms: Pseudonyms = False,
    overwrite: Overwrite = False,
) -> None:
    """Open a page on which experts settle the doubtful labels, or export their answers."""
    if export:
        with running():
            result = dubio.export_review(
                folder,
                output,
                classes=classes or (),
                correct_test=correct_test,
                pseudonyms=pseudonyms,
                overwrite=overwrite,
            )
        announce(result)
        return
    with running():
        if output or correct_test or pseudonyms or overwrite:
            raise InputError(
                "--output, --correct-test, --pseudonyms and --overwrite are about an export. Add --export."
            )
        server = dubio.open_review(
            folder, classes=classes or (), blind=blind, sample_rate=sample_rate, features=features, host=host, port=port
        )
    with server, suppress(KeyboardInterrupt):
        typer.echo(server.url)
        for sentence in (*server.cautions, "Open that address. Answers are saved as they are given; Ctrl+C stops."):
            typer.echo(sentence, err=True)
        if browser:
            typer.launch(server.url)
        server.wait()
