import numpy as np

from dubio.results import Decision


def two_classes(scores):
    return np.stack([1 - scores, scores], axis=1)


def test_the_sensitivity_holds_on_new_samples_nine_times_in_ten():
    random = np.random.default_rng(0)
    # The findings' scores are uniform, so a threshold t has a true sensitivity of 1 - t.
    thresholds = np.array([Decision.finding(0.9, [1], two_classes(random.random(300))).threshold for _ in range(600)])
    assert 0.88 < np.mean(1 - thresholds >= 0.9) < 0.96


def test_too_few_findings_for_the_sensitivity_are_all_found():
    assert Decision.finding(0.95, [1], two_classes(np.array([0.9, 0.2, 0.6]))).threshold == 0.2


def test_a_finding_gets_the_likeliest_positive_class():
    probabilities = np.array([[0.7, 0.1, 0.2], [0.9, 0.06, 0.04]])
    assert Decision([1, 2], threshold=0.25).choose(probabilities).tolist() == [2, 0]


def test_the_least_sure_are_referred_but_never_the_very_sure():
    probabilities = two_classes(np.linspace(0.5, 1, 100))
    assert np.flatnonzero(Decision().referring(0.1, probabilities).refers(probabilities)).tolist() == list(range(10))
    sure = two_classes(np.linspace(0.99, 1, 100))
    assert not Decision().referring(0.1, sure).refers(sure).any()
