"""The parts that a page is made of. Each is drawn by the macro of its name in `templates/blocks.html`.

Every string in them is plain text, and is escaped.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from dubio.base.arrays import FloatArray
from dubio.report.palette import ACCENT


@dataclass(frozen=True)
class Text:
    """A paragraph; a `caution` stands out."""

    text: str
    caution: bool = False


@dataclass(frozen=True)
class Stat:
    """A figure with its small print, such as an interval: a tile, or a cell of a `Grid`."""

    value: str
    detail: str = ""
    name: str = ""


@dataclass(frozen=True)
class Tiles:
    """Headline figures, side by side."""

    stats: Sequence[Stat]


@dataclass(frozen=True)
class Bar:
    """A cell of a `Grid` with a bar. `share`, and the ends of its `interval`, run from 0 to 1."""

    share: float
    text: str
    interval: tuple[float, float] | None = None
    colour: str = ACCENT
    detail: str = ""


@dataclass(frozen=True)
class Grid:
    """A table. Its first `text_columns` are set to the left, and the rest to the right, as numbers."""

    header: Sequence[str]
    rows: Sequence[Sequence[str | Stat | Bar]]
    title: str = ""
    caption: str = ""
    text_columns: int = 1


@dataclass(frozen=True)
class Facts:
    """Names with their values, such as settings."""

    values: Mapping[str, str]


@dataclass(frozen=True, eq=False)
class Matrix:
    """A confusion matrix: counts, or with `shares` rows that sum to 1. A cell's shade is its share of its row."""

    values: FloatArray
    classes: Sequence[str]
    row_axis: str
    column_axis: str
    title: str = ""
    caption: str = ""
    shares: bool = False


@dataclass(frozen=True)
class Chart:
    """A plot or a large picture, as a data URI. `legend` gives the colour of each name."""

    source: str
    title: str = ""
    caption: str = ""
    legend: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Card:
    """One sample of a `Gallery`. `image` and `audio` are data URIs."""

    title: str
    facts: Mapping[str, str] = field(default_factory=dict)
    image: str = ""
    audio: str = ""
    colour: str = ""


@dataclass(frozen=True)
class Gallery:
    """Cards in rows of five, or of three if they are `wide`."""

    cards: Sequence[Card]
    wide: bool = False
    title: str = ""
    caption: str = ""


@dataclass(frozen=True)
class Row:
    """Blocks side by side, `columns` to a line."""

    blocks: Sequence["Block"]
    columns: int = 2


@dataclass(frozen=True)
class Fold:
    """Blocks that stay folded away under a title, on paper too, until the reader opens them."""

    title: str
    blocks: Sequence["Block"]


Block = Text | Tiles | Grid | Facts | Matrix | Chart | Gallery | Row | Fold
