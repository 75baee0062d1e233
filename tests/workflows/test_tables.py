"""train, predict, evaluate and audit, on features, images and signals."""

import json
import shutil
import socket

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.special import softmax
from sklearn.metrics import accuracy_score, matthews_corrcoef

import dubio
from dubio.models.encoder import Encoder
from tests.planted import clusters, write_encoder, write_features, write_pictures, write_tones


@pytest.fixture(autouse=True)
def _no_connections(monkeypatch):
    def refuse(*arguments):
        pytest.fail("A connection was opened.")

    monkeypatch.setattr(socket.socket, "connect", refuse)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("features")
    write_features(folder)
    dubio.train(folder / "labels.csv", folder / "run", features=folder / "features.npy", by=["centre"])
    return folder


def test_a_run_finds_the_planted_errors(folder):
    audit = pd.read_csv(folder / "run/audit.csv")
    assert list(audit)[:6] == ["item", "given", "suggested", "error_probability", "flagged", "predicted"]
    assert sorted(audit["item"]) == list(range(240))
    assert audit["error_probability"].is_monotonic_decreasing
    assert (audit["flagged"] == (audit["given"] != audit["truth"])).mean() > 0.97
    assert audit.groupby("patient")["split"].nunique().max() == 1


def test_its_metrics_are_those_of_its_predictions_on_the_test_split(folder):
    rows = dubio.predict(folder / "run", folder / "run/audit.csv", features=folder / "features.npy")
    test, metrics = rows[rows["split"] == "test"], dubio.Output(folder / "run").metrics
    assert metrics["accuracy"] == pytest.approx(accuracy_score(test["label"], test["predicted"]))
    assert metrics["mcc"] == pytest.approx(matthews_corrcoef(test["label"], test["predicted"]))
    assert metrics["intervals"]["mcc"][0] < metrics["mcc"] < metrics["intervals"]["mcc"][1]
    assert set(metrics["by"]["centre"]) == {"north", "south"}
    assert (rows["predicted"] == rows["truth"]).mean() > 0.97


def test_evaluate_leaves_out_what_the_model_trained_on(folder, tmp_path):
    result = dubio.evaluate(folder / "run", folder / "labels.csv", tmp_path, features=folder / "features.npy")
    assert result.metrics["accuracy"] == dubio.Output(folder / "run").metrics["accuracy"]
    assert "which the model trained on" in " ".join(result.summary)


def test_evaluate_takes_another_order_of_grades_and_refuses_new_classes(folder, tmp_path):
    values, _, truth = clusters(90, seed=1)
    table = pd.DataFrame({"label": np.array(["artifact", "GAS", "solid"])[truth]})
    columns = dubio.Columns(order=["solid", "artifact", "gas"])
    assert dubio.evaluate(folder / "run", table, tmp_path, features=values, columns=columns).metrics["accuracy"] > 0.95
    with pytest.raises(dubio.InputError, match="name speech, but the model has only"):
        dubio.evaluate(folder / "run", table.replace("GAS", "speech"), tmp_path / "new", features=values)


def test_predict_replaces_neither_an_input_nor_other_work(folder, tmp_path):
    table = shutil.copy(folder / "labels.csv", tmp_path)
    with pytest.raises(dubio.InputError, match="one of the inputs"):
        dubio.predict(folder / "run", table, table, features=folder / "features.npy", overwrite=True)
    with pytest.raises(dubio.InputError, match="--overwrite"):
        dubio.predict(folder / "run", folder / "features.npy", table)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format_version": 99}, "newer format"), ({"projection": [3, 3]}, "damaged"), ({"networks": 10**9}, "damaged")],
)
def test_a_newer_or_damaged_run_is_refused(folder, tmp_path, change, message):
    run = shutil.copytree(folder / "run", tmp_path / "run")
    (run / "run.json").write_text(json.dumps(json.loads((run / "run.json").read_text()) | change))
    with pytest.raises(dubio.InputError, match=message):
        dubio.Run.load(run)


def test_one_patient_gives_a_model_but_no_scores_and_no_audit(tmp_path):
    values, given, _ = clusters(60)
    table = pd.DataFrame({"label": given, "patient": "only"})
    run = dubio.train(table, tmp_path / "run", features=values, model="linear")
    assert "one patient's" in run.summary[0]
    assert "accuracy" not in run.metrics
    assert (dubio.predict(run, features=values)["predicted"] == given.astype(str)).mean() > 0.95
    with pytest.raises(dubio.InputError, match="2 or more patients"):
        dubio.audit_labels(table, tmp_path / "audit", features=values)


def test_a_sorted_audit_still_pairs_with_its_array(tmp_path):
    values, given, truth = clusters(150, noise=0.2)
    table = pd.DataFrame({"item": [f"s{row}" for row in range(150)], "label": np.array([2, 10, 33])[given]})
    probs = softmax(4 * values[:, :3], axis=1)
    first = pd.read_csv(dubio.audit_labels(table, tmp_path / "1", probs=probs).folder / "audit.csv")
    again = pd.read_csv(dubio.audit_labels(tmp_path / "1/audit.csv", tmp_path / "2", probs=probs).folder / "audit.csv")
    assert (first.sort_values("input_row")["suggested"] == np.array([2, 10, 33])[truth]).mean() > 0.97
    assert dict(zip(first["item"], first["predicted"], strict=True)) == again.set_index("item")["predicted"].to_dict()
    with pytest.raises(dubio.InputError, match="if they are logits"):
        dubio.audit_labels(table, tmp_path / "3", probs=values[:, :3])


def test_signals_train_from_scratch_and_predict_alike_in_any_batch(tmp_path):
    run = dubio.train(write_tones(tmp_path), tmp_path / "run", folds=2, epochs=12, batch_size=8)
    assert run.metrics["accuracy"] == 1
    together = dubio.predict(run, tmp_path / "labels.csv", tmp_path / "out/predictions.csv")
    alone = dubio.predict(run, [tmp_path / "3.wav", tmp_path / "0.wav"])
    assert alone["predicted"].tolist() == ["high", "low"]
    np.testing.assert_allclose(alone["p_low"], together["p_low"][[3, 0]], atol=1e-4)
    assert (tmp_path / "out" / together["path"][0]).samefile(tmp_path / "0.wav")


def test_images_are_encoded_once_and_again_only_when_changed(tmp_path, monkeypatch):
    pictures, encoder = write_pictures(tmp_path / "pictures"), write_encoder(tmp_path / "encoder")
    run = dubio.train(pictures, tmp_path / "run", model=encoder, size=32, epochs=20)
    assert run.metrics["accuracy"] == 1
    assert "data:image" in (run.folder / "report.html").read_text()

    shutil.rmtree(encoder)
    Image.new("L", (30, 30), 180).save(pictures / "dark/0.png")
    forward, encoded = Encoder.forward, []
    monkeypatch.setattr(Encoder, "forward", lambda self, x: encoded.extend(x) or forward(self, x))
    rows = dubio.predict(run, pictures)
    # The changed image also checks the faster form of the encoder, and a blank one measures its width.
    assert len({image.numpy().tobytes() for image in encoded if not image.is_meta and image.any()}) == 1
    assert rows["predicted"].tolist() == ["light"] + ["dark"] * 19 + ["light"] * 20


def test_fine_tuning_changes_the_encoder_and_audits_on_frozen_features(tmp_path):
    pictures, encoder = write_pictures(tmp_path / "pictures"), write_encoder(tmp_path / "encoder")
    run = dubio.train(pictures, tmp_path / "run", model=encoder, finetune=True, size=32, epochs=12, batch_size=8)
    assert run.metrics["accuracy"] == 1
    assert len(pd.read_csv(run.folder / "audit.csv")) == 40
    before, after = Encoder.pretrained(encoder, 32), dubio.Run.load(run).networks[0].encoder
    assert not next(before.parameters()).equal(next(after.parameters()))
    assert dubio.predict(run, [pictures / "light/1.png"])["predicted"].tolist() == ["light"]


def test_an_audit_trains_again_and_predictions_on_it_do_not_replace_its_labels(tmp_path):
    table = write_features(tmp_path, count=90).assign(path=[f"{number}.png" for number in range(90)])
    table.to_csv(tmp_path / "labels.csv", index=False)
    pd.DataFrame(np.load(tmp_path / "features.npy")).assign(path=table["path"]).to_csv(
        features := tmp_path / "features.csv", index=False
    )
    first = dubio.train(tmp_path / "labels.csv", tmp_path / "first", features=features).folder
    second = dubio.train(first / "audit.csv", tmp_path / "second", features=features)
    rows = dubio.predict(second, first / "audit.csv", tmp_path / "predictions.csv", features=features)
    assert (rows["predicted"] != rows["label"]).any()
    labels = dubio.read_labels(tmp_path / "predictions.csv").labels
    assert [labels.classes[index] for index in labels.given] == rows["label"].tolist()
