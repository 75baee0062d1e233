"""The command that runs a study."""

from pathlib import Path
from typing import Annotated

import typer

import dubio
from dubio.cli.cluster import Cluster
from dubio.cli.options import Device
from dubio.cli.shared import Jobs, OutputFolder, Overwrite, Pseudonyms, announce, running


def study(
    file: Annotated[Path, typer.Argument(metavar="STUDY.toml", help="The data, models, methods, noise and seeds.")],
    output: OutputFolder,
    data: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where the file's paths start; by default in its own folder.")
    ] = None,
    trial: Annotated[bool, typer.Option("--trial", help="Rehearse on a small scale, and estimate the time.")] = False,
    extend: Annotated[
        bool, typer.Option("--extend", help="Keep the output's finished runs, and train only new or failed ones.")
    ] = False,
    jobs: Jobs = 1,
    cluster: Cluster = None,
    device: Device = "auto",
    pseudonyms: Pseudonyms = False,
    overwrite: Overwrite = False,
) -> None:
    """Compare methods over a grid of models, label noise and seeds.

    The shortest study file is two lines, [data] and table = "labels.csv". docs/studies.md has all the settings.
    """
    with running():
        result = dubio.study(
            file,
            output,
            data=data,
            trial=trial,
            extend=extend,
            jobs=jobs,
            cluster=cluster,
            device=device,
            pseudonyms=pseudonyms,
            overwrite=overwrite,
        )
    announce(result)
