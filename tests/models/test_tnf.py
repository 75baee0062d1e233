import numpy as np
import pytest
import torch
from torch import nn

from dubio.models.tnf import Autoencoder, Polymers, TnfNetwork, structure_encoder

POLYMER_TABLE = [(3, 128, 2, 3), (3, 256, 2, 1), (3, 256, 1, 1), (3, 512, 2, 1), (3, 512, 1, 1)]


def table(module):
    convolutions = [each for each in module.modules() if isinstance(each, nn.Conv2d)]
    assert len(convolutions) == sum(isinstance(each, nn.BatchNorm2d) for each in module.modules())
    return [(each.kernel_size[0], each.out_channels, each.stride[0], each.padding[0]) for each in convolutions]


def test_the_encoders_are_those_of_table_1():
    network = TnfNetwork(5, [1.0] * 512)
    assert table(network.autoencoder.encoder) == [(4, width, 2, 1) for width in (16, 32, 32, 64, 64, 64)]
    assert table(network.structure) == table(network.alpha) == POLYMER_TABLE
    assert [each.out_features for each in network.alpha.modules() if isinstance(each, nn.Linear)] == [128, 1]
    assert network.classifier.weight.shape == (1, 5, 512 + 512)


@pytest.mark.parametrize(("side", "code"), [(448, 7), (224, 3), (64, 1), (20, 1)])
def test_a_tile_of_any_size_has_a_code(side, code):
    assert Autoencoder().encode(torch.zeros(2, side, side, 3, dtype=torch.uint8)).shape == (2, 64, code, code)


@pytest.mark.parametrize("side", [1, 3, 5, 9])
def test_skipping_the_weights_that_meet_only_padding_changes_nothing(side):
    maps = torch.randn(2, 64, side, side)
    for layer in [each for each in structure_encoder().modules() if isinstance(each, nn.Conv2d)]:
        expected = nn.functional.conv2d(maps, layer.weight, None, layer.stride, layer.padding)
        torch.testing.assert_close(layer(maps), expected)
        maps = expected


def test_a_polymer_lays_codes_as_the_tiles_lie_less_their_mean():
    codes = torch.arange(8.0).view(2, 1, 2, 2)
    around = torch.tensor([[[-1, -1, -1], [-1, 0, 1], [-1, -1, -1]]])
    polymer = Polymers(codes, around).of(np.array([0]), codes.device)
    expected = torch.zeros(6, 6)
    expected[2:4, 2:] = torch.tensor([[0, 1, 4, 5], [2, 3, 6, 7]]) - 3.5
    torch.testing.assert_close(polymer[0, 0], expected)
