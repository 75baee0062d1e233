"""A run that was trained on slides, applied to whole ones."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from dubio.base.arrays import FloatArray
from dubio.base.errors import InputError
from dubio.methods.tnf.guard import past_margin
from dubio.models.tnf import TnfNetwork
from dubio.slides import Grid, Slide, Tiles, Tiling
from dubio.slides.maps import SlideMap
from dubio.slides.outlines import Outlines
from dubio.slides.table import Entry
from dubio.training.devices import find_device
from dubio.training.run import DESCRIPTION, WEIGHTS, Run
from dubio.workflows.slides.options import Outlining
from dubio.workflows.slides.precision import at_precision
from dubio.workflows.slides.sweep import Sweep


@dataclass(frozen=True, eq=False)
class SlideModel:
    """A run, with the device to predict on and the files that it came from."""

    run: Run
    device: str
    files: tuple[Path, ...]

    @classmethod
    def load(cls, folder: str | os.PathLike[str], device: str = "auto") -> Self:
        """The run in a folder, which must have been trained on slides."""
        run = Run.load(folder)
        if (kind := run.preprocessing["kind"]) != "tiles":
            raise InputError(f"{folder} was trained on {kind}, not on slides. Make a run with dubio slide train.")
        return cls(run, device, (Path(folder) / DESCRIPTION, Path(folder) / WEIGHTS))

    @property
    def tiling(self) -> Tiling:
        """How its slides were cut, and so how new ones are."""
        return Tiling(**self.run.preprocessing)

    def outlining(self, rename: Mapping[str, str] | None = None) -> Outlining:
        """What its outlines meant, with any further names."""
        stored = Outlining(**self.run.provenance["outlining"])
        return replace(stored, rename={**stored.rename, **(rename or {})})

    def trained_on(self, slide: Slide) -> bool:
        """Whether it learned from this slide."""
        return slide.identity in self.run.provenance["slides"]

    def at(self, precision: str, slides: Sequence[Entry]) -> Self:
        """The model with its frozen encoder at a precision, for those slides. "auto" keeps the run's own."""
        if precision == "auto":
            return self
        if precision == "int8" and self.run.encoder is None:
            raise InputError("--precision int8 is for a frozen encoder, and this run's was fine-tuned.")
        encoder = self.run.encoder and at_precision(self.run.encoder, precision, slides, self.tiling)
        settings = {**self.run.settings, "precision": precision}
        return replace(self, run=replace(self.run, encoder=encoder, settings=settings))

    def map(self, grid: Grid, outlines: Outlines | None = None) -> tuple[SlideMap, FloatArray]:
        """The probabilities of every tile; and how far the outlines are doubted where they lie, with NaN elsewhere.

        The doubt is TNF's α. For any other method it is the probability that the tile is healthy.
        """
        shares = outlines.lesion_shares(grid) if outlines else np.zeros(len(grid))
        sweep = Sweep(self.run, Tiles.of(grid, self.tiling), find_device(self.device))
        probabilities, doubts = sweep.over(outlined := shares > 0)
        slide_map = SlideMap(grid, self.run.classes, probabilities, self.run.decision)
        alphas = np.where(outlined, 1 - slide_map.lesion, np.nan)
        if outlines and len(doubts) and outlined.any():
            depths = outlines.depths(grid.take(outlined))
            margins = [float(network.margin) for network in self.run.networks if isinstance(network, TnfNetwork)]
            deep = np.array([past_margin(shares[outlined], depths, margin) for margin in margins])
            alphas[outlined] = 1 - (deep * (1 - doubts[:, outlined])).mean(axis=0)
        return slide_map, alphas
