import numpy as np
import pytest
from scipy.spatial.distance import euclidean
from sklearn import metrics as reference

from dubio import InputError, metrics


@pytest.fixture(params=[2, 5])
def case(request):
    random = np.random.default_rng(request.param)
    expected = random.integers(request.param, size=400)
    scores = random.dirichlet(np.ones(request.param), size=400) + 0.3 * np.eye(request.param)[expected]
    return scores / scores.sum(axis=1, keepdims=True), expected


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (metrics.accuracy, reference.accuracy_score),
        (metrics.balanced_accuracy, reference.balanced_accuracy_score),
        (metrics.mcc, reference.matthews_corrcoef),
        (metrics.confusion_matrix, reference.confusion_matrix),
        (metrics.sensitivity, lambda a, b: reference.recall_score(a, b, average=None)),
        (metrics.specificity, lambda a, b: [reference.recall_score(a != k, b != k) for k in np.unique(a)]),
        (metrics.weighted_kappa, lambda a, b: reference.cohen_kappa_score(a, b, weights="quadratic")),
    ],
)
def test_scores_match_scikit_learn_from_indices_and_from_rows(case, ours, theirs):
    probabilities, expected = case
    wanted = theirs(expected, probabilities.argmax(axis=1))
    soft = 0.1 + np.eye(probabilities.shape[1])[expected]
    np.testing.assert_allclose(ours(probabilities.argmax(axis=1), expected), wanted)
    np.testing.assert_allclose(ours(probabilities, soft / soft.sum(axis=1, keepdims=True)), wanted)


def test_roc_matches_scikit_learn_with_tied_scores(case):
    scores, positive = case[0][:, 1].round(1), case[1] == 1
    curve = metrics.roc_curve(scores, positive)
    wanted = reference.roc_curve(positive, scores, drop_intermediate=False)
    np.testing.assert_allclose([curve.false_positive_rate, curve.sensitivity, curve.threshold], wanted)
    assert metrics.auc(scores, positive) == pytest.approx(reference.roc_auc_score(positive, scores))


def test_brier_matches_scikit_learn(case):
    wanted = reference.brier_score_loss(case[1], case[0], scale_by_half=False)
    assert metrics.brier(*case).mean() == pytest.approx(wanted)


def test_hellinger_is_the_distance_between_roots():
    predicted, expected = np.array([0.2, 0.5, 0.3]), np.array([0.7, 0.3, 0])
    assert metrics.hellinger([predicted], [expected]) == pytest.approx(
        euclidean(predicted**0.5, expected**0.5) / 2**0.5
    )


def test_calibration_error_weighs_each_bin_by_its_size():
    predicted = [[0.9, 0.1]] * 6 + [[0.4, 0.6]] * 4
    expected = [0, 0, 0, 1, 1, 1, 1, 1, 1, 0]
    assert metrics.calibration_error(predicted, expected) == pytest.approx(0.6 * 0.4 + 0.4 * 0.15)


def test_a_model_that_repeats_the_soft_labels_is_calibrated(case):
    assert metrics.calibration_error(case[0], case[0]) == pytest.approx(0)


def test_a_tied_label_favours_neither_class():
    expected = [[0.5, 0.5], [1, 0], [0, 1]]
    assert metrics.accuracy([0, 0, 1], expected) == metrics.accuracy([1, 0, 1], expected) == pytest.approx(2.5 / 3)


def test_mcc_is_0_for_a_constant_model_and_unknown_for_a_constant_reference():
    assert metrics.mcc([1, 1, 1], [0, 1, 1]) == 0
    assert np.isnan(metrics.mcc([0, 1, 1], [1, 1, 1]))


def test_referring_the_least_confident_removes_their_errors():
    curve = metrics.referral_curve([[0.9, 0.1]] * 8 + [[0.6, 0.4]] * 2, [0] * 8 + [1] * 2)
    np.testing.assert_allclose(curve.accuracy[[0, 10, 20, 50]], [0.8, 8 / 9, 1, 1])


def test_referral_gains_nothing_from_the_order_of_equally_confident_items():
    np.testing.assert_allclose(metrics.referral_curve([[0.9, 0.1]] * 10, [0] * 7 + [1] * 3).accuracy, 0.7)


@pytest.mark.parametrize(
    ("predicted", "expected"), [(["a"], ["a"]), ([0.2, 0.8], [0, 1]), ([0, 1], [0]), ([[1, 0]], [2]), ([0], [-1])]
)
def test_input_that_is_neither_indices_nor_rows_is_refused(predicted, expected):
    with pytest.raises(InputError):
        metrics.accuracy(predicted, expected)
