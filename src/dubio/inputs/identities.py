"""Telling a copy of a row of features from another patient who happens to have the same values."""

import hashlib
from collections.abc import Sequence

import numpy as np
import pandas as pd

from dubio.base.arrays import Array, BoolArray, IntArray

_FEW_FEATURES, _FEW_VALUES = 5, 20
_SAMPLED_CELLS, _SAMPLED_COLUMNS = 10_000, 64
# Were the columns independent, one table in a thousand would hold a pair that is equal by chance.
_MARGIN_BITS = 10


def row_identities(values: Array, measured: Sequence[int]) -> IntArray | None:
    """A digest of each row, which two rows share only if they are equal, and too detailed to be so by chance.

    Only the `measured` columns count as detail. Where most rows have too little, the result is None.
    """
    first, gaps = values[: 1 + _SAMPLED_CELLS // values.shape[1]], np.isnan(values)
    continuous = len(measured) >= _FEW_FEATURES and len(np.unique(first)) > first.size / 2
    if continuous and not gaps.any():
        return _digests(values)
    detailed = _detailed_rows(values[:, measured[:: 1 + len(measured) // _SAMPLED_COLUMNS]])
    if detailed.mean() < 0.5:
        return None
    # NaN has many bit patterns.
    digests = _digests(np.where(gaps, np.float32("nan"), values) if gaps.any() else values)
    return np.where(detailed, digests, _digests(digests[None]) ^ np.arange(len(values)))


def _detailed_rows(values: Array) -> BoolArray:
    """Coarse columns are passed over: they go together, as symptoms do, and so tell less than they seem to."""
    bits = np.zeros(len(values))
    for column in values.T:
        codes, distinct = pd.factorize(column)
        if len(distinct) > min(_FEW_VALUES, len(values) / 2):
            filled = codes >= 0
            bits[filled] += np.log2(filled.sum() / np.bincount(codes[filled]))[codes[filled]]
    return np.asarray(bits >= 2 * np.log2(len(values)) + _MARGIN_BITS)


def _digests(rows: Array) -> IntArray:
    return np.frombuffer(b"".join(hashlib.sha256(row.data).digest()[:8] for row in rows), "<i8")
