import json

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from typer.testing import CliRunner

import dubio
from dubio.audit.calibration import Calibration
from dubio.cli import app
from dubio.inputs.signals import SignalPreprocessing, Signals
from dubio.models.registry import SIGNAL_NETWORKS, Blueprint
from dubio.training.export import exported
from dubio.training.onnx import session
from dubio.workflows.slides.demo import untrained_encoder
from tests.planted import patients


def answers(path, **inputs):
    return session(path.read_bytes()).run(None, inputs)[0]


def test_features_give_the_runs_own_predictions_and_the_file_names_its_classes(tmp_path):
    features = np.random.default_rng(0).normal(5, 3, (90, 6)).astype(np.float32)
    features[:, 5] = 1
    run = dubio.train(
        pd.DataFrame({"label": np.where(features[:, 0] > 5, "ill", "well")}), tmp_path / "run", features=features
    )
    result = CliRunner().invoke(app, ["export", str(run.folder), "-o", str(path := tmp_path / "model.onnx")])
    assert result.exit_code == 0, result.output
    expected = dubio.predict(run, features=features)[["p_ill", "p_well"]]
    np.testing.assert_allclose(answers(path, features=features), expected, atol=1e-5)
    np.testing.assert_allclose(answers(path, features=features[:1]), expected[:1], atol=1e-5)
    assert json.loads(session(path.read_bytes()).get_modelmeta().custom_metadata_map["classes"]) == ["ill", "well"]
    assert b"site-packages" not in path.read_bytes()
    with pytest.raises(dubio.InputError, match="one of the inputs"):
        dubio.export(run, run.folder / "run.json", overwrite=True)


def test_a_table_with_text_and_gaps_gives_the_runs_own_predictions():
    table, sick = patients(400)
    model = dubio.Classifier().fit(table, sick)
    assert model.run_.networks[0].trees is not None
    new = table[:20].assign(ward=["burns", "icu"] * 10)
    codes = new.assign(ward=[-1, model.run_.preprocessing["categories"]["ward"].index("icu")] * 10)
    (found,) = session(exported(model.run_)[0]).run(None, {"features": codes.to_numpy(np.float32)})
    np.testing.assert_allclose(found, model.predict_proba(new), atol=1e-5)


def test_images_need_only_be_scaled_as_the_file_says(tmp_path):
    random = np.random.default_rng(0)
    paths = [tmp_path / f"{number}.png" for number in range(20)]
    for number, path in enumerate(paths):
        Image.fromarray(random.integers(0, 130 + 120 * (number % 2), (30, 40, 3), np.uint8)).save(path)
    table, encoder = pd.DataFrame({"path": paths, "label": ["dark", "light"] * 10}), untrained_encoder(tmp_path / "e")
    run = dubio.train(table, tmp_path / "run", model=str(encoder), folds=0, precision="float32")
    dubio.export(run, path := tmp_path / "model.onnx")
    side = json.loads(session(path.read_bytes()).get_modelmeta().custom_metadata_map["preprocessing"])["side"]
    pixels = np.stack([Image.open(each).resize((side, side), Image.Resampling.BICUBIC) for each in paths])
    np.testing.assert_allclose(answers(path, pixels=pixels), dubio.predict(run, paths).filter(like="p_"), atol=1e-3)


@pytest.mark.parametrize("name", [name for name in SIGNAL_NETWORKS if not name.startswith(("cnn2d", "transformer"))])
def test_each_signal_network_gives_the_runs_own_predictions(name):
    """The fusions hold the networks that are left out."""
    torch.manual_seed(0)
    form = {"channels": 2, "length": 320, "sample_rate": 1280.0}
    blueprint = Blueprint(name, {"classes": 3, **form})
    network = blueprint.build()
    for parameter in network.parameters():
        parameter.data += 0.01 * torch.randn_like(parameter)
    run = dubio.Run(
        ("a", "b", "c"), {"kind": "signals", **form}, blueprint, [network], calibration=Calibration(0.7, (0.5, 0, -1))
    )
    length = 503 if name == "compact" else 320
    signals = np.random.default_rng(0).normal(0, 0.1, (3, 2, length)).astype(np.float32)
    signals[..., 100:140] += np.sin(np.arange(40))
    signals[0, 1] = 0
    expected = run.predict(Signals([None] * 3, list(signals), SignalPreprocessing(**form))).probabilities
    model = session(exported(run)[0])
    np.testing.assert_allclose(model.run(None, {"signals": signals})[0], expected, atol=2e-4)
    assert np.isfinite(model.run(None, {"signals": 0 * signals})[0]).all()
