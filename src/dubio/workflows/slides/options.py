"""The choices that are particular to slides."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from dubio.base.errors import InputError, choose
from dubio.slides.cohort import cohort_mpp
from dubio.slides.table import Entry
from dubio.slides.tiling import Tiling

DEFAULT_ENCODER = "timm/resnet18.tv_in1k"
# The side in pixels, and the µm a pixel where that is not the slides' own.
PRESETS: dict[str, tuple[int, float | None]] = {"default": (224, None), "paper": (448, 0.2)}


@dataclass(frozen=True)
class Cutting:
    """How to cut slides into tiles.

    Attributes
    ----------
    tile, mpp
        A tile's side in pixels, and the µm that each spans. They win over the preset's.
    preset
        "default" is 224 pixels at the slides' own resolution, and "paper" is TNF's 448 at 0.2 µm.
    tissue_only
        Whether to drop glass and pen marks.
    """

    tile: int | None = None
    mpp: float | None = None
    preset: str = "default"
    tissue_only: bool = True

    def tiling(self, slides: Sequence[Entry]) -> Tiling:
        """The tiling for these slides."""
        side, mpp = choose(PRESETS, self.preset, "preset")
        mpp = (mpp or cohort_mpp(slides)) if self.mpp is None else self.mpp
        return Tiling(side if self.tile is None else self.tile, mpp, self.tissue_only)


@dataclass(frozen=True)
class Outlining:
    """What outlines mean. A run remembers this, and applies it to the outlines of new slides.

    Attributes
    ----------
    background
        The class of healthy tissue.
    rename
        For an outline's name, its class, or "ignore", "exclude" or "unlabelled".
    partly
        Whether slides are only partly annotated, so that tissue outside the outlines is unlabelled.
    """

    background: str = "background"
    rename: Mapping[str, str] = field(default_factory=dict)
    partly: bool = False


@dataclass(frozen=True)
class SlideTraining:
    """How to train on slides, beyond the usual `Settings`.

    Attributes
    ----------
    tiles_per_slide
        The most to take from one slide, shared equally among its classes.
    restain
        Whether training tiles get random stains.
    neighbourhood
        The side of TNF's feature polymer, in tiles.
    """

    cutting: Cutting = field(default_factory=Cutting)
    outlining: Outlining = field(default_factory=Outlining)
    tiles_per_slide: int = 500
    restain: bool = False
    neighbourhood: int = 3

    def __post_init__(self) -> None:
        if self.tiles_per_slide < 2:
            raise InputError(f"--tiles-per-slide must be 2 or more, not {self.tiles_per_slide}.")
        if self.neighbourhood not in range(1, 16, 2):
            raise InputError(f"--neighbourhood must be an odd number from 1 to 15, not {self.neighbourhood}.")
