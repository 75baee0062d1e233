import numpy as np
import pytest
import torch
from torch import nn

from dubio.inputs.arrays import ImageArray
from dubio.models.encoder import Encoder
from dubio.models.freezing import frozen, least_cosine
from dubio.models.inference import infer
from tests.planted import write_encoder

PIXELS = torch.randint(256, (6, 64, 64, 3), generator=torch.Generator().manual_seed(0), dtype=torch.uint8)


@pytest.fixture
def encoder(tmp_path):
    encoder = Encoder.pretrained(write_encoder(tmp_path), 64, taps=True).requires_grad_(False)
    for layer in encoder.modules():
        if isinstance(layer, nn.BatchNorm2d):
            for values in (layer.weight, layer.bias, layer.running_mean, layer.running_var):
                values.uniform_(0.5, 1)
    return encoder


def test_folding_takes_out_every_batch_norm_and_changes_neither_features_nor_the_original(encoder):
    expected, fast = encoder(PIXELS), frozen(encoder, PIXELS[:2], bfloat16=False)
    assert not any(isinstance(layer, nn.BatchNorm2d) for layer in fast.modules())
    torch.testing.assert_close(fast(PIXELS), expected, rtol=1e-4, atol=1e-4)
    assert torch.equal(encoder(PIXELS), expected)


def test_a_convolution_whose_output_goes_elsewhere_too_is_left_alone():
    class Forked(nn.Module):
        def __init__(self):
            super().__init__()
            self.convolution, self.norm = nn.Conv2d(3, 4, 1), nn.BatchNorm2d(4)
            self.norm.running_mean += 5

        def forward(self, images):
            maps = self.convolution(images)
            return (self.norm(maps) + maps).flatten(1)

    assert frozen(forked := Forked(), torch.randn(2, 3, 4, 4), bfloat16=False) is forked


def test_bfloat16_is_taken_only_where_the_features_stay_the_same(encoder):
    reduced = frozen(encoder, PIXELS[:2], bfloat16=True)
    assert 0.999 <= least_cosine(reduced(PIXELS), encoder(PIXELS)) < 1 - 1e-7

    touchy = nn.Linear(2, 2, bias=False)
    touchy.weight.data = torch.tensor([[1.0, -1.0], [1e-3, 0.0]])
    values = torch.tensor([[1000.0, 1001.0]])
    assert torch.equal(frozen(touchy, values, bfloat16=True)(values), touchy(values))


def test_a_batch_to_a_core_keeps_the_order_and_gives_the_cores_back(encoder):
    before, rows = torch.get_num_threads(), np.array([5, 0, 3, 1, 2, 4])
    torch.set_num_threads(2)
    try:
        threads = []
        results = list(
            infer(
                encoder,
                lambda x: threads.append(torch.get_num_threads()) or encoder(x),
                ImageArray(PIXELS.numpy()),
                rows,
                1,
            )
        )
        assert (set(threads), torch.get_num_threads()) == ({1}, 2)
    finally:
        torch.set_num_threads(before)
    torch.testing.assert_close(
        torch.cat([features for _, features in results]), encoder(PIXELS[rows]), rtol=1e-4, atol=1e-4
    )
