"""Plots in the house style. Importing this module imports matplotlib."""

import io
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import matplotlib.style
from matplotlib.figure import Figure

from dubio.report.blocks import Chart
from dubio.report.media import data_uri
from dubio.report.palette import INK, MUTED, RULE

_PAGE_WIDTH_INCHES = 9.0

_STYLE = {
    "axes.axisbelow": True,
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.6,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": "medium",
    "font.sans-serif": ["DejaVu Sans"],
    "font.size": 8.5,
    "grid.color": RULE,
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.6,
    "svg.fonttype": "none",  # The browser sets the text, so every script that it knows is legible.
    "svg.hashsalt": "dubio",  # The same plot gives the same bytes.
    "text.color": INK,
    "text.parse_math": False,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
}


@contextmanager
def drawing(columns: int = 1, height_inches: float = 3.2) -> Iterator[Figure]:
    """An empty figure as wide as one of `columns` on the page. Draw on it, and call `chart`, inside the block.

    The user's own matplotlib settings neither reach the figure nor are changed by it.

    Examples
    --------
    >>> with drawing(columns=2) as figure:
    ...     _ = figure.subplots().plot([0, 1], [0, 1])
    ...     block = chart(figure, "A line")
    """
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield Figure(figsize=(_PAGE_WIDTH_INCHES / columns, height_inches), layout="constrained")


def chart(figure: Figure, title: str = "", caption: str = "", legend: Mapping[str, str] | None = None) -> Chart:
    """A figure as a block. `legend` gives each name's colour, and is set as text under the plot."""
    figure.savefig(buffer := io.BytesIO(), format="svg", dpi=160, metadata={"Date": None, "Creator": None})
    return Chart(data_uri(buffer.getvalue(), "image/svg+xml"), title, caption, legend or {})
