from dataclasses import replace

import numpy as np
import pytest
from scipy.special import ndtr, softmax

from dubio.audit.calibration import Calibration
from dubio.audit.judging import judge
from dubio.audit.noise_model import NoiseModel
from dubio.audit.sources import doubtful_annotators, doubtful_patients
from dubio.labels import Labels, Noise, Votes, add_noise, one_hot
from dubio.results import Predictions
from tests.planted import clusters, labels_of


def case(count=3000, classes=4, noise=0.2, gap=3.5):
    """Labels, the truth, and the true class's exact log odds."""
    values, given, truth = clusters(count, classes, noise, gap=gap)
    return labels_of(given), truth, gap * values[:, :classes].astype(float)


def audit_of(labels, logits, **options):
    predictions = Predictions(labels.items, labels.classes, softmax(logits, axis=1), labels.labelled)
    return judge(labels, predictions, **options)


@pytest.mark.parametrize("learned_the_noise", [False, True])
def test_error_probabilities_can_be_trusted(learned_the_noise):
    labels, truth, logits = case()
    if learned_the_noise:
        logits = np.log(softmax(logits, axis=1) @ (np.eye(4) * (0.8 - 0.2 / 3) + 0.2 / 3))
    audit, wrong = audit_of(labels, logits), labels.given != truth
    assert audit.error_probability.sum() == pytest.approx(wrong.sum(), rel=0.1)
    assert (audit.flagged != wrong).sum() < ((logits.argmax(axis=1) != labels.given) != wrong).sum()
    assert (audit.suggested == truth)[audit.flagged].mean() > 0.92


def test_errors_that_follow_difficulty_are_not_explained_away():
    _, truth, logits = case(6000, classes=8, noise=0, gap=4)
    random = np.random.default_rng(1)
    runner_up = np.where(one_hot(truth, 8), -np.inf, logits).argmax(axis=1)
    lead = logits[np.arange(6000), truth] - logits[np.arange(6000), runner_up]
    wrong = random.random(6000) < 0.05 + 0.3 * (1 - lead.argsort().argsort() / 6000) ** 2
    audit = audit_of(labels_of(np.where(wrong, runner_up, truth)), logits)
    assert audit.error_probability.sum() == pytest.approx(wrong.sum(), rel=0.15)


def test_overlapping_classes_are_ambiguous_and_not_wrong():
    labels, _, logits = case(classes=2, noise=0, gap=1.2)
    audit, disagreeing = audit_of(labels, logits), logits.argmax(axis=1) != labels.given
    assert not audit.flagged.any()
    assert audit.wrong_labels.low == 0
    assert audit.wrong_labels.wide
    assert audit.ambiguous[disagreeing].mean() > 2 * audit.ambiguous[~disagreeing].mean()


@pytest.mark.parametrize("scatter", [0.3, 1])
def test_neighbouring_grades_are_not_taken_for_noise(scatter):
    random = np.random.default_rng(0)
    score, cuts = random.normal(size=5000), np.array([-np.inf, -1.5, -0.5, 0.5, 1.5, np.inf])
    grades = np.digitize(score + scatter * random.normal(size=5000), cuts[1:-1])
    exact = np.diff(ndtr((cuts - score[:, None]) / scatter))
    assert not audit_of(labels_of(grades), np.log(exact + 1e-12)).flagged.any()


def test_a_rare_disease_with_weak_signs_is_not_called_wrong():
    random = np.random.default_rng(0)
    log_odds = (random.random((3000, 8)) < 0.12) @ np.full(8, 1.2) - 4
    sick = (random.random(3000) < 1 / (1 + np.exp(-log_odds))).astype(int)
    assert not audit_of(labels_of(sick), np.c_[np.zeros(3000), log_odds]).flagged.any()


def test_missed_findings_are_flagged_and_the_found_ones_are_not():
    _, truth, logits = case(classes=2, noise=0, gap=2)
    missed = (truth == 1) & (np.random.default_rng(1).random(3000) < 0.3)
    audit = audit_of(labels_of(truth * ~missed), logits)
    assert audit.flagged[missed].mean() > 0.7
    assert not audit.flagged[audit.labels.given == 1].any()


@pytest.mark.parametrize("gap", [0.3, 1, 2, 4])
@pytest.mark.parametrize("noise", [0, 0.05, 0.25])
def test_the_range_holds_the_truth_and_is_narrow_only_where_classes_lie_apart(gap, noise):
    labels, truth, logits = case(classes=3, noise=noise, gap=gap)
    wrong = audit_of(labels, logits).wrong_labels
    assert wrong.low <= (labels.given != truth).mean() <= wrong.high
    assert wrong.low <= wrong.estimate <= wrong.high
    if gap != 2:
        assert wrong.wide == (gap < 2)


def test_a_few_wrong_labels_among_classes_far_apart_are_flagged():
    labels, truth, logits = case(1000, noise=0.01, gap=5)
    np.testing.assert_array_equal(audit_of(labels, logits / 3).flagged, labels.given != truth)


def test_a_model_that_knows_nothing_flags_nothing():
    labels = labels_of((np.arange(2000) < 200).astype(int))
    audit = audit_of(labels, np.c_[np.zeros(2000), np.random.default_rng(0).normal(-2.2, 0.1, 2000)])
    assert not audit.flagged.any()
    assert not audit.beats_commonest
    assert audit.wrong_labels.high > 0.1


def test_one_more_disagreement_never_changes_the_estimate_by_much():
    _, truth, logits = case(400, classes=2, noise=0, gap=1.8)
    turns = np.random.default_rng(1).permutation(400)
    flipped = (labels_of(np.where(turns < count, 1 - truth, truth)) for count in range(40))
    estimates = [audit_of(each, logits).error_probability.sum() for each in flipped]
    assert estimates[0] < 4 < 25 < estimates[-1]
    assert np.abs(np.diff(estimates)).max() < 12


def test_copies_whose_labels_conflict_put_a_floor_under_the_range():
    labels, _, logits = case(200, classes=2, noise=0, gap=1)
    copies = np.arange(200)
    copies[np.flatnonzero(labels.given == 0)[:3]] = np.flatnonzero(labels.given == 1)[:3]
    assert audit_of(replace(labels, copies=copies), logits).wrong_labels.low == 3 / 200


def test_a_reference_standard_is_never_doubted():
    labels, _, logits = case(600)
    audit = audit_of(labels, logits, reference=True)
    assert not audit.error_probability.any()
    assert (audit.suggested == labels.given).all()
    assert audit.wrong_labels.high == 0


def test_a_class_too_rare_to_learn_is_not_condemned():
    labels, _, logits = case()
    labels = labels_of([4, 4, 4, *labels.given[3:]])
    assert not audit_of(labels, np.c_[logits, np.full(len(logits), -20)]).flagged[:3].any()


def test_doubt_and_weight_soften_a_verdict():
    labels, _, logits = case()
    logits[:3] = [4, 0, 0, 0]
    labels.distributions[:3] = [[0, 1, 0, 0], [0.45, 0.55, 0, 0], [0, 1, 0, 0]]
    labels.weights[2] = 100
    assert audit_of(labels, logits).flagged[:3].tolist() == [True, False, False]


def test_test_labels_have_no_say_in_other_verdicts():
    labels, _, logits = case(600)
    labels = replace(labels, split=np.where(np.arange(600) < 400, "train", "test"))
    spoiled = replace(labels, distributions=np.r_[labels.distributions[:400], labels.distributions[400:, ::-1]])
    verdicts = [audit_of(each, logits).error_probability[:400] for each in (labels, spoiled)]
    np.testing.assert_array_equal(*verdicts)


def test_a_model_may_not_judge_labels_that_it_trained_on():
    labels, _, logits = case(40)
    with pytest.raises(ValueError, match="never trained on it"):
        judge(labels, Predictions(labels.items, labels.classes, softmax(logits, axis=1), ~labels.labelled))


def test_the_temperature_is_found_through_the_noise():
    labels, _, logits = case(8000, noise=0.3)
    logits = 3 * logits + [2, 0, 0, 0]
    calibration = Calibration.fit(logits, labels, labels.labelled, NoiseModel.fit(logits, labels, labels.labelled))
    assert calibration.temperature == pytest.approx(3, rel=0.25)
    assert calibration.shifts[0] - np.mean(calibration.shifts[1:]) == pytest.approx(-2 / 3, abs=0.3)


def test_an_experts_doubt_is_kept_through_the_noise():
    _, _, logits = case(3000, gap=3)
    expert = Labels.of(softmax(logits / 3, axis=1), "abcd")
    noisy = add_noise(expert, Noise(rate=0.3), seed=0)
    calibration = Calibration.fit(logits, noisy, noisy.labelled, NoiseModel.fit(logits, noisy, noisy.labelled))
    assert calibration.apply(logits).max(axis=1).mean() == pytest.approx(
        expert.distributions.max(axis=1).mean(), abs=0.03
    )


def test_careless_sources_and_conflicting_copies_are_named():
    labels, truth, logits = case(1000, noise=0.05)
    source = np.arange(1000) // 20
    given = np.where(source == 7, (truth + 1) % 4, labels.given)
    votes = Votes(np.arange(1000), source, given, np.ones(1000), tuple(f"rater {each}" for each in range(50)))
    copies = np.arange(1000)
    copies[twin := np.flatnonzero(given != given[0])[0]] = 0
    audit = audit_of(replace(labels_of(given, patients=source.astype(str), copies=copies), votes=votes), logits)
    assert [each.name for each in doubtful_patients(audit)] == ["7"]
    assert [each.name for each in doubtful_annotators(audit)] == ["rater 7"]
    assert [(each.items.tolist(), each.labels_differ, each.cross_split) for each in audit.duplicates] == [
        ([0, twin], True, False)
    ]
