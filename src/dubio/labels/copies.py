"""Groups of copies, as codes: joining them, and the column that holds them."""

import numpy as np
import pandas as pd

from dubio.base.arrays import Array, IntArray

COPY_GROUP = "copy_group"


def join_groups(first: Array, *others: Array) -> IntArray:
    """A code from 0, in order of appearance, shared by items that any chain of equal values connects.

    Examples
    --------
    >>> join_groups(np.array(["ann", "ann", "bob", "cy"]), np.array([7, 8, 8, 9]))
    array([0, 0, 0, 1])
    """
    codes = pd.factorize(first)[0]
    for other in others:
        other_codes, names = pd.factorize(other)
        if len(names) < len(codes):
            from scipy.sparse import coo_array, csgraph  # Slow to import, and most tables have no copies.

            links = coo_array((np.ones(len(codes)), (codes, len(codes) + other_codes)), shape=(2 * len(codes),) * 2)
            codes = pd.factorize(csgraph.connected_components(links, directed=False)[1][codes])[0]
    return codes


def each_alone(codes: IntArray) -> IntArray:
    """The codes, with one of its own for each item that has -1.

    Examples
    --------
    >>> each_alone(np.array([0, -1, 0, -1]))
    array([ 0, -2,  0, -4])
    """
    return np.where(codes < 0, -1 - np.arange(len(codes)), codes)


def number_copies(copies: IntArray | None, count: int) -> pd.arrays.IntegerArray:
    """The `copy_group` column of `count` items: a number from 1 for each group of two or more, and else empty."""
    numbers = np.zeros(count, np.int64)
    if copies is not None:
        shared = np.bincount(copies)[copies] > 1
        numbers[shared] = pd.factorize(copies[shared])[0] + 1
    return pd.arrays.IntegerArray(numbers, mask=numbers == 0)
