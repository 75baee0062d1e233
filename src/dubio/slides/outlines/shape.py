"""One outline, as every format gives it."""

from dataclasses import dataclass

from shapely import Geometry


@dataclass(frozen=True)
class Shape:
    """An area in level-0 pixels.

    Attributes
    ----------
    name
        What the file calls it, if anything.
    cuts
        Whether it is an exclusion: a hole in the other shapes of its `layer`.
    layer
        For files whose layers are independent.
    yields
        Whether the slide's label wins over the name, as it does over the one value of a binary mask.
    """

    geometry: Geometry
    name: str = ""
    cuts: bool = False
    layer: int = 0
    yields: bool = False
