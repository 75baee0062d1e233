import numpy as np
import pytest

from dubio.inputs import Features


def coarse(count, seed=0):
    """An age, a laboratory value, and twenty symptoms that go together."""
    random = np.random.default_rng(seed)
    symptoms = random.integers(0, 3, (count, 1)).repeat(20, axis=1)
    return np.c_[random.integers(20, 90, count), random.normal(5, 1, count).round(1), symptoms]


def test_patients_with_equal_coarse_values_are_no_copies():
    values = coarse(2000)
    assert len(np.unique(values, axis=0)) < 1900
    assert Features(values).identities is None


@pytest.mark.parametrize("decimals", [1, 6])
def test_detailed_rows_are_copies_but_rows_of_gaps_are_not(decimals):
    values = np.random.default_rng(0).normal(100, 20, (300, 8)).round(decimals)
    values[0, 0] = np.nan
    values[1] = values[0]
    values[1, 0] = -np.nan
    values[2:10, 1:], values[2:10, 0] = np.nan, 50
    identities = Features(values).identities
    assert identities[0] == identities[1]
    assert len(set(identities)) == 299
    assert np.isin(Features(values[:200]).identities[:12], identities).tolist() == [True] * 2 + [False] * 8 + [True] * 2


def test_a_single_row_of_an_embedding_is_known_again():
    values = np.random.default_rng(0).normal(size=(50, 16))
    assert Features(values[7:8]).identities[0] == Features(values).identities[7]
