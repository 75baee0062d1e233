"""A run that was trained on slides, applied to whole ones."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from dubio.base.arrays import FloatArray, IntArray
from dubio.base.errors import InputError
from dubio.methods.tnf.guard import past_margin
from dubio.models.tnf import TnfNetwork
from dubio.slides import Grid, Slide, Tiles, Tiling
from dubio.slides.maps import SlideMap
from dubio.slides.outlines import Outlines
from dubio.slides.tiles import Part
from dubio.training.run import DESCRIPTION, WEIGHTS, Run
from dubio.workflows.slides.options import Outlining

_CHUNK_TILES = 4096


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

    def map(self, grid: Grid) -> SlideMap:
        """The probabilities of every tile."""

        def predict(tiles: Tiles) -> FloatArray:
            return self.run.predict(tiles, device=self.device).probabilities

        probabilities = self._in_chunks(predict, grid, np.arange(len(grid)))
        return SlideMap(grid, self.run.classes, probabilities, self.run.decision)

    def alphas(self, slide_map: SlideMap, outlines: Outlines, shares: FloatArray) -> FloatArray:
        """How far the outlines are doubted on each tile of which they cover some share, and NaN elsewhere.

        This is TNF's α. For any other method it is the probability that the tile is healthy.
        """
        grid, rows = slide_map.grid, np.flatnonzero(shares)
        alphas = np.where(shares > 0, 1 - slide_map.lesion, np.nan)
        networks = [network for network in self.run.networks if isinstance(network, TnfNetwork)]
        if not networks or not len(rows):
            return alphas
        depths = outlines.depths(grid.take(rows))

        def trust(network: TnfNetwork) -> FloatArray:
            def doubts(tiles: Tiles) -> FloatArray:
                return network.doubts(self.run.prepared(tiles, self.device), np.arange(len(tiles)))

            return past_margin(shares[rows], depths, float(network.margin)) * (1 - self._in_chunks(doubts, grid, rows))

        alphas[rows] = 1 - np.mean([trust(network) for network in networks], axis=0)
        return alphas

    def _in_chunks(self, work: Callable[[Tiles], FloatArray], grid: Grid, rows: IntArray) -> FloatArray:
        """So that only a few thousand tiles' features are in memory at a time."""
        chunks = np.array_split(rows, -(-len(rows) // _CHUNK_TILES))
        return np.concatenate([work(Tiles([Part(grid, chunk)], self.tiling)) for chunk in chunks])
