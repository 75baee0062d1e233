import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from dubio.cli import app
from dubio.methods.registry import METHODS
from tests.planted import write_features


def run(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False)


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_features(tmp_path, count=90)


def test_the_main_job_with_the_users_own_column_names(table, tmp_path):
    table.rename(columns={"label": "Kind", "patient": "Subject"}).to_csv("own.csv", sep=";", index=False)
    reading = "own.csv --features features.npy --label-column kind --patient-column subject"
    training = f"train {reading} -o run --model linear --order artifact,gas,solid --positive gas --positive solid"
    assert run(f"{training} --folds 0").exit_code == 0
    assert not (tmp_path / "run/audit.csv").exists()
    assert run(training).exit_code == 2
    assert "report.html" in run(f"{training} --overwrite").stdout
    assert run(f"evaluate run {reading} -o scores --by centre").exit_code == 0
    assert "kappa" in (tmp_path / "scores/metrics.json").read_text()
    assert run(f"predict run {reading} -o predictions.csv").exit_code == 0
    predictions = pd.read_csv("predictions.csv")
    assert list(predictions)[:5] == ["item", "predicted", "p_artifact", "p_gas", "p_solid"]
    assert (predictions["predicted"] == table["truth"]).mean() > 0.9


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train absent.csv", "absent.csv does not exist"),
        ("train labels.csv", "no path column"),
        ("train labels.csv --features inf.npy", "labels.csv, row 7: its features hold inf"),
        ("train one.csv --features features.npy", "only one class, gas"),
        ("train both.csv --features features.npy", "row 3: patient 0 is in test here"),
        ("train labels.csv --features features.npy --method magic", "choices are auto, ce"),
        ("train labels.csv --features features.npy --finetune", "trains an image encoder"),
        ("train labels.csv --features features.npy --by scanner", "no column 'scanner'"),
        ("train labels.csv --features features.npy --device tpu", "cannot be used here"),
        ("audit labels.csv --features features.npy --folds 0", "2 or more folds"),
        ("predict . labels.csv", "not a finished run"),
    ],
)
def test_bad_input_gets_one_message_and_status_2(table, tmp_path, line, message):
    np.save("inf.npy", np.where(np.arange(90)[:, None] == 5, np.inf, np.load("features.npy")))
    table.assign(label="gas").to_csv("one.csv", index=False)
    table.assign(split=["train", "test"] * 45).to_csv("both.csv", index=False)
    result = run(f"{line} -o out")
    assert result.exit_code == 2
    assert len(result.output.splitlines()) == 1
    assert message in result.stderr
    assert not (tmp_path / "out").exists()


def test_the_help_names_every_method():
    assert set(METHODS) <= set(run("train --help").stdout.split())


def test_help_and_an_audit_of_probabilities_never_import_torch(table, tmp_path):
    np.save("probs.npy", pd.get_dummies(table["truth"]).to_numpy() * 0.97 + 0.01)
    script = """if True:
        import sys, dubio.cli
        dubio.cli.app(["--help"], standalone_mode=False)
        assert not {"numpy", "pandas", "torch"} & set(sys.modules)
        dubio.cli.app("audit labels.csv --probs probs.npy -o out".split(), standalone_mode=False)
        assert not {"sklearn", "torch"} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
    audit = pd.read_csv(tmp_path / "out/audit.csv")
    assert audit["flagged"].equals(audit["given"] != audit["truth"])
