"""One pass over a slide, in which each tile is decoded once and encoded once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from dubio.base.arrays import BoolArray, FloatArray, IntArray
from dubio.inputs import Features
from dubio.models.tnf import CODE_CHANNELS, Coder, Polymers, TnfNetwork, code_side
from dubio.slides import Grid, Tiles
from dubio.slides.tiles import Part
from dubio.training.devices import advising
from dubio.training.embedding import encode
from dubio.training.run import Run

# Only so many tiles' features are in memory at a time, with those of their neighbours.
_CHUNK_TILES = 2048


@dataclass(frozen=True, eq=False)
class Sweep:
    """A run, applied to the tiles of one grid."""

    run: Run
    tiles: Tiles
    device: torch.device

    @property
    def _grid(self) -> Grid:
        return self.tiles.parts[0].grid

    @property
    def _tnfs(self) -> list[TnfNetwork]:
        return [network for network in self.run.networks if isinstance(network, TnfNetwork)]

    def over(self, doubted: BoolArray) -> tuple[FloatArray, FloatArray]:
        """Each tile's probabilities, and the (TNF networks, tiles) α that the look of a `doubted` tile suggests."""
        chunks = np.array_split(np.arange(len(self.tiles)), -(-len(self.tiles) // _CHUNK_TILES))
        if not self._tnfs:
            return np.concatenate([self._plain(chunk) for chunk in chunks]), np.zeros((0, len(doubted)))
        with advising(self.device):
            probabilities, doubts = zip(*self._with_neighbours(chunks, doubted), strict=True)
        return np.concatenate(probabilities), np.concatenate(doubts, axis=1)

    def _plain(self, chunk: IntArray) -> FloatArray:
        if self.run.encoder is None:
            tiles = Tiles([Part(self._grid, chunk)], self.tiles.preprocessing)
            return self.run.predict(tiles, device=str(self.device)).probabilities
        features = Features(self._described(chunk).numpy())
        return replace(self.run, encoder=None).predict(features, device=str(self.device)).probabilities

    def _with_neighbours(
        self, chunks: Sequence[IntArray], doubted: BoolArray
    ) -> Iterator[tuple[FloatArray, FloatArray]]:
        """Tiles come in reading order, so those that a chunk needs are a window that only moves on."""
        networks = [network.to(self.device).eval() for network in self._tnfs]
        lines, reach = self._grid.cells[:, 1], networks[0].neighbourhood // 2
        first, known = 0, torch.zeros(0)
        for chunk in chunks:
            start, end = np.searchsorted(lines, [lines[chunk[0]] - reach, lines[chunk[-1]] + reach + 1]).tolist()
            fresh = np.arange(first + len(known), end)
            first, known = start, torch.cat([known[start - first :], self._described(fresh)])
            around = self._grid.around(chunk, networks[0].neighbourhood)
            places = torch.from_numpy(np.where(around >= 0, around - first, -1))
            log_p, doubts = [], np.full((len(networks), len(chunk)), np.nan)
            for network, own, (cellular, codes) in zip(networks, doubts, self._parted(known), strict=True):
                cellular, polymers = cellular[chunk - first], Polymers(codes, places)
                log_p.append(network.classify(cellular, polymers, np.arange(len(chunk))))
                if len(rows := np.flatnonzero(doubted[chunk])):
                    own[rows] = network.doubts(cellular[rows], polymers, rows)
            yield self.run.calibration.apply(np.mean(log_p, axis=0, dtype=float)), doubts

    def _described(self, rows: IntArray) -> Tensor:
        """For each tile: the frozen encoder's features, or else each network's own; then each network's code."""
        if not len(rows):
            return torch.zeros(0)
        encoders = [self.run.encoder] if self.run.encoder else [each.encoder for each in self._tnfs if each.encoder]
        beside = [*encoders[1:], *(Coder(network.autoencoder) for network in self._tnfs)]
        batches = encode(
            encoders[0], self.tiles, rows, self.device, self.run.precision if self.run.encoder else "float32", beside
        )
        return torch.from_numpy(np.concatenate([values for _, values in batches]))

    def _parted(self, described: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        """Each network's cellular features and codes."""
        count, side = len(self._tnfs), code_side(self.tiles.preprocessing.side)
        features, codes = described.tensor_split([-count * CODE_CHANNELS * side**2], dim=1)
        cellular = [self.run.projection(features)] * count if self.run.projection else features.chunk(count, dim=1)
        return zip(cellular, codes.half().unflatten(1, (count, CODE_CHANNELS, side, side)).unbind(1), strict=True)
