"""The option that sends a command's work to a cluster."""

from typing import Annotated

import typer

Cluster = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to send the work to, such as tcp://node1:8786.")
]
