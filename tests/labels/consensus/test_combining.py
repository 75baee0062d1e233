from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from dubio import InputError
from dubio.labels import Labels, Votes, normalised, one_hot, read_labels
from dubio.labels.consensus import find_consensus, panel, with_consensus

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def knowing(chance, classes=3):
    """The confusion matrix of someone who knows the answer that often, and otherwise guesses."""
    return chance * np.eye(classes) + (1 - chance) / classes


def voted(confusions, items=1500, shares=None, seed=0):
    """Labels on which annotators with these matrices voted once each, and the truth."""
    random, classes = np.random.default_rng(seed), len(confusions[0])
    truth = random.choice(classes, items, p=shares)
    item, annotator = np.divmod(np.arange(items * len(confusions)), len(confusions))
    chances = np.array(confusions)[annotator, truth[item]]
    label = (chances.cumsum(axis=1) > random.random((len(item), 1))).argmax(axis=1)
    votes = Votes(item, annotator, label, np.ones(len(item)), tuple(map(str, range(len(confusions)))))
    return replace(Labels.of(normalised(votes.counts(items, classes)), "abcdefgh"[:classes]), votes=votes), truth


def table(*rows):
    return read_labels(pd.DataFrame(rows, columns=["item", "annotator", "label"])).labels


def test_good_annotators_outweigh_a_majority_of_poor_ones():
    labels, truth = voted([knowing(0.9)] * 2 + [knowing(0.15)] * 5)
    assert np.mean(labels.given == truth) < 0.85
    assert np.mean(find_consensus(labels).labels.given == truth) > 0.92


def test_planted_matrices_are_recovered_within_their_intervals():
    overcaller = np.array([[0.6, 0.4, 0], [0, 1, 0], [0, 0.3, 0.7]])
    planted = np.array([knowing(0.8), knowing(0.7), knowing(0.6), knowing(0.4), overcaller])
    judged = find_consensus(voted(planted)[0]).annotators
    np.testing.assert_allclose(judged.confusion.value, planted, atol=0.06)
    low, high = judged.accuracy.interval
    accuracy = np.trace(planted, axis1=1, axis2=2) / 3
    assert ((low < accuracy) & (accuracy < high) & (high - low < 0.08)).all()


def test_probabilities_match_how_often_the_consensus_is_right():
    labels, truth = voted([knowing(0.5)] * 4, items=5000)
    found = find_consensus(labels).labels
    confidence = found.distributions.max(axis=1)
    for rows in (confidence < 0.7, confidence >= 0.7):
        assert np.mean((found.given == truth)[rows]) == pytest.approx(confidence[rows].mean(), abs=0.05)


def test_shared_mistakes_soften_the_probabilities():
    easy, hard = (voted([knowing(chance)] * 9, items=600, seed=seed)[0] for chance, seed in [(0.95, 0), (0.2, 1)])
    both = np.vstack([easy.votes.label.reshape(600, 9), hard.votes.label.reshape(600, 9)])
    labels = table(*((item, rater, label) for (item, rater), label in np.ndenumerate(both)))
    five_of_nine = np.isclose(labels.distributions.max(axis=1), 5 / 9)
    assert find_consensus(labels).labels.distributions[five_of_nine].max(axis=1).mean() < 0.85


@pytest.mark.parametrize("classes", [2, 8])
def test_rare_classes_are_neither_erased_nor_inflated(classes):
    shares = normalised(np.geomspace(20, 1, classes))
    labels, truth = voted([knowing(0.65, classes)] * 4, items=3000, shares=shares)
    found = find_consensus(labels).labels
    assert found.distributions[:, -1].sum() == pytest.approx((truth == classes - 1).sum(), rel=0.5)
    assert np.mean(found.given[truth == classes - 1] == classes - 1) > 0.5


@pytest.fixture
def rare_finding():
    """Five readers of 800 tracings. Sixteen have the finding; on twelve more, two readers are misled together."""
    truth = np.arange(800) < 16
    said = np.tile(truth[:, None], 5)
    said[np.arange(8), np.arange(8) % 4 + 1] = False
    for item in range(16, 28):
        said[item, [item % 5, (item + 1) % 5]] = True
    said[np.arange(28, 38), np.arange(10) % 5] = True
    return table(*((item, rater, int(answer)) for (item, rater), answer in np.ndenumerate(said))), said[truth]


def test_shared_mistakes_do_not_spread_a_rare_finding_over_unanimous_negatives(rare_finding):
    labels, _ = rare_finding
    assert find_consensus(labels).labels.distributions[38:, 1].max() < 0.005


def test_sensitivities_for_a_rare_finding_lie_in_their_intervals(rare_finding):
    labels, on_positives = rare_finding
    confusion, planted = find_consensus(labels).annotators.confusion, on_positives.mean(axis=0)
    low, high = (end[:, 1, 1] for end in confusion.interval)
    np.testing.assert_allclose(confusion.value[:, 1, 1], planted, atol=0.1)
    assert ((low <= planted) & (planted <= high)).all()


def test_three_readers_who_err_together_are_not_taken_for_independent():
    random = np.random.default_rng(0)
    severity = random.normal(size=(5000, 1))
    said = severity + 0.1 * random.normal(size=(5000, 1)) + 0.3 * random.normal(size=(5000, 3)) > 1.9
    found = find_consensus(table(*((item, rater, int(answer)) for (item, rater), answer in np.ndenumerate(said))))
    real = np.sum(found.labels.given != (severity[:, 0] > 1.9))
    assert real / 2 < np.sum(1 - found.labels.distributions.max(axis=1)) < 2 * real


def graded(seed=0):
    """Two of six raters grade each item from 0 to 4. Some grade high, and some low."""
    random = np.random.default_rng(seed)
    severity, bias = random.uniform(0, 5, 400), np.linspace(-0.7, 0.7, 6)
    raters = random.random((400, 6)).argsort(axis=1)[:, :2]
    grades = (severity[:, None] + bias[raters] + 0.6 * random.normal(size=(400, 2))).clip(0, 4).astype(int)
    labels = table(*((item, raters[item, at], grade) for (item, at), grade in np.ndenumerate(grades)))
    return replace(labels, ordered=True), grades, severity.astype(int)


@pytest.mark.parametrize("combine", [with_consensus, lambda labels: find_consensus(labels).labels])
def test_a_grade_lies_between_the_lowest_and_the_highest_vote(combine):
    labels, grades, _ = graded()
    found = combine(labels)
    assert ((grades.min(axis=1) <= found.given) & (found.given <= grades.max(axis=1))).all()
    assert (found.distributions > 0).all()


def test_knowing_the_order_of_grades_makes_the_truth_likelier():
    labels, _, truth = graded()
    ordered, nominal = (
        np.log(find_consensus(replace(labels, ordered=each)).labels.distributions[np.arange(400), truth]).mean()
        for each in (True, False)
    )
    assert ordered > nominal + 0.03


def test_a_good_opinion_can_take_a_grade_beyond_the_votes():
    labels, grades, truth = graded()
    beyond = (truth < grades.min(axis=1)) | (truth > grades.max(axis=1))
    found = find_consensus(labels, 0.01 + 0.95 * one_hot(truth, 5)).labels
    assert np.mean((found.given == truth)[beyond]) > 0.5


def test_starting_on_a_sample_gives_the_same_answer(monkeypatch):
    labels, _ = voted([knowing(chance) for chance in (0.8, 0.6, 0.5, 0.3)], items=3000)
    whole = find_consensus(labels).labels.distributions
    monkeypatch.setattr(panel, "_SAMPLED_VOTES", 1000)
    assert np.abs(find_consensus(labels).labels.distributions - whole).mean() < 0.005


def test_one_person_repeating_themselves_does_not_outvote_two():
    agreed = [(item, rater, "xy"[item % 2]) for item in range(1, 30) for rater in "ABC"]
    found = find_consensus(table(*[(0, "A", "x")] * 3, (0, "B", "y"), (0, "C", "y"), *agreed))
    assert found.item_frame().loc[0, ["label", "votes"]].tolist() == ["y", 5]
    assert found.annotators.votes.tolist() == [32, 30, 30]


def test_split_items_are_the_ones_to_ask_about_again():
    labels, _ = voted([knowing(0.7)] * 4)
    top = np.argsort(-find_consensus(labels).ask_again)[:50]
    assert (labels.distributions[top].max(axis=1) <= 0.5).all()


def test_many_votes_on_few_patients_widen_the_interval():
    labels, truth = voted([knowing(0.9)] * 4, items=600)
    wrong = labels.votes.label[::4] != truth
    patients = np.where(wrong, -1, np.arange(600) // 20).astype(str).astype(object)
    alone, grouped = (
        np.ptp(find_consensus(each).annotators.accuracy.interval, axis=0)[0]
        for each in (labels, replace(labels, patients=patients))
    )
    assert grouped > 2 * alone


def test_a_good_opinion_helps_and_a_useless_one_is_ignored():
    labels, truth = voted([knowing(0.5)] * 3)
    random = np.random.default_rng(0)
    noise = np.exp(random.normal(size=(len(truth), 3)))
    alone, useless, good = (
        np.mean(find_consensus(labels, opinion).labels.given == truth)
        for opinion in (None, normalised(noise), normalised(noise * np.exp(2 * one_hot(truth, 3))))
    )
    assert useless == pytest.approx(alone, abs=0.015)
    assert good > alone + 0.1


@pytest.fixture
def split():
    labels, truth = voted([knowing(0.6)] * 3, items=400)
    return replace(labels, split=np.array(["train", "test"] * 200, dtype=object)), 0.05 + 0.85 * one_hot(truth, 3)


def test_an_opinion_never_reaches_a_test_item(split):
    labels, opinion = split
    helped, alone = (find_consensus(labels, each).labels.distributions for each in (opinion, None))
    np.testing.assert_array_equal(helped[1::2], alone[1::2])
    assert not np.allclose(helped[::2], alone[::2], atol=0.1)


def test_training_labels_owe_nothing_to_test_votes_and_leave_them_alone(split):
    labels, opinion = split
    combined = with_consensus(labels, opinion).distributions
    np.testing.assert_array_equal(combined[1::2], labels.distributions[1::2])
    np.testing.assert_allclose(
        combined[::2], with_consensus(labels.take(np.arange(0, 400, 2)), opinion[::2]).distributions
    )


def test_without_a_second_opinion_labels_stay_as_given():
    labels = table((0, "A", "x"), (0, "A", "y"), (1, "B", "y"), (2, "B", "x"))
    np.testing.assert_array_equal(with_consensus(labels).distributions, labels.distributions)
    with pytest.raises(InputError, match="No item has votes from two annotators"):
        find_consensus(labels)


def test_a_panel_that_never_disagrees_is_believed():
    labels, truth = voted([np.eye(3)] * 2, items=200)
    found = find_consensus(labels)
    assert found.labels.distributions[np.arange(200), truth].min() > 0.99


def test_too_many_annotators_and_classes_are_refused():
    with pytest.raises(InputError, match="too many to combine"):
        find_consensus(table(*((row // 2, row, row) for row in range(300))))
