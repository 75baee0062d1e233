"""How slides are cut into tiles."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_low
from typing import Literal

from dubio.base.errors import InputError

TILE_PIXELS = (16, 4096)
MPP_RANGE = (0.01, 100.0)


@dataclass(frozen=True)
class Tiling:
    """The size and resolution of tiles, which a run carries to new slides.

    Attributes
    ----------
    side, mpp
        A tile's side in pixels, and the µm that each of those pixels spans.
    tissue_only
        Whether tiles of glass and pen marks are dropped.
    """

    side: int
    mpp: float
    tissue_only: bool = True
    kind: Literal["tiles"] = "tiles"

    def __post_init__(self) -> None:
        if not TILE_PIXELS[0] <= self.side <= TILE_PIXELS[1]:
            raise InputError(f"A tile must be {TILE_PIXELS[0]} to {TILE_PIXELS[1]} pixels wide, not {self.side}.")
        check_mpp(self.mpp)

    @property
    def side_um(self) -> float:
        """A tile's side on the glass."""
        return self.side * self.mpp


def check_mpp(mpp: float) -> None:
    """Refuse a resolution that no microscope has."""
    if not MPP_RANGE[0] <= mpp <= MPP_RANGE[1]:
        raise InputError(
            f"mpp is {mpp:g}. It is the µm that a pixel spans, from {MPP_RANGE[0]:g} to {MPP_RANGE[1]:g}: "
            "0.25 is usual at 40x, and 0.5 at 20x."
        )


def shared_mpp(mpps: Sequence[float]) -> float:
    """The resolution for a cohort: its coarsest, so that no slide is enlarged, but for any far from the rest.

    Examples
    --------
    >>> shared_mpp([0.25, 0.25, 0.25, 0.5, 4.0])
    0.5
    """
    return max(mpp for mpp in mpps if mpp <= 2.5 * median_low(mpps))
