"""What the commands say where classes overlap."""

import pandas as pd
import pytest
from typer.testing import CliRunner

import dubio
from dubio.cli import app
from tests.planted import patients, write_features


def test_a_wide_range_is_said_in_plain_words(tmp_path):
    table, sick = patients(600)
    output = dubio.train(table := table.assign(label=sick), tmp_path, features=table)
    summary, wrong = " ".join(output.summary), output.metrics["wrong_labels"]
    assert "cannot tell wrong labels from hard cases" in summary
    assert "correct" not in summary
    assert (wrong["low"], wrong["checked"]) == (0, 0)
    assert wrong["high"] > 0.05
    assert wrong["estimate"] == pytest.approx(pd.read_csv(tmp_path / "audit.csv")["error_probability"].mean(), abs=1e-4)


def test_a_model_no_better_than_the_commonest_class_advises_no_correction(tmp_path):
    table, sick = patients(900)
    table = table[["age"]].assign(label=sick & (table["ward"] == "icu"))
    summary = " ".join(dubio.audit_labels(table, tmp_path, features=table).summary)
    assert "does not beat naming the commonest class" in summary


def test_a_missed_sensitivity_is_named(tmp_path):
    table, sick = patients(600)
    table = table.assign(label=sick)
    run = dubio.train(table, tmp_path / "run", features=table, positive=["True"], sensitivity=0.8)
    younger = table.assign(age=table["age"] - 40)
    said = [
        " ".join(dubio.evaluate(run, each, tmp_path / name, features=each).summary)
        for name, each in {"same": table, "younger": younger}.items()
    ]
    assert "misses the sensitivity" not in said[0]
    assert "misses the sensitivity of 80.0% that was asked for, by more than chance explains" in said[1]


@pytest.mark.parametrize("command", ["train", "audit"])
def test_a_reference_standard_is_not_flagged_however_noisy(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_features(tmp_path)
    result = CliRunner().invoke(app, f"{command} labels.csv --features features.npy --reference -o out".split())
    assert "reference standard" in result.output
    assert "may themselves be wrong" not in result.output
    assert not pd.read_csv("out/audit.csv")["error_probability"].any()
