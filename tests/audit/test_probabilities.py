import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_predict

from dubio import Columns, InputError, audit_labels, find_label_errors, read_labels
from dubio.audit.probabilities import read_probabilities


def test_rounded_probabilities_are_read_but_scores_that_cannot_sum_to_one_are_not():
    sheet = read_labels(pd.DataFrame({"label": range(10)}))
    rounded = np.tile([0.094] * 9 + [0.154], (10, 1)).round(2)
    np.testing.assert_allclose(read_probabilities(rounded, sheet).probabilities, rounded / 0.96, rtol=1e-6)
    with pytest.raises(InputError, match=r"sum to 0\.9 "):
        read_probabilities(np.full((10, 10), 0.09), sheet)


@pytest.mark.parametrize("columns", [["low", "mid", "high"], ["high", "low", "mid"]], ids=["ordered", "sorted"])
def test_a_column_for_a_class_that_no_label_has_needs_the_order(columns):
    table = pd.DataFrame({"label": ["low", "high"] * 20})
    probs = 0.1 + 0.7 * np.equal.outer(table["label"].to_numpy(object), columns)
    with pytest.raises(InputError, match="a class that no label has, list all the classes with --order"):
        read_probabilities(probs, read_labels(table))
    read = read_probabilities(probs, read_labels(table, Columns(order=["low", "mid", "high"])))
    np.testing.assert_allclose(read.probabilities[:2], [[0.8, 0.1, 0.1], [0.1, 0.1, 0.8]], rtol=1e-6)
    found = find_label_errors(None, table["label"], probs=probs, order=columns)
    assert found["predicted"].tolist() == found["given"].tolist()


def test_a_forests_predictions_on_its_own_training_data_are_called_in_sample(tmp_path):
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 4))
    y = (X[:, 0] > 0) ^ (random.random(300) < 0.1)
    forest, table = RandomForestClassifier(30, random_state=0), pd.DataFrame({"label": y})
    held_out = cross_val_predict(forest, X, y, cv=3, method="predict_proba")
    honest = audit_labels(table, tmp_path / "honest", probs=held_out).summary
    assert "in-sample" not in " ".join(honest)
    assert "Columns read: label; none names patients." in honest
    own = forest.fit(X, y).predict_proba(X)
    assert "look in-sample" in audit_labels(table, tmp_path / "own", probs=own).summary[0]
    with pytest.warns(UserWarning, match="look in-sample"):
        find_label_errors(None, y, probs=own)
