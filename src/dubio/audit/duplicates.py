"""Copies of one sample that carry different labels or cross a split."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dubio.base.arrays import IntArray
from dubio.labels import Labels


@dataclass(frozen=True, eq=False)
class Duplicates:
    """The positions of items that are one and the same sample, and what is wrong with that."""

    items: IntArray
    labels_differ: bool
    cross_split: bool


def find_duplicates(labels: Labels) -> list[Duplicates]:
    """Each troubling set among the labelled items' `copies`."""
    if labels.copies is None:
        return []
    rows = np.flatnonzero(labels.labelled & (np.bincount(labels.copies)[labels.copies] > 1))
    split = "" if labels.split is None else labels.split[rows]
    sets = pd.DataFrame({"given": labels.given[rows], "split": split}).groupby(labels.copies[rows])
    differing = sets.nunique() > 1
    return [
        Duplicates(rows[sets.indices[code]], bool(given), bool(across))
        for code, given, across in differing[differing.any(axis=1)].itertuples()
    ]
