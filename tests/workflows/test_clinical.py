"""One table that holds both the labels and the features, with text and dates."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import dubio
from dubio.cli import app

QUICK = {"model": "linear", "epochs": 10}
FEATURES = ["marker", "sex", "seen", "smokes"]


@pytest.fixture(scope="module")
def table():
    random, rows = np.random.default_rng(0), np.arange(120)
    return pd.DataFrame(
        {
            "label": np.where(rows % 2, "ill", "well"),
            "marker": rows % 2 + random.normal(size=120),
            "sex": random.choice(["F", "M"], 120),
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 900, 120), "D"),
            "smokes": random.random(120) < 0.3,
            "name": [f"Secret {row}" for row in rows],
            "treated": np.where(rows % 2, "yes", "no"),
        }
    )


def names(run):
    return pd.read_json(run / "run.json", typ="series")["preprocessing"]["names"]


def test_a_table_trains_predicts_and_comes_back_as_its_own_outputs(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table.to_csv("t.csv", index=False)
    command = "train t.csv --features t.csv --ignore treated -o run --model linear --epochs 10"
    result = CliRunner().invoke(app, command)
    assert result.exit_code == 0, result.output
    assert "name (an identifier)" in (tmp_path / "run/report.html").read_text()
    assert "secret" not in (tmp_path / "run/run.json").read_text().lower()
    assert names(tmp_path / "run") == FEATURES

    whole = dubio.predict("run", "t.csv", "predictions.csv")
    one = dubio.predict("run", table[FEATURES[::-1]].iloc[[5]])
    assert one["p_ill"][0] == pytest.approx(whole["p_ill"][5], abs=1e-5)
    assert "Left out" not in " ".join(dubio.evaluate("run", table, "scores", features=table).summary)
    for number, output in enumerate(["run/audit.csv", "predictions.csv"]):
        again = dubio.train(output, str(number), features=output, **QUICK)
        assert names(again.folder) == [*FEATURES, "treated"]
        assert "column treated gives the label away" in again.summary[0]


def test_an_audit_names_a_leak(table, tmp_path):
    assert "column treated gives" in dubio.audit_labels(table, tmp_path, features=table, **QUICK).summary[0]
    with pytest.warns(UserWarning, match="column treated gives"):
        dubio.find_label_errors(table[[*FEATURES, "treated"]], table["label"], **QUICK)


def test_the_classifier_reads_a_dataframe_as_the_commands_do(table, tmp_path):
    X = table.drop(columns="treated")
    with pytest.warns(UserWarning, match=r"name \(an identifier\); label"):
        model = dubio.Classifier(**QUICK).fit(X, table["label"])
    assert len(model.column_warnings_) == 1
    model.run_.save(tmp_path / "run")
    assert names(tmp_path / "run") == FEATURES
    expected = dubio.predict(tmp_path / "run", X)[["p_ill", "p_well"]]
    np.testing.assert_allclose(model.predict_proba(X[FEATURES[::-1]]), expected, atol=1e-6)
    with pytest.warns(UserWarning, match="valid feature names"):
        np.testing.assert_allclose(model.predict_proba(X.to_numpy()), expected, atol=1e-6)
    with pytest.raises(dubio.InputError, match="X has no column 'sex'"):
        model.predict(X.drop(columns="sex"))


def test_the_classifier_takes_its_groups_from_a_patient_column(table):
    model = dubio.Classifier(**QUICK)
    X, patients = table[FEATURES], np.arange(120) // 6
    by_column = model.fit(X.assign(**{"Patient ID": patients}), table["label"]).predict_proba(X)
    np.testing.assert_array_equal(by_column, model.fit(X, table["label"], patients).predict_proba(X))
    assert not np.array_equal(by_column, model.fit(X, table["label"]).predict_proba(X))
