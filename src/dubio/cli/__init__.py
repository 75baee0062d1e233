"""The command line. Each command imports its workflow when it runs, so that `--help` is quick."""

from dubio.cli.app import app, main

__all__ = ["app", "main"]
