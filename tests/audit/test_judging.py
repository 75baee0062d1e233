from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

from dubio.audit.calibration import Calibration
from dubio.audit.judging import judge
from dubio.audit.sources import doubtful_annotators, doubtful_patients
from dubio.labels import Votes, one_hot
from dubio.results import Predictions
from tests.planted import clusters, labels_of


def case(count=3000, classes=4, noise=0.2, gap=3.5):
    """Labels, the truth, and the true class's exact log odds."""
    values, given, truth = clusters(count, classes, noise, gap=gap)
    return labels_of(given), truth, gap * values[:, :classes].astype(float)


def audit_of(labels, logits):
    return judge(labels, Predictions(labels.items, labels.classes, softmax(logits, axis=1), labels.labelled))


@pytest.mark.parametrize("learned_the_noise", [False, True])
def test_error_probabilities_can_be_trusted(learned_the_noise):
    labels, truth, logits = case()
    if learned_the_noise:
        logits = np.log(softmax(logits, axis=1) @ (np.eye(4) * (0.8 - 0.2 / 3) + 0.2 / 3))
    audit, wrong = audit_of(labels, logits), labels.given != truth
    assert audit.error_probability.sum() == pytest.approx(wrong.sum(), rel=0.1)
    assert (audit.flagged != wrong).sum() < ((logits.argmax(axis=1) != labels.given) != wrong).sum()
    assert (audit.suggested == truth)[audit.flagged].mean() > 0.93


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
    assert audit.flagged.sum() < disagreeing.sum() / 10
    assert audit.ambiguous[disagreeing].mean() > 2 * audit.ambiguous[~disagreeing].mean()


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
    assert Calibration.fit(3 * logits, labels, labels.labelled).temperature == pytest.approx(3, rel=0.25)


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
