"""An encoder that will not be trained, in the fastest form that gives the same features."""

import copy
from collections.abc import Callable
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

from dubio.models.network import at_precision

LEAST_COSINE = {"float32": 0.999999, "bfloat16": 0.999, "int8": 0.99}


@torch.no_grad()
def frozen(encoder: nn.Module, examples: Tensor, *, bfloat16: bool) -> Callable[[Tensor], Tensor]:
    """A faster stand-in. Each shortcut is taken only if the features of these examples bear it out."""
    fastest = folded(encoder, examples)
    reduced = partial(at_precision, fastest, bfloat16=True)
    agrees = bfloat16 and least_cosine(reduced(examples), fastest(examples)) >= LEAST_COSINE["bfloat16"]
    return reduced if agrees else fastest


@torch.no_grad()
def folded(encoder: nn.Module, examples: Tensor) -> nn.Module:
    """The encoder without its batch normalisation, if it has any and the features of these examples stay the same."""
    if not any(type(layer) is nn.BatchNorm2d for layer in encoder.eval().modules()):
        return encoder
    without, expected = _without_norms(encoder, examples)
    return without if least_cosine(without(examples), expected) >= LEAST_COSINE["float32"] else encoder


def least_cosine(features: Tensor, expected: Tensor) -> float:
    """The worst agreement between two sets of rows."""
    return float(nn.functional.cosine_similarity(features.cpu().double(), expected.cpu().double()).min())


def _without_norms(encoder: nn.Module, examples: Tensor) -> tuple[nn.Module, Tensor]:
    """A copy in which batch normalisation is part of the convolution that feeds it, and the original's output."""
    copied, calls = copy.deepcopy(encoder), list[tuple[nn.Module, int, int]]()
    layers = [each for each in copied.modules() if isinstance(each, nn.Conv2d) or type(each) is nn.BatchNorm2d]
    hooks = [each.register_forward_hook(lambda own, x, y: calls.append((own, id(x[0]), id(y)))) for each in layers]
    expected = copied(examples)
    for hook in hooks:
        hook.remove()
    for (first, _, made), (then, taken, _) in pairwise(calls):
        if isinstance(first, nn.Conv2d) and type(then) is nn.BatchNorm2d and made == taken and then.track_running_stats:
            assert then.running_mean is not None
            assert then.running_var is not None
            statistics = then.running_mean, then.running_var, then.eps, then.weight, then.bias
            first.weight, first.bias = fuse_conv_bn_weights(first.weight, first.bias, *statistics)
            then.__class__ = nn.Identity  # type: ignore[assignment]
    return copied, expected
