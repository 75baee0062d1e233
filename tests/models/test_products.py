import pytest
import torch
from torch import nn

from dubio.models import products
from tests.models.layers import assert_quickening_changes_nothing


@pytest.mark.parametrize(
    ("avx512", "shape", "bias", "convolves"),
    [
        (True, (7, 301, 96), True, True),
        (True, (2100, 96), False, True),
        (True, (20, 96), True, False),
        (True, (9000, 30), True, False),
        (False, (2100, 96), True, False),
    ],
)
def test_values_and_gradients_are_those_of_torch(avx512, shape, bias, convolves, monkeypatch):
    calls, conv2d = [], products.conv2d
    monkeypatch.setattr(products, "conv2d", lambda *given, **named: calls.append(1) or conv2d(*given, **named))
    monkeypatch.setattr(products, "AVX512", avx512)
    torch.manual_seed(0)
    assert_quickening_changes_nothing(nn.Linear(shape[-1], 100, bias), torch.randn(shape), 1e-5)
    assert bool(calls) == convolves
