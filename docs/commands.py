"""A MkDocs hook that ends the page of commands with each one's own help, so that it cannot fall out of date."""

from collections.abc import Iterator

import typer

from dubio.cli import app


def helps(command, context) -> Iterator[str]:
    """A section for each command at or below this one."""
    if not hasattr(command, "commands"):
        yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
        return
    for name, each in command.commands.items():
        yield from helps(each, typer.Context(each, context, name, terminal_width=110))


def on_page_markdown(markdown: str, page, **_) -> str:
    """The page's text."""
    if page.file.src_uri != "commands.md":
        return markdown
    root = typer.main.get_command(app)
    return "\n".join([markdown, *helps(root, typer.Context(root, info_name="dubio"))])
