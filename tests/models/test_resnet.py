import pytest
import torch

from dubio.models.resnet import ScratchResNet


@pytest.mark.parametrize(("small_stem", "parameters"), [(True, 11_173_962), (False, 11_181_642)])
def test_it_is_resnet18_with_either_stem(small_stem, parameters):
    network = ScratchResNet(10, small_stem)
    assert sum(each.numel() for each in network.parameters()) == parameters
    assert network(torch.zeros(2, 28, 28, 3, dtype=torch.uint8)).shape == (1, 2, 10)
