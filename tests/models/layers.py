import copy

import torch

from dubio.models.convolution import quickened


def assert_quickening_changes_nothing(plain, values, tolerance):
    """Compare the output and gradients with torch's own in float64, to a share of the largest value of each."""
    results = []
    for layer in (quickened(copy.deepcopy(plain)), plain.double()):
        inputs = values.to(layer.weight.dtype, copy=True).requires_grad_()
        output = layer(inputs).relu_()
        results.append([output, *torch.autograd.grad(output.square().sum(), [inputs, *layer.parameters()])])
    for ours, exact in zip(*results, strict=True):
        torch.testing.assert_close(ours.double(), exact, rtol=0, atol=tolerance * exact.abs().max().item())
