import pytest
import torch

from dubio.models.doppler.attention import Layer, dropped


@pytest.mark.parametrize("rate", [0.0, 1e-9])
def test_the_layer_is_torchs_own(rate):
    layer, tokens = Layer(16, 4, 8, rate, batch_first=True), torch.randn(3, 7, 16)
    torch.testing.assert_close(layer.attend(tokens), layer(tokens))
    torch.testing.assert_close(layer.attend(tokens, first_only=True), layer(tokens)[:, :1])


def test_each_value_is_dropped_at_the_rate_and_independently_of_the_step_before():
    torch.manual_seed(0)
    masks = torch.stack([dropped(torch.ones(50), 0.25) for _ in range(4000)])
    assert masks.unique().tolist() == pytest.approx([0, 4 / 3])
    assert masks.mean(dim=0).tolist() == pytest.approx([1] * 50, abs=0.04)
    assert ((masks[1:] == 0) & (masks[:-1] == 0)).float().mean() == pytest.approx(1 / 16, abs=0.005)
