"""One command's output as the next one's input, and what must survive the way."""

import numpy as np
import pandas as pd
import pytest

import dubio
from tests.planted import clusters

QUICK = {"model": "linear", "epochs": 10}
VALUES, GIVEN, _ = clusters(90, noise=0.3)
SCORES = (np.eye(3)[GIVEN] * 7 + 1) / 10


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return dubio.train(pd.DataFrame({"label": GIVEN}), tmp_path_factory.mktemp("run"), features=VALUES, **QUICK)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [({"label": GIVEN}, np.eye(3)[GIVEN]), ({f"p_{at}": SCORES[:, at] for at in range(3)}, SCORES)],
    ids=["names", "scores"],
)
def test_labels_outlast_any_number_of_predictions_and_audits(run, tmp_path, columns, expected):
    table = pd.DataFrame(columns)
    for turn, command in enumerate(["predict", "predict", "audit", "audit", "predict"]):
        if command == "predict":
            dubio.predict(run, table, table := tmp_path / f"{turn}.csv", features=VALUES)
        else:
            table = dubio.audit_labels(table, tmp_path / str(turn), features=VALUES, **QUICK).folder / "audit.csv"
        labels = dubio.read_labels(table).labels
        np.testing.assert_allclose(labels.distributions, expected[labels.items.astype(int)])


def test_patients_that_only_the_feature_table_names_stay_on_one_side(tmp_path):
    features = pd.DataFrame(VALUES).assign(item=range(90), patient=np.arange(90) // 9).iloc[::-1]
    output = dubio.train(pd.DataFrame({"item": range(90), "label": GIVEN}), tmp_path, features=features, **QUICK)
    audit = pd.read_csv(output.folder / "audit.csv")
    assert (audit["patient"] == audit["item"] // 9).all()
    assert set(audit["split"]) == {"train", "test"}
    assert audit.groupby("patient")["split"].nunique().max() == 1


def test_a_split_that_parts_those_patients_is_refused(tmp_path):
    pd.DataFrame(VALUES).assign(patient=np.arange(90) // 9).to_csv(features := tmp_path / "features.csv", index=False)
    labels = pd.DataFrame({"label": GIVEN, "split": ["train"] * 80 + ["test"] * 10})
    with pytest.raises(dubio.InputError, match=r"features\.csv, row 82: patient 8 is in test here and in train"):
        dubio.train(labels, tmp_path / "run", features=features)
