"""`dubio export`."""

from pathlib import Path
from typing import Annotated

import typer

import dubio
from dubio.cli.options import RunArgument
from dubio.cli.shared import Overwrite, running


def export(
    run: RunArgument,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The ONNX file to write.")],
    overwrite: Overwrite = False,
) -> None:
    """Write a run as ONNX, and check it in ONNX Runtime."""
    with running():
        difference = dubio.export(run, output, overwrite=overwrite)
    typer.echo(f"Written to {output}. In ONNX Runtime its probabilities are within {difference:.1g} of the run's own.")
