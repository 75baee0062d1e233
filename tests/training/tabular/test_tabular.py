import lightgbm
import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import scale

import dubio
from dubio.inputs import Features
from dubio.methods.method import Task
from dubio.models.columns import ColumnEncoder
from dubio.models.trees import Trees
from dubio.training.fitting import fit
from dubio.training.settings import Settings
from dubio.training.tabular import TabularLearner, regression
from dubio.training.tabular.folds import Fold, encode
from tests.planted import clusters, labels_of, patients


def test_the_regression_is_scikit_learns():
    values, given, _ = clusters(200, noise=0.2, gap=2)
    everyone = np.ones(200, bool)
    fold = Fold.of(Task(Features(values), labels_of(given), everyone[None]), everyone)
    weights = regression._solve(fold, 4.0, np.zeros((17, 3)), ranks=False)
    np.testing.assert_allclose(weights[1:9].T, LogisticRegression(C=0.25).fit(scale(values), given).coef_, atol=5e-3)
    assert not weights[9:].any()


@pytest.mark.parametrize("classes", [2, 4])
def test_stored_trees_give_lightgbms_own_scores(classes):
    values, given, _ = clusters(400, classes, noise=0.2, gap=2)
    values[:, 1] = values[:, 1].round()
    objective = {"objective": "binary"} if classes == 2 else {"objective": "multiclass", "num_class": classes}
    booster = lightgbm.train(objective | {"max_depth": 5, "verbosity": -1}, lightgbm.Dataset(values, given), 15)
    trees = Trees.from_lightgbm(booster.dump_model())
    values = np.r_[values, trees.thresholds[:, :1].expand(-1, 8).numpy()]
    expected = booster.predict(values, raw_score=True).reshape(len(values), -1)
    np.testing.assert_allclose(trees(torch.from_numpy(values)), expected, atol=1e-5)


def test_gaps_get_the_median_and_unknown_categories_no_indicator():
    nan = np.nan
    training = np.array([[1, 2, 3, 4, 100, nan, nan, nan, 3, 3], [0, 0, 0, 1, 1, 1, 2, 2, 2, 3]], np.float32).T.copy()
    encoder = ColumnEncoder.fit(training, [0, 4])
    gap, median, rare, unseen = encode(encoder, np.array([[nan, 0], [3, 0], [3, 3], [3, -1]], np.float32))
    assert encoder.sizes == [1, 4, 1]
    assert np.flatnonzero(gap != median).tolist() == [1]
    np.testing.assert_array_equal(rare, unseen)


def test_normal_scores_straighten_a_skewed_measurement():
    logs = np.random.default_rng(0).normal(size=(2000, 1))
    values = np.exp(2 * logs).astype(np.float32)
    assert np.corrcoef(encode(ColumnEncoder.fit(values, [0]), values)[:, 1], logs[:, 0])[0, 1] > 0.995


def test_held_out_rows_have_no_say_in_a_folds_encoding():
    values, given, _ = clusters(100)
    values[::7, 0] = np.nan
    trains = np.stack([np.arange(100) < 70, np.arange(100) >= 30])
    encoders = []
    for each in (values, np.where(trains[0, :, None], values, 50 * values)):
        learner = TabularLearner.of(Features(each), labels_of(given), Settings(model="linear"))
        encoders.append(learner.learn(labels_of(given), trains)[0].networks[0].encoder.state_dict())
    torch.testing.assert_close(*encoders, equal_nan=True)


def test_on_right_labels_the_default_beats_plain_regression_and_flags_nothing():
    (table, sick), (new, new_sick) = patients(800), patients(5000, seed=1)
    numbers, new_numbers = (
        pd.get_dummies(each).assign(gap=each["crp"].isna()).fillna(7).astype(float) for each in (table, new)
    )
    centre, spread = numbers.mean(), numbers.std()
    plain = GridSearchCV(LogisticRegression(), {"C": [0.01, 0.1, 1, 10]}, scoring="neg_log_loss")
    plain_risk = plain.fit((numbers - centre) / spread, sick).predict_proba((new_numbers - centre) / spread)
    risk = dubio.Classifier().fit(table, sick).predict_proba(new)
    assert log_loss(new_sick, risk) < log_loss(new_sick, plain_risk)
    assert risk[:, 1].mean() == pytest.approx(new_sick.mean(), abs=0.025)
    assert not dubio.find_label_errors(table, sick)["flagged"].any()


@pytest.mark.parametrize(("method", "model"), [("auto", "trees"), ("auto", "mlp"), ("jsd", "linear")])
def test_each_model_and_method_takes_text_and_gaps_and_is_stored(method, model, tmp_path):
    table, sick = patients(300)
    fitted = dubio.Classifier(method, model, epochs=15).fit(table, sick)
    fitted.run_.save(tmp_path)
    risk = dubio.predict(tmp_path, features=table)["p_True"]
    np.testing.assert_allclose(risk, fitted.predict_proba(table)[:, 1], atol=1e-6)
    assert dubio.metrics.auc(risk, sick) > 0.75


@pytest.mark.parametrize(
    ("values", "given"),
    [
        (np.ones((30, 2)), np.arange(30) % 2),
        (np.full((30, 1), np.nan), np.arange(30) % 2),
        (np.arange(4.0)[:, None], [0, 0, 1, 2]),
        (np.arange(40.0)[:, None], [0] * 39 + [1]),
    ],
)
def test_a_table_with_next_to_nothing_to_learn_still_trains(values, given):
    fitted = fit(Features(values), labels_of(given), Settings())
    assert np.isfinite(fitted.run.predict(Features(values)).probabilities).all()
    assert not fitted.audit.flagged.any()


def test_a_table_with_only_rare_categories_still_trains():
    assert not dubio.find_label_errors(pd.DataFrame({"ward": list("abab")}), [0, 1, 1, 0])["flagged"].any()


def test_trees_are_not_trained_by_another_method():
    with pytest.raises(dubio.InputError, match="Trees are not trained with the method jsd"):
        dubio.Classifier("jsd", "trees").fit(np.eye(4), [0, 0, 1, 1])
