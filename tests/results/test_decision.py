import numpy as np
import pytest

from dubio.results import Decision


def two_classes(scores):
    return np.stack([1 - scores, scores], axis=1)


def test_the_sensitivity_holds_on_new_samples_on_average():
    random = np.random.default_rng(0)
    thresholds = [Decision.finding(0.9, [1], two_classes(random.random(39)), np.ones(39)).threshold for _ in range(600)]
    assert 1 - np.mean(thresholds) == pytest.approx(0.9, abs=0.01)


def test_a_finding_gets_the_likeliest_positive_class():
    probabilities = np.array([[0.7, 0.1, 0.2], [0.9, 0.06, 0.04]])
    assert Decision([1, 2], threshold=0.25).choose(probabilities).tolist() == [2, 0]


def test_the_least_sure_are_referred_but_never_the_very_sure():
    probabilities = two_classes(np.linspace(0.5, 1, 100))
    assert np.flatnonzero(Decision().referring(0.1, probabilities).refers(probabilities)).tolist() == list(range(10))
    sure = two_classes(np.linspace(0.99, 1, 100))
    assert not Decision().referring(0.1, sure).refers(sure).any()
