import json

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import load_file

from dubio import InputError
from dubio.models.encoder import Encoder
from dubio.models.finetuned import augmented
from dubio.models.head import Projection
from tests.planted import write_encoder


def test_features_are_timms_own_after_its_own_preprocessing(tmp_path):
    encoder = Encoder.pretrained(write_encoder(tmp_path), 64)
    reference = timm.create_model("test_resnet").eval()
    reference.load_state_dict(load_file(tmp_path / "model.safetensors"))
    reference.reset_classifier(0)
    pixels = torch.randint(256, (2, 64, 64, 3), dtype=torch.uint8)
    mean, std = (torch.tensor(reference.pretrained_cfg[name]) for name in ("mean", "std"))
    torch.testing.assert_close(encoder(pixels), reference(((pixels / 255 - mean) / std).permute(0, 3, 1, 2)))


@pytest.mark.parametrize(
    "config",
    [
        {"num_features": 96, "num_classes": 1000, "labels": ["a"], "mean": [0.2] * 3, "std": [0.4] * 3},
        {"pretrained_cfg": {"input_size": [3, 64, 64]}},
    ],
    ids=["flat, as timm once wrote it", "without colour statistics"],
)
def test_a_sparse_or_old_config_means_what_it_does_to_timm(tmp_path, config):
    write_encoder(tmp_path)
    (tmp_path / "config.json").write_text(json.dumps({"architecture": "test_resnet", **config}))
    expected = timm.data.resolve_model_data_config(timm.create_model(f"local-dir:{tmp_path}"))
    spec = Encoder.pretrained(str(tmp_path), 64).spec
    assert (list(spec.mean), list(spec.std)) == (list(expected["mean"]), list(expected["std"]))


def test_a_transformer_takes_whole_patches_and_its_taps_come_first(tmp_path):
    folder = write_encoder(tmp_path, "test_vit")
    plain, tapped = (Encoder.pretrained(folder, 50, taps=taps) for taps in (False, True))
    pixels = torch.randint(256, (2, 50, 50, 3), dtype=torch.uint8)
    assert (plain.spec.side, tapped.width) == (48, 4 * plain.width)
    torch.testing.assert_close(tapped(pixels)[:, -plain.width :], plain(pixels))


def test_unknown_names_and_pickled_weights_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"Close names are .*resnet18"):
        Encoder.pretrained("resnet18.tv_in1", 64)
    write_encoder(tmp_path)
    (tmp_path / "model.safetensors").rename(tmp_path / "pytorch_model.bin")
    with pytest.raises(InputError, match="can run code"):
        Encoder.pretrained(str(tmp_path), 64)


@pytest.mark.parametrize("flips", [False, True])
def test_left_stays_left_unless_flips_are_allowed(flips):
    pixels = torch.zeros(50, 16, 16, 3)
    pixels[:, :, :8] = 255
    variants = augmented(pixels, torch.rand(50, 16, generator=torch.Generator().manual_seed(0)), flips)
    assert bool((variants[:, :, :4].mean(dim=(1, 2, 3)) > 200).all()) != flips


@pytest.mark.parametrize("shape", [(40, 6), (6, 40)])
def test_a_projection_keeps_standardised_distances_and_ignores_constants(shape):
    values = np.random.default_rng(0).normal(size=shape) * np.geomspace(1e-3, 1e3, shape[1])
    standard = (values - values.mean(axis=0)) / values.std(axis=0)
    with_constant = torch.tensor(np.c_[values, np.full(len(values), 0.1)], dtype=torch.float32)
    components = Projection.of(with_constant)(with_constant).numpy()
    np.testing.assert_allclose(components @ components.T, standard @ standard.T, atol=1e-3)
