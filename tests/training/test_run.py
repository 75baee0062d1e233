"""What users have stored must open in every later release. Never remake a `format_` folder: migrate it."""

import json
import pickle
import shutil
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import dubio
from dubio.models.registry import NETWORKS, Blueprint

STORED = Path(__file__).parent / "format_1"
EXPECTED = json.loads((STORED / "expected.json").read_text())


def logits_of(name, options, shapes):
    """A network's logits for a fixed input, with weights that follow from their names and shapes alone."""

    def values(label, shape):
        count = int(np.prod(shape))
        return torch.tensor(np.sin(np.arange(count) ** 2 % 1009 + zlib.crc32(label.encode()) % 97)).float().view(shape)

    network = Blueprint(name, options).build().eval()
    for key, tensor in network.state_dict().items():
        spread = 2 * tensor[0].numel() ** -0.5 if tensor.ndim > 1 else 0.2
        is_scale = tensor.ndim == 1 and key.endswith(("weight", "running_var"))
        tensor.copy_(is_scale + spread * values(key, tensor.shape))
    with torch.no_grad():
        return network(*(values("input", shape) for shape in shapes)).flatten().tolist()


def test_a_run_of_the_first_format_gives_the_same_predictions():
    predictions = dubio.predict(STORED / "run", features=np.array(EXPECTED["features"]))
    assert predictions["predicted"].tolist() == EXPECTED["predicted"]
    np.testing.assert_allclose(predictions.filter(like="p_"), EXPECTED["probabilities"], atol=1e-5)


def test_a_run_of_the_first_format_names_a_gap_that_it_cannot_fill():
    with pytest.raises(dubio.InputError, match="Sample 1 has a gap in feature 2"):
        dubio.predict(STORED / "run", features=np.array([[0, 0, np.nan, 0]]))


def test_a_run_of_the_second_format_gives_the_same_predictions():
    expected = pd.read_csv(STORED.parent / "format_2/expected.csv")
    predictions = dubio.predict(STORED.parent / "format_2/run", features=expected[["age", "ward", "crp"]])
    np.testing.assert_allclose(predictions["p_True"], expected["risk"], atol=1e-5)


# The run of the second format is a tabular network.
@pytest.mark.parametrize("name", [name for name in NETWORKS if name != "tabular"])
def test_stored_weights_of_each_network_still_mean_the_same(name):
    options, shapes, logits = EXPECTED["networks"][name]
    np.testing.assert_allclose(logits_of(name, options, shapes), logits, rtol=2e-3, atol=2e-3)


def test_a_strangers_run_cannot_execute_code_or_load_other_files(tmp_path):
    class Touching:
        def __reduce__(self):
            return Path.touch, (tmp_path / "touched",)

    (trap := tmp_path / "trap.bin").write_bytes(pickle.dumps(Touching()))
    run = shutil.copytree(STORED / "run", tmp_path / "run")
    stored = json.loads((run / "run.json").read_text())
    loading = {"pretrained": True, "pretrained_cfg_overlay": {"file": str(trap)}}
    encoder = {"name": "", "architecture": "test_resnet", "side": 32, "mean": [0] * 3, "std": [1] * 3}
    changes = [
        {"network": {"name": "os.system", "options": {}}},
        {"encoder": encoder | {"architecture": f"local-dir:{tmp_path}"}},
        {"encoder": encoder | {"arguments": loading}},
    ]
    for change in changes:
        (run / "run.json").write_text(json.dumps(stored | change))
        with pytest.raises(dubio.InputError):
            dubio.Run.load(run)
    (run / "run.json").write_text(json.dumps(stored))
    shutil.copy(trap, run / "model.safetensors")
    with pytest.raises(dubio.InputError, match="damaged"):
        dubio.Run.load(run)
    assert not (tmp_path / "touched").exists()


RESNET = {"name": "", "architecture": "test_resnet", "side": 32, "mean": [0] * 3, "std": [1] * 3}
TABULAR = {"classes": 2, "encoder": [1, 1, 1], "shares": {"trees": 1}}
SIGNALS = {"channels": 2, "length": 10**9, "sample_rate": None}
GREEDY = {
    "head": {"network": {"name": "head", "options": {"classes": 2, "scales": [1] * 8, "hidden": 10**7}}},
    "projection": {"projection": [10**4, 10**4]},
    "columns": {"network": {"name": "tabular", "options": TABULAR | {"encoder": [10**7, 1, 1]}}},
    "many trees": {"network": {"name": "tabular", "options": TABULAR | {"trees": [10**6, 2, 6]}}},
    "deep trees": {"network": {"name": "tabular", "options": TABULAR | {"trees": [1, 1, 10**9]}}},
    "signals": {"network": {"name": "descriptors", "options": SIGNALS | {"classes": 2}}},
    "image side": {"preprocessing": {"kind": "images", "side": 10**5, "window": None}},
    "encoder side": {"encoder": RESNET | {"side": 4096}},
    "encoder width": {"encoder": RESNET | {"arguments": {"channels": [4000] * 4}}},
    "encoder depth": {"encoder": RESNET | {"architecture": "test_vit", "arguments": {"depth": 10**4}}},
    "encoder arguments": {"encoder": RESNET | {"architecture": "test_vit", "arguments": {"depth": 10**10}}},
}


@pytest.mark.parametrize("name", GREEDY)
def test_a_strangers_run_is_refused_before_it_gets_the_memory_that_it_asks_for(name, tmp_path):
    class Watching(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            result = func(*args, **(kwargs or {}))
            if isinstance(result, torch.Tensor) and not result.is_meta:
                sizes.append(result.numel())
            return result

    run, sizes = shutil.copytree(STORED / "run", tmp_path / "run"), [0]
    (run / "run.json").write_text(json.dumps(json.loads((run / "run.json").read_text()) | GREEDY[name]))
    with Watching(), pytest.raises(dubio.InputError, match="damaged"):
        dubio.Run.load(run)
    assert max(sizes) < 10**5
