"""Precision, and all that concerns a card. `make gpu` runs the tests here that need one."""

import numpy as np
import pandas as pd
import pytest
import torch
from torch._subclasses import FakeTensorMode

import dubio
from dubio.inputs import read_samples
from dubio.inputs.arrays import ImageArray
from dubio.methods.method import Batch, Task
from dubio.methods.registry import METHODS
from dubio.models.encoder import Encoder
from dubio.models.network import DRAWS, at_precision
from dubio.models.registry import SIGNAL_NETWORKS, Blueprint
from dubio.models.tnf import TnfNetwork
from dubio.slides import Grid, Tiles, Tiling, open_slide
from dubio.training.devices import advising, seeded, uses_bfloat16
from dubio.training.embedding import features_at
from dubio.training.fitting import fit
from dubio.training.settings import Settings
from tests.planted import labels_of, write_encoder, write_pictures, write_tones
from tests.slides.files import picture, png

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


def test_a_head_learns_from_bfloat16_but_predicts_as_on_any_machine(tmp_path, monkeypatch):
    images = np.random.default_rng(0).integers(0, 128, (400, 32, 32, 3), np.uint8)
    images[::2] += 20
    table = pd.DataFrame({"label": ["a", "b"] * 200, "split": ["train"] * 300 + ["test"] * 100})
    samples, labels = ImageArray(images), dubio.read_labels(table).labels
    settings = Settings("ce", write_encoder(tmp_path), size=32, folds=0, calibrate=False, device="cpu")
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": True})
    result = fit(samples, labels, settings)
    here = result.run.predict(samples, device="cpu").probabilities
    differences = np.abs(result.predictions.probabilities - here).max(axis=1)
    assert differences[300:].max() < 1e-5 < differences[:300].max()

    monkeypatch.setattr(torch.cpu, "get_capabilities", dict)
    monkeypatch.setenv("DUBIO_CACHE", str(tmp_path / "elsewhere"))
    np.testing.assert_allclose(result.run.predict(samples, device="cpu").probabilities, here, atol=1e-5)


def test_features_in_bfloat16_are_the_same_when_their_encoding_is_resumed(tmp_path, monkeypatch):
    encoder, cpu = Encoder.pretrained(write_encoder(tmp_path), 32), torch.device("cpu")
    samples = ImageArray(np.random.default_rng(0).integers(0, 256, (300, 32, 32, 3), np.uint8))
    unbroken = features_at(encoder, samples, np.arange(300), cpu, "bfloat16")
    monkeypatch.setenv("DUBIO_CACHE", str(tmp_path / "elsewhere"))
    features_at(encoder, samples, np.arange(290), cpu, "bfloat16")
    resumed, exact = (features_at(encoder, samples, np.arange(300), cpu, name) for name in ("bfloat16", "float32"))
    assert np.abs(resumed - unbroken)[290:].mean() < np.abs(exact - unbroken)[290:].mean() / 10


def take_step(method, stage, inputs, device):
    """One step on four samples. Tensors on the meta device have no values, so any reading of one is an error."""
    data = inputs, torch.eye(2).repeat(2, 1), torch.ones(1, 4), torch.arange(4)
    batch = Batch(
        stage.name, *(each.to(device) for each in data), np.arange(4), torch.rand(2, 4, DRAWS).to(device), 0.5
    )
    method.zero_grad()
    sum(term.sum() for term in method.to(device)(batch).terms.values()).backward()
    method.after_step()


@pytest.mark.parametrize("name", [name for name in METHODS if name != "tnf"])
def test_a_step_reads_no_value_back_from_the_device(name):
    blueprint = Blueprint("fusion-compact", {"classes": 2, "channels": 2, "length": 200, "sample_rate": None})
    method = METHODS[name](blueprint.build, Task(None, labels_of([0, 1] * 2), np.ones((1, 4), bool)))
    take_step(method, method.stages(method.network.recipe(name, 4))[-1], torch.zeros(4, 2, 200), "meta")
    assert method.network.weights.grad.is_meta


def test_nor_does_a_step_of_tnf_after_the_first(tmp_path):
    slide = open_slide(png(tmp_path / "slide.png", picture(320, 320)), 0.5)
    tiles = Tiles.of(Grid(slide, 160, np.array([[0, 0], [1, 0], [0, 1], [1, 1]])), Tiling(160, 0.5))
    task = Task(tiles, labels_of([0, 1] * 2), np.ones((1, 4), bool))
    method = METHODS["tnf"](lambda: TnfNetwork(2, [1.0] * 3), task)
    pretraining, rectifying = method.stages(method.network.recipe("tnf", 4))
    for device in ("cpu", "meta"):
        take_step(method, rectifying, torch.ones(4, 3), device)
    assert method.network.alpha_from_cells.weight.grad.is_meta
    take_step(method, pretraining, torch.from_numpy(tiles.load(np.arange(4))), "meta")
    assert next(method.network.autoencoder.parameters()).grad.is_meta


@pytest.fixture
def compile_with(monkeypatch):
    """Puts a function in the place of torch's code generator, which is slow."""

    def use(backend):
        compiled = torch.compile(at_precision, backend=backend, fullgraph=True)
        monkeypatch.setattr("dubio.models.network._compiled", lambda: compiled)

    yield use
    torch.compiler.reset()


@pytest.mark.parametrize("name", ["cnn2d", "transformer"])
def test_the_papers_networks_compile_once_and_whole_as_a_cuda_graph_needs(name, compile_with):
    graphs = []
    compile_with(lambda graph, _: graphs.append(graph) or graph)
    for _ in range(2):
        built = Blueprint(name, {"classes": 3, "channels": 2, "length": 200, "sample_rate": None}).build()
        built.compiled = built.in_bfloat16 = True
        assert built(torch.randn(2, 2, 200)).shape == (1, 2, 3)
    assert len(graphs) == 1


def test_compiled_training_gives_the_same_model(compile_with, tmp_path):
    graphs, table = [], write_tones(tmp_path)
    compile_with(lambda graph, _: graphs.append(graph) or graph)
    runs = [fitted(table, model="transformer-compact", epochs=2, device="cpu", compile=each) for each in (False, True)]
    np.testing.assert_allclose(*(run.predict(samples).probabilities for run, samples, _ in runs), atol=1e-4)
    assert graphs


def test_a_failure_to_compile_ends_in_advice(compile_with, tmp_path):
    compile_with(lambda graph, _: (tmp_path / "no compiler").read_text())
    with pytest.raises(dubio.InputError, match="Leave out --compile"):
        fitted(write_tones(tmp_path), model="cnn2d-compact", epochs=1, device="cpu", compile=True)


def test_a_card_that_runs_out_of_memory_ends_in_advice():
    with pytest.raises(dubio.InputError, match="smaller --batch-size"), advising(torch.device("cuda")):
        raise torch.OutOfMemoryError


def kernel_settings():
    cudnn = torch.backends.cudnn
    return torch.are_deterministic_algorithms_enabled(), cudnn.benchmark, cudnn.allow_tf32


@pytest.mark.parametrize("callers", ["none", "tf32"])
def test_cuda_gets_deterministic_kernels_and_no_tf32_and_the_caller_keeps_its_own(callers, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "fp32_precision", callers)
    monkeypatch.setattr(torch.backends.cudnn, "benchmark", True)
    with advising(torch.device("cuda")):
        assert kernel_settings() == (True, False, False)
    assert kernel_settings() == (False, True, True)


def test_apples_gpu_is_seeded_and_the_callers_state_put_back(monkeypatch):
    states = ["the caller's"]
    monkeypatch.setattr(torch.mps, "get_rng_state", lambda device: states[-1])
    monkeypatch.setattr(torch.mps, "set_rng_state", lambda state, device: states.append(state))
    monkeypatch.setattr(torch.mps, "manual_seed", states.append)
    for seed in (1, 1, 2):
        with seeded(torch.device("mps"), seed):
            pass
    assert states[::2] == ["the caller's"] * 4
    assert states[1] == states[3] != states[5]


def test_a_classifier_is_pickled_with_its_weights_on_the_cpu():
    model = dubio.Classifier(model="linear").fit(np.arange(20)[:, None], [0] * 10 + [1] * 10)
    with FakeTensorMode():
        model.run_.networks[0].register_buffer("on_gpu", torch.empty(1, device="cuda"))
    assert model.__getstate__()["run_"].networks[0].on_gpu.device.type == "cpu"


@on_a_card
def test_training_on_a_card_twice_gives_the_same_model(tmp_path):
    runs = [fitted(write_tones(tmp_path), device="cuda", epochs=5) for _ in range(2)]
    np.testing.assert_array_equal(*(run.predict(samples, device="cuda").probabilities for run, samples, _ in runs))


@on_a_card
@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("name", SIGNAL_NETWORKS)
def test_a_signal_network_trains_on_a_card_and_predicts_there_as_on_the_cpu(name, compiled, tmp_path):
    settings = {"model": name, "device": "cuda", "epochs": 60, "learning_rate": 1e-3, "compile": compiled}
    run, samples, labels = fitted(write_tones(tmp_path), **settings)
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
