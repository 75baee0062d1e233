"""Which pairs of images are copies, and the groups that they make.

Two images are copies if their detail agrees far better than either's does with mere look-alikes from the same set.
That baseline is near 0 for tissue, and high for digits or for anatomy in a fixed frame, so no one cut on the
correlation is needed. On Fisher's scale, a correlation's standard error is 1 / √(degrees of freedom).
"""

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from dubio.base.arrays import FloatArray, IntArray
from dubio.inputs.copies.matching import match_pairs
from dubio.inputs.copies.search import Neighbours, find_neighbours
from dubio.inputs.copies.thumbnails import Thumbnails

# Of an image's neighbours, the first few are tested as copies and the last few stand for its look-alikes.
_NEIGHBOURS, _CANDIDATES, _LOOK_ALIKES = 32, 4, 7
# A normal variable passes this once in 10¹² draws, and 100,000 images make 5 × 10⁹ pairs.
_STANDARD_ERRORS = 7
# In rich texture even a slight likeness is significant. Neighbouring frames of an ultrasound scan exceed this one.
_LEAST_EXCESS = 0.4
# Overlapping tiles or the frames of a film would chain into one group, which no split could divide.
_LARGEST_GROUP = 32


def group_copies(thumbnails: Thumbnails) -> IntArray:
    """A code for each image, which its near copies share."""
    groups = DisjointSet(range(len(thumbnails)))
    for first, second in _copy_pairs(thumbnails).tolist() if len(thumbnails) > 1 else ():
        if groups.subset_size(first) + groups.subset_size(second) <= _LARGEST_GROUP:
            groups.merge(first, second)
    return np.array([groups[row] for row in range(len(thumbnails))])


def _copy_pairs(thumbnails: Thumbnails) -> IntArray:
    """The (n, 2) pairs that pass the test, the closest first."""
    neighbours = find_neighbours(thumbnails, _NEIGHBOURS)
    pairs, windows = _pairs(neighbours, np.arange(len(thumbnails)), slice(_CANDIDATES))
    matches = match_pairs(thumbnails, pairs, windows, at_least=_LEAST_EXCESS)
    likeness = _fisher(matches.correlation)
    needed = np.maximum(_STANDARD_ERRORS / np.sqrt(matches.degrees_of_freedom.clip(min=1)), _LEAST_EXCESS)

    baselines = np.zeros(len(thumbnails))
    # Baselines are dear, so the second image's is found only for a pair that has passed against the first's.
    passed, known = likeness > needed, np.zeros(0, int)
    for rows in pairs.T:
        wanted = np.setdiff1d(rows[passed], known)
        baselines[wanted], known = _baselines(thumbnails, neighbours, wanted), wanted
        passed &= likeness - baselines[rows] > needed
    return np.asarray(pairs[passed][np.argsort(-likeness[passed], kind="stable")])


def _baselines(thumbnails: Thumbnails, neighbours: Neighbours, rows: IntArray) -> FloatArray:
    """Each image's median likeness to its look-alikes, or 0 in a set too small to have any."""
    count = min(_LOOK_ALIKES, neighbours.rows.shape[1] - _CANDIDATES)
    if count < 1:
        return np.zeros(len(rows))
    matches = match_pairs(thumbnails, *_pairs(neighbours, rows, slice(-count, None)))
    return np.asarray(np.median(_fisher(matches.correlation).reshape(len(rows), count), axis=1))


def _pairs(neighbours: Neighbours, rows: IntArray, ranks: slice) -> tuple[IntArray, FloatArray]:
    others = neighbours.rows[rows, ranks]
    pairs = np.stack([rows.repeat(others.shape[1]), others.ravel()], axis=1)
    return pairs, neighbours.windows[rows, ranks].reshape(-1, 2, 2)


def _fisher(correlation: FloatArray) -> FloatArray:
    return np.asarray(np.arctanh(correlation.clip(0, 0.9999)))
