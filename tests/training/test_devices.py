"""Precision, and all that concerns a card. `make gpu` runs the tests here that need one."""

import numpy as np
import pytest
import torch

import dubio
from dubio.inputs import read_samples
from dubio.methods.method import Batch, Task
from dubio.methods.registry import METHODS
from dubio.models.network import DRAWS
from dubio.models.registry import SIGNAL_NETWORKS, Blueprint
from dubio.training.devices import advising, uses_bfloat16
from dubio.training.fitting import fit
from dubio.training.settings import Settings
from tests.planted import labels_of, write_encoder, write_pictures, write_tones

on_a_card = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA card")


def fitted(table, **settings):
    sheet = dubio.read_labels(table)
    samples = read_samples(sheet)
    return fit(samples, sheet.labels, Settings(folds=0, calibrate=False, **settings)).run, samples, sheet.labels


@pytest.mark.parametrize(("has", "expected"), [({"avx512_f": True}, False), ({"amx_bf16": True}, True)])
def test_bfloat16_is_the_default_only_on_hardware_that_has_it(has, expected, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: has)
    assert [uses_bfloat16(torch.device("cpu"), name) for name in ("auto", "float32", "bfloat16")] == [expected, 0, 1]


@pytest.mark.parametrize("name", [name for name, network in SIGNAL_NETWORKS.items() if network.heavy])
def test_bfloat16_gives_the_same_logits_and_gradients(name):
    torch.manual_seed(0)
    network = Blueprint(name, {"classes": 3, "channels": 2, "length": 200, "sample_rate": None}).build()
    signals, results = torch.randn(2, 2, 200), []
    for network.in_bfloat16 in (False, True):
        torch.manual_seed(0)
        logits = network(signals)
        gradients = torch.autograd.grad(logits[..., 0].sum(), list(network.parameters()))
        results.append((logits, torch.cat([each.flatten() for each in gradients])))
    (logits, gradient), (reduced, reduced_gradient) = results
    assert not torch.equal(logits, reduced)
    torch.testing.assert_close(reduced, logits, rtol=0, atol=0.05)
    assert torch.cosine_similarity(gradient, reduced_gradient, dim=0) > 0.98


def test_fine_tuning_in_bfloat16_gives_the_same_answers(tmp_path):
    settings = {"model": write_encoder(tmp_path / "encoder"), "finetune": True, "size": 32, "epochs": 10}
    pictures = write_pictures(tmp_path / "pictures")
    runs = [fitted(pictures, precision=name, device="cpu", **settings) for name in ("float32", "bfloat16")]
    exact, reduced = (run.predict(samples).probabilities for run, samples, _ in runs)
    assert 0 < np.abs(exact - reduced).max() < 0.05


@pytest.mark.parametrize("method", [name for name in METHODS if name != "tnf"])
def test_a_step_reads_no_value_back_from_the_device(method):
    """Tensors on the meta device have no values, so any reading of one is an error."""
    blueprint = Blueprint("fusion-compact", {"classes": 2, "channels": 2, "length": 200, "sample_rate": None})
    trainer = METHODS[method](blueprint.build, Task(None, labels_of([0, 1] * 2), np.ones((1, 4), bool))).to("meta")
    with torch.device("meta"):
        data = torch.empty(4, 2, 200), torch.empty(4, 2), torch.empty(1, 4), torch.arange(4), torch.empty(2, 4, DRAWS)
    step = trainer(Batch(trainer.stages(trainer.network.recipe(method, 4))[-1].name, *data, progress=0.5))
    sum(term.sum() for term in step.terms.values()).backward()
    trainer.after_step()
    assert trainer.network.weights.grad.is_meta


def test_a_card_that_runs_out_of_memory_ends_in_advice():
    with pytest.raises(dubio.InputError, match="smaller --batch-size"), advising(torch.device("cuda")):
        raise torch.OutOfMemoryError


@on_a_card
@pytest.mark.parametrize("name", SIGNAL_NETWORKS)
def test_a_signal_network_trains_on_a_card_and_predicts_there_as_on_the_cpu(name, tmp_path):
    run, samples, labels = fitted(write_tones(tmp_path), model=name, device="cuda", epochs=60, learning_rate=1e-3)
    on_card, on_cpu = (run.predict(samples, device=device).probabilities for device in ("cuda", "cpu"))
    np.testing.assert_allclose(on_card, on_cpu, atol=0.02)
    assert (on_card.argmax(axis=1) == labels.given).mean() > 0.8


@on_a_card
@pytest.mark.parametrize("finetune", [False, True])
def test_images_train_on_a_card(finetune, tmp_path):
    encoder = write_encoder(tmp_path / "encoder")
    run, samples, labels = fitted(
        write_pictures(tmp_path / "pictures"), model=encoder, finetune=finetune, device="cuda"
    )
    assert (run.predict(samples, device="cuda").predicted == labels.given).mean() > 0.9
