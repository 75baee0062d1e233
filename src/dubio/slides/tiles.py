"""Tiles of several slides, as samples that are read when they are asked for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from dubio.base.arrays import Array, BoolArray, FloatArray, IntArray
from dubio.base.cache import fingerprint
from dubio.base.seeds import generator
from dubio.inputs.samples import Preview, Samples
from dubio.slides.grid import Grid
from dubio.slides.stain import restain
from dubio.slides.tiling import Tiling


@dataclass(frozen=True, eq=False)
class Part:
    """One slide's share of a set of tiles.

    Attributes
    ----------
    grid
        All of its tissue, from which neighbourhoods are made.
    rows
        The tiles of the grid that are samples, in rising order.
    depths
        How far inside the outlines each sample's centre is, in tiles: negative outside, and NaN if the slide
        has no edge between outlined and healthy tissue.
    stain_seed
        If given, the tiles are restained at random.
    """

    grid: Grid
    rows: IntArray
    depths: FloatArray | None = None
    stain_seed: int | None = None


class Tiles(Samples):
    """Tiles that stream from their slides, in the order of the parts."""

    preprocessing: Tiling

    def __init__(self, parts: Sequence[Part], tiling: Tiling) -> None:
        self.parts = tuple(parts)
        self.preprocessing = tiling
        self.varies = any(part.stain_seed is not None for part in parts)
        counts = [len(part.rows) for part in parts]
        self.slide_of = np.repeat(np.arange(len(parts)), counts)
        self._rows = np.concatenate([part.rows for part in parts])

    @classmethod
    def of(cls, grid: Grid, tiling: Tiling) -> Self:
        """All the tiles of one grid."""
        return cls([Part(grid, np.arange(len(grid)))], tiling)

    def __len__(self) -> int:
        return len(self._rows)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the slides, the places on them and any restaining."""
        places = [(part.grid.slide.key, part.grid.side, part.grid.cells[part.rows]) for part in self.parts]
        return fingerprint(self.preprocessing.side, places, [part.stain_seed for part in self.parts])

    def keys(self, indices: IntArray) -> list[str]:
        """Each tile's slide, place and stain, so that its features serve every set of tiles that it is in."""
        keys = []
        for index in indices:
            part = self.parts[self.slide_of[index]]
            column, row = part.grid.cells[self._rows[index]]
            keys.append(f"{part.grid.slide.key}:{part.grid.side}:{column}:{row}:{part.stain_seed}")
        return keys

    @property
    def depths(self) -> FloatArray:
        """Each tile's depth inside its slide's outlines, as in `Part`."""
        unknown = (np.full(len(part.rows), np.nan) if part.depths is None else part.depths for part in self.parts)
        return np.concatenate(list(unknown))

    def load(self, indices: IntArray, draws: FloatArray | None = None) -> Array:
        """The tiles as (n, pixels, pixels, 3) bytes. Where they are restained, a draw picks the stain."""
        pixels = self.preprocessing.side
        tiles = np.empty((len(indices), pixels, pixels, 3), np.uint8)
        # In this order each slide is opened once, and neighbours share the blocks that were decoded.
        for at in np.argsort(indices):
            part, row = self.parts[self.slide_of[indices[at]]], int(self._rows[indices[at]])
            tiles[at] = part.grid.read(row, pixels)
            if part.stain_seed is not None:
                cell, draw = part.grid.cells[row].tolist(), 0 if draws is None else int(draws[at] * 2**31)
                tiles[at] = restain(tiles[at], generator(part.stain_seed, part.grid.slide.key, *cell, draw))
        return tiles

    def preview(self, index: int) -> Preview:
        """The tile, as it was stained."""
        grid = self.parts[self.slide_of[index]].grid
        return Preview("image", grid.read(int(self._rows[index]), self.preprocessing.side))

    def neighbourhoods(self, indices: IntArray, width: int) -> tuple[Self, IntArray]:
        """The tiles around some tiles, each once, and (n, width, width) positions among them, -1 off the tissue."""
        around = np.full((len(indices), width, width), -1)
        parts, start = [], 0
        for number in np.unique(self.slide_of[indices]):
            part = self.parts[number]
            here: BoolArray = self.slide_of[indices] == number
            found = part.grid.around(self._rows[indices[here]], width)
            rows = np.unique(found[found >= 0])
            around[here] = np.where(found >= 0, start + np.searchsorted(rows, found), -1)
            parts.append(replace(part, rows=rows, depths=None))
            start += len(rows)
        return type(self)(parts, self.preprocessing), around
