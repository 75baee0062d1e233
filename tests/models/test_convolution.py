import copy

import pytest
import torch
from torch import nn

from dubio.models import products, winograd
from dubio.models.convolution import Convolution, quickened
from tests.models.layers import assert_quickening_changes_nothing


@pytest.mark.parametrize(
    ("shape", "kernel", "stride", "padding", "by_winograd"),
    [
        ((3, 128, 13, 18), 3, 1, 1, True),
        ((3, 128, 13, 18), 3, 1, 0, True),
        ((40, 128, 4, 4), 3, 1, 1, True),
        ((2, 128, 1, 301), (1, 3), 1, (0, 1), True),
        ((2, 128, 1, 301), (1, 3), 1, 0, True),
        ((3, 128, 13, 18), 3, 2, 1, False),
        ((3, 8, 13, 18), 3, 1, 1, False),
        ((5, 8, 2, 2), 3, 1, 1, False),
        ((5, 8, 2, 1), 3, 2, 1, False),
        ((5, 8, 1, 1), 3, 1, 1, False),
        ((5, 8, 1, 1), 1, 2, 0, False),
        ((5, 8, 1, 1), 3, 2, 3, False),
        ((5, 8, 3, 3), 5, 1, 2, False),
    ],
)
def test_values_and_gradients_are_those_of_torch(shape, kernel, stride, padding, by_winograd, monkeypatch):
    calls, convolve = [], winograd.convolve
    monkeypatch.setattr(winograd, "convolve", lambda *given: calls.append(1) or convolve(*given))
    monkeypatch.setattr(products, "AVX512", False)
    monkeypatch.setattr(winograd, "_VALUES_AT_ONCE", 2**17)
    torch.manual_seed(0)
    plain = nn.Conv2d(shape[1], 70, kernel, stride, padding)
    assert_quickening_changes_nothing(plain, torch.randn(shape), 3e-5)
    assert bool(calls) == by_winograd


@pytest.mark.parametrize(("amx", "side", "by_winograd"), [(False, 18, True), (False, 13, False), (True, 18, False)])
def test_a_frozen_layer_takes_winograd_in_bfloat16_where_that_pays(amx, side, by_winograd, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"amx_bf16": amx})
    torch.manual_seed(0)
    plain, maps = nn.Conv2d(128, 130, 3, padding=1).requires_grad_(False), torch.randn(4, 128, side, side + 1)
    layer = quickened(copy.deepcopy(plain))
    layer.freeze()
    with torch.autocast("cpu", torch.bfloat16):
        output = layer(maps.bfloat16())
    # Rounding between the transforms gives about 2%, and that of the direct way a tenth as much.
    error = (output - plain(maps)).norm() / plain(maps).norm()
    assert (0.01 < error < 0.02) if by_winograd else error < 0.005
    torch.testing.assert_close(layer(maps), plain(maps), rtol=0, atol=1e-4)


def test_only_plain_convolutions_are_swapped_and_the_weights_keep_their_names():
    odd = [{"groups": 2}, {"dilation": 2}, {"padding": "same"}, {"padding_mode": "reflect"}]
    network = nn.Sequential(*(nn.Conv2d(4, 4, 3, **options) for options in [{}, *odd]))
    names = list(network.state_dict())
    assert [isinstance(layer, Convolution) for layer in quickened(network)] == [True, False, False, False, False]
    assert list(network.state_dict()) == names
