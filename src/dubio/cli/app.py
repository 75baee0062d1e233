"""The `dubio` program and its list of commands."""

import typer

from dubio.cli import consensus, doppler, review, slide, study, tables

app = typer.Typer(
    help="Train medical classifiers from labels that cannot be fully trusted, and find those to look at again.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (tables.demo, tables.train, tables.predict, tables.evaluate, tables.audit, consensus.consensus):
    app.command()(command)
app.command()(review.review)
app.command()(study.study)
app.add_typer(doppler.app, name="doppler")
app.add_typer(slide.app, name="slide")


def main() -> None:
    """Run the command line."""
    app(prog_name="dubio")
