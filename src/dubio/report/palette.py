"""The colours of every page, plot and overlay."""

from collections.abc import Sequence
from itertools import cycle

INK = "#1c2733"
MUTED = "#5b6876"
RULE = "#dde2e8"
ACCENT = "#0072b2"

# Okabe and Ito's colours, then some of Tol's: both sets were made for readers with colour blindness.
_CLASS_COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#332288", "#882255", "#999933", "#555555", "#44aa99", "#f0e442"),
)


def class_colours(classes: Sequence[str]) -> dict[str, str]:
    """A colour for each class, by its position. Past twelve classes the colours repeat.

    Examples
    --------
    >>> class_colours(["gas", "solid"])
    {'gas': '#0072b2', 'solid': '#d55e00'}
    """
    return dict(zip(classes, cycle(_CLASS_COLOURS), strict=False))
