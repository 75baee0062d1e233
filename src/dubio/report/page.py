"""The page shell: one file that opens offline and prints well."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from dubio.base.files import write_text
from dubio.base.version import __version__
from dubio.report import palette
from dubio.report.blocks import Block
from dubio.report.wording import percent


@dataclass(frozen=True)
class Section:
    """Blocks under a heading. A section without any is left out."""

    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Page:
    """A report.

    Attributes
    ----------
    title, subtitle
        What it is about.
    summary
        The plain sentences that it opens with.
    sections
        The rest.
    headline
        Blocks straight under the summary, usually `Tiles`.
    simulated
        Whether to say, at the top, that the data or the model's training data were simulated.
    """

    title: str
    summary: Sequence[str]
    sections: Sequence[Section]
    headline: Sequence[Block] = ()
    subtitle: str = ""
    simulated: bool = False

    def html(self) -> str:
        """The whole page."""
        return _environment().get_template("page.html").render(page=self)

    def write(self, path: Path) -> None:
        """Write the page, whole or not at all."""
        write_text(path, self.html())


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("dubio.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(version=__version__, palette=palette)
    environment.filters.update(kind=lambda value: type(value).__name__, percent=percent)
    return environment
