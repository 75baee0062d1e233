"""Each image's likeliest copies, by the low spatial frequencies of its middle.

A window says where one image lies in another: (centre, extent) for rows and then for columns, as shares of the
other's side. The whole image is [[0, 1], [0, 1]].
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from dubio.base.arrays import FloatArray, IntArray
from dubio.base.progress import track
from dubio.inputs.copies.thumbnails import Thumbnails, detail, filtered, positions, stacked

_SIDE = 32
_MIDDLE = 0.75  # Frames and captions lie outside this share of each side.
# The crops that are tried along each axis: up to a fifth of the side, in steps of about a pixel of `_SIDE`.
_SPANS = np.array(
    [
        (centre, extent)
        for extent, centres in {
            1: (0, -0.04, 0.04),
            0.92: (0, -0.04, 0.04),
            0.82: (0, -0.04, 0.04, -0.08, 0.08),
        }.items()
        for centre in centres
    ],
    np.float32,
)
_WINDOWS = np.array(list(product(_SPANS, repeat=2)))
# Every pair is compared in these: the whole image, and a slight crop in the centre and in each corner.
_FEW_WINDOWS = [row * len(_SPANS) + column for row, column in [(0, 0), (3, 3), *product((4, 5), repeat=2)]]
# Cosines along each axis: few where every pair is compared, and more for the shortlist that comes of that.
_FEW_COSINES, _COSINES = 9, 12
_SHORTLIST = 64
_WHITENING_IMAGES = 512
_BATCH, _COLUMNS = 64, 2048


@dataclass(frozen=True, eq=False)
class Neighbours:
    """For each of n images, the (n, count) most alike, best first, and the (n, count, 2, 2) windows that they fill."""

    rows: IntArray
    windows: FloatArray


def find_neighbours(thumbnails: Thumbnails, count: int) -> Neighbours:
    """The `count` nearest neighbours of each of two or more images, or all the others if there are fewer."""
    batches = np.array_split(np.arange(len(thumbnails)), -(-len(thumbnails) // _BATCH))
    sample = _outlines(thumbnails, np.arange(0, len(thumbnails), -(-len(thumbnails) // _WHITENING_IMAGES)))
    rough, fine = _Descriptor(sample, _FEW_COSINES), _Descriptor(sample, _COSINES)
    rough_index, fine_index = (np.empty((len(thumbnails), each.size), np.float32) for each in (rough, fine))
    for batch in batches:
        outlines = _outlines(thumbnails, batch)
        rough_index[batch], fine_index[batch] = rough.of_whole(outlines), fine.of_whole(outlines)

    rows, windows = [], []
    for batch in track(batches, "Looking for copies"):
        outlines = _outlines(thumbnails, batch)
        shortlist = _shortlist(rough.of_windows(outlines, _FEW_WINDOWS), rough_index, batch)
        cosines = fine_index[shortlist] @ fine.of_windows(outlines, slice(None)).mT
        best = np.argsort(-cosines.max(axis=2), axis=1, kind="stable")[:, :count]
        rows.append(np.take_along_axis(shortlist, best, axis=1))
        windows.append(np.take_along_axis(cosines.argmax(axis=2), best, axis=1))
    return Neighbours(np.concatenate(rows), _WINDOWS[np.concatenate(windows)])


class _Descriptor:
    """Unit vectors of cosine coefficients, whitened so that what all the images share counts for little."""

    def __init__(self, sample: FloatArray, cosines: int) -> None:
        self.cosines, self.size = cosines, cosines**2
        self.basis = _cosine_basis(cosines)
        vectors = _unit(self._coefficients(sample)).reshape(-1, self.size)
        # The ridge keeps a handful of images from being whitened into noise.
        variances, axes = np.linalg.eigh(vectors.T @ vectors / len(_WINDOWS) + 0.5 * np.eye(self.size))
        self.whitening = (axes / np.sqrt(variances)).astype(np.float32)

    def of_whole(self, outlines: FloatArray) -> FloatArray:
        """One for each image."""
        return _unit(filtered(outlines, self.basis[: self.cosines]).reshape(-1, self.size) @ self.whitening)

    def of_windows(self, outlines: FloatArray, windows: list[int] | slice) -> FloatArray:
        """One for each image and each of these `_WINDOWS`."""
        return _unit(self._coefficients(outlines)[:, windows] @ self.whitening)

    def _coefficients(self, outlines: FloatArray) -> FloatArray:
        grid = filtered(outlines, self.basis).reshape(-1, len(_SPANS), self.cosines, len(_SPANS), self.cosines)
        return grid.swapaxes(2, 3).reshape(-1, len(_WINDOWS), self.size)


def _outlines(thumbnails: Thumbnails, rows: IntArray) -> FloatArray:
    return detail(stacked(thumbnails, rows), _SIDE, (0.5, 2))


def _cosine_basis(cosines: int) -> FloatArray:
    """The (spans × cosines, _SIDE) discrete cosine transforms of the middle of each span."""
    centres, widths = _SPANS[:, :1, None], _SPANS[:, 1:, None] * _MIDDLE
    offsets = positions(_SIDE) - centres
    covered = ((widths / 2 - abs(offsets)) * _SIDE + 0.5).clip(0, 1)
    waves = np.cos(np.pi * np.arange(cosines)[:, None] * (offsets / widths + 0.5))
    return np.asarray(waves * covered, np.float32).reshape(-1, _SIDE)


def _shortlist(queries: FloatArray, index: FloatArray, own_rows: IntArray) -> IntArray:
    """The other rows of the index that are nearest to any of each image's (windows, size) queries."""
    cosines, flat = np.empty((len(queries), len(index)), np.float32), queries.reshape(-1, index.shape[1])
    for start in range(0, len(index), _COLUMNS):
        columns = slice(start, start + _COLUMNS)
        (flat @ index[columns].T).reshape(*queries.shape[:2], -1).max(axis=1, out=cosines[:, columns])
    cosines[np.arange(len(queries)), own_rows] = -np.inf
    count = min(_SHORTLIST, len(index) - 1)
    return np.argpartition(cosines, -count, axis=1)[:, -count:]


def _unit(vectors: FloatArray) -> FloatArray:
    return np.asarray(vectors / np.sqrt(np.vecdot(vectors, vectors) + 1e-12)[..., None])
