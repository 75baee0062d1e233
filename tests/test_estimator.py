import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.utils.estimator_checks import parametrize_with_checks

import dubio
from tests.planted import clusters


# The search over heads, which takes a second for each fit, is left to the tests below.
@parametrize_with_checks([dubio.Classifier(model="linear", epochs=10)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_soft_labels_are_fitted_and_scored(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DUBIO_CACHE", str(tmp_path))
    values, _, truth = clusters(150)
    scores = pd.DataFrame(np.eye(3)[truth] * 7 + 1, columns=["p_gas", "p_solid", "p_artifact"])
    model = dubio.Classifier().fit(values, scores, groups=np.arange(150) // 5)
    assert model.classes_.tolist() == ["gas", "solid", "artifact"]
    assert model.score(values, scores) == model.score(values, scores.to_numpy()) > 0.97
    assert model.predict_proba(values).max(axis=1).mean() == pytest.approx(0.8, abs=0.05)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("by_probabilities", [False, True])
def test_label_errors_come_first_and_in_the_callers_own_values(by_probabilities):
    values, given, truth = clusters(noise=0.2)
    evidence = {"X": None, "probs": softmax(4 * values[:, :3], axis=1)} if by_probabilities else {"X": values}
    errors = dubio.find_label_errors(y=given * 5, **evidence)
    wrong = set(np.flatnonzero(given != truth))
    assert len(wrong ^ set(errors["item"][errors["flagged"]])) <= 5
    assert errors["flagged"].is_monotonic_decreasing
    assert (errors["suggested"] == 5 * truth[errors["item"]]).mean() > 0.98


@pytest.mark.parametrize(
    ("y", "message"),
    [(["a"] * 4, "only one class"), (["a", "b"], "4 samples"), ([[1, 0], [0, 0], [0, 1], [0, 1]], "all 0 in row 1")],
)
def test_bad_labels_are_named(y, message):
    with pytest.raises(dubio.InputError, match=message):
        dubio.find_label_errors(np.eye(4), y)


@pytest.mark.parametrize("form", [object, float, "Int64"])
def test_unlabelled_samples_are_neither_fitted_nor_scored(form):
    values, _, truth = clusters(90)
    y = pd.Series([None] * 30 + truth[30:].tolist(), dtype=form)
    model = dubio.Classifier(model="linear").fit(values, y)
    assert model.classes_.tolist() == [0, 1, 2]
    assert model.score(values, y) == (model.predict(values) == truth)[30:].mean() > 0.9
    assert model.score(values, truth) > 0.9


def test_a_saved_model_finds_its_features_by_name(tmp_path):
    values, _, truth = clusters(90)
    frame = pd.DataFrame(values).add_prefix("f")
    model = dubio.Classifier(model="linear").fit(frame, truth)
    model.run_.save(str(tmp_path / "run"))
    predictions = dubio.predict(tmp_path / "run", features=frame.iloc[:, ::-1])
    np.testing.assert_allclose(predictions.filter(like="p_"), model.predict_proba(frame), atol=1e-6)
