import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn import metrics as reference

from dubio import InputError
from dubio.labels import Labels, one_hot, read_labels
from dubio.metrics import calibration_error, evaluate
from dubio.results import Predictions
from tests.planted import labels_of

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def predictions_of(labels, probabilities):
    return Predictions(labels.items, labels.classes, np.asarray(probabilities, float), np.ones(len(labels), bool))


def study(count=600, patients=60, classes=3, seed=0):
    """Labels, and a model that does better on some patients than on others."""
    random = np.random.default_rng(seed)
    patient = np.arange(count) % patients
    truth = random.integers(classes, size=count)
    skill = random.uniform(0, 3, patients)[patient, None]
    scores = np.exp(random.normal(size=(count, classes)) + skill * one_hot(truth, classes))
    labels = Labels.of(one_hot(truth, classes), "abcdefghij"[:classes], patient.astype(str).astype(object))
    return labels, predictions_of(labels, scores / scores.sum(axis=1, keepdims=True))


def by_scikit_learn(truth, probabilities):
    predicted = probabilities.argmax(axis=1)
    return {
        "accuracy": reference.accuracy_score(truth, predicted),
        "balanced_accuracy": reference.balanced_accuracy_score(truth, predicted),
        "mcc": reference.matthews_corrcoef(truth, predicted),
        "auc": reference.roc_auc_score(truth, probabilities, multi_class="ovr"),
        "weighted_kappa": reference.cohen_kappa_score(truth, predicted, weights="quadratic"),
        "calibration_error": calibration_error(probabilities, truth),
    }


def test_values_and_intervals_match_a_loop_that_resamples_patients():
    labels, predictions = study()
    result = evaluate(replace(labels, ordered=True), predictions).as_json()
    random, rows = np.random.default_rng(1), np.arange(600).reshape(10, 60)
    draws = (rows[:, random.integers(60, size=60)].ravel() for _ in range(200))
    loop = pd.DataFrame([by_scikit_learn(labels.given[at], predictions.probabilities[at]) for at in draws])
    for name, value in by_scikit_learn(labels.given, predictions.probabilities).items():
        assert result[name] == pytest.approx(value)
        np.testing.assert_allclose(
            result["intervals"][name], loop[name].quantile([0.025, 0.975]), atol=0.6 * loop[name].std()
        )


def test_copies_of_a_patients_samples_do_not_narrow_the_interval():
    labels, predictions = study()
    copies = np.tile(np.arange(len(labels)), 10)
    once, tenfold = evaluate(labels, predictions), evaluate(labels.take(copies), predictions.take(copies))
    np.testing.assert_allclose(tenfold.as_json()["intervals"]["mcc"], once.as_json()["intervals"]["mcc"])


def test_many_patients_get_the_binomial_interval():
    labels, predictions = study(count=20_000, patients=20_000)
    accuracy = evaluate(labels, predictions).scores.overall["accuracy"]
    exact = binomtest(round(accuracy.value * 20_000), 20_000).proportion_ci()
    assert accuracy.high - accuracy.low == pytest.approx(exact.high - exact.low, rel=0.1)


def test_a_perfect_small_test_does_not_claim_certainty():
    labels = Labels.of(one_hot(np.array([0] * 5 + [1] * 5), 2), "ab")
    scores = evaluate(labels, predictions_of(labels, labels.distributions)).scores
    assert scores.classes["a"].sensitivity.low == pytest.approx(binomtest(5, 5).proportion_ci().low)
    assert scores.overall["accuracy"].low == pytest.approx(binomtest(10, 10).proportion_ci().low)


@pytest.mark.parametrize("count", [1, 30])
def test_one_patient_gives_scores_without_intervals(count):
    result = evaluate(*study(count=count, patients=1)).as_json()
    assert result["intervals"] == {}
    assert 0 <= json.loads(json.dumps(result, allow_nan=False))["accuracy"] <= 1


def test_a_class_that_the_labels_lack_is_left_out_of_the_means():
    labels, predictions = study()
    kept = labels.given < 2
    result = evaluate(labels.take(kept), predictions.take(kept)).as_json()
    found = reference.recall_score(labels.given[kept], predictions.predicted[kept], labels=[0, 1], average="macro")
    assert result["balanced_accuracy"] == pytest.approx(found)
    assert result["classes"]["c"]["sensitivity"] is None
    assert result["auc"] == pytest.approx((result["classes"]["a"]["auc"] + result["classes"]["b"]["auc"]) / 2)


def test_subgroups_are_scored_alone_and_unlabelled_items_skipped():
    labels, predictions = study()
    labels = replace(labels, distributions=labels.distributions * (np.arange(600) >= 100)[:, None])
    centre = np.array(["10", "9", ""] * 200, dtype=object)
    result = evaluate(labels, predictions, by={"centre": centre}).as_json()
    chosen = labels.labelled & (centre == "9")
    assert result["samples"] == 500
    assert list(result["by"]["centre"]) == ["9", "10", "(empty)"]
    assert result["by"]["centre"]["9"]["accuracy"] == np.mean(labels.given[chosen] == predictions.predicted[chosen])


def test_merged_classes_are_scored_as_one():
    labels, predictions = study()
    merged = evaluate(labels, predictions, positive=["b", "c"]).merged
    assert merged.auc.value == pytest.approx(
        reference.roc_auc_score(labels.given > 0, -predictions.probabilities[:, 0])
    )
    assert merged.sensitivity.value == pytest.approx(
        reference.recall_score(labels.given > 0, predictions.predicted > 0)
    )


def test_labels_are_matched_to_the_models_classes_by_name():
    labels, predictions = study()
    turned = labels.with_classes(["c", "a", "b"], "the test")
    assert evaluate(turned, predictions).as_json() == evaluate(labels, predictions).as_json()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"positive": ["z"]}, "names z, but the classes are a, b and c"),
        ({"positive": ["a", "b", "c"]}, "every class"),
        ({"by": {"age": np.arange(1200).astype(str)}}, "age has 1,200 different values"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        evaluate(*study(count=1200), **options)


def test_a_rater_is_judged_without_their_own_answer():
    answers = {"A": "xxyy", "B": "xxyx", "C": "xyyx"}
    rows = [(item, rater, label) for rater, given in answers.items() for item, label in enumerate(given)]
    labels = read_labels(pd.DataFrame([*rows, (4, "A", "x")], columns=["item", "annotator", "label"])).labels
    raters = evaluate(labels, predictions_of(labels, [[1, 0]] * 5)).raters
    # B and C say x, tie, y, x. Nobody but A saw the last item.
    assert (raters.each["A"].answers, raters.each["A"].rater.value) == (4, (1 + 0.5 + 1 + 0) / 4)
    assert raters.each["A"].model.value == (1 + 0.5 + 0 + 1) / 4
    assert raters.pooled.answers == 12


def test_a_model_that_copies_a_rater_differs_from_them_by_exactly_nothing():
    random = np.random.default_rng(0)
    truth = random.integers(2, size=300)
    answers = {
        name: truth ^ (random.random(300) < errors) for name, errors in zip("ABCD", [0.05, 0.1, 0.1, 0.35], strict=True)
    }
    labels = read_labels(
        pd.DataFrame(answers).reset_index(names="item").melt("item", None, "annotator", "label")
    ).labels
    each = evaluate(labels, predictions_of(labels, one_hot(answers["A"], 2))).raters.each
    assert (each["A"].difference.low, each["A"].difference.high) == (0, 0)
    assert each["D"].difference.low > 0


def test_patients_who_share_a_copy_are_resampled_as_one_and_counted_as_two():
    source = np.arange(200) % 20
    labels = labels_of(source % 2, patients=np.arange(200).astype(str), copies=source)
    predictions = Predictions(labels.items, labels.classes, np.eye(2)[(source % 2) ^ (source < 5)], np.ones(200, bool))
    scores = evaluate(labels, predictions).scores
    assert scores.patients == 200
    assert scores.overall["accuracy"].high - scores.overall["accuracy"].low > 0.3  # 0.12 for 200 independent cases.
