"""The `dubio` program and its list of commands."""

import typer

app = typer.Typer(
    help="Train medical classifiers from labels that cannot be fully trusted, and find those to look at again.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def main() -> None:
    """Run the command line."""
    app(prog_name="dubio")
