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
    if not bfloat16 and not any(type(layer) is nn.BatchNorm2d for layer in encoder.modules()):
        return encoder
    folded, expected = _folded(encoder.eval(), examples)
    fastest = folded if least_cosine(folded(examples), expected) >= LEAST_COSINE["float32"] else encoder
    reduced = partial(at_precision, fastest, bfloat16=True)
    return reduced if bfloat16 and least_cosine(reduced(examples), expected) >= LEAST_COSINE["bfloat16"] else fastest


def least_cosine(features: Tensor, expected: Tensor) -> float:
    """The worst agreement between two sets of rows."""
    return float(nn.functional.cosine_similarity(features.cpu().double(), expected.cpu().double()).min())


def _folded(encoder: nn.Module, examples: Tensor) -> tuple[nn.Module, Tensor]:
    """A copy in which batch normalisation is part of the convolution that feeds it, and the original's output."""
    folded, calls = copy.deepcopy(encoder), list[tuple[nn.Module, int, int]]()
    layers = [each for each in folded.modules() if isinstance(each, nn.Conv2d) or type(each) is nn.BatchNorm2d]
    hooks = [each.register_forward_hook(lambda own, x, y: calls.append((own, id(x[0]), id(y)))) for each in layers]
    expected = folded(examples)
    for hook in hooks:
        hook.remove()
    for (first, _, made), (then, taken, _) in pairwise(calls):
        if isinstance(first, nn.Conv2d) and type(then) is nn.BatchNorm2d and made == taken and then.track_running_stats:
            assert then.running_mean is not None
            assert then.running_var is not None
            statistics = then.running_mean, then.running_var, then.eps, then.weight, then.bias
            first.weight, first.bias = fuse_conv_bn_weights(first.weight, first.bias, *statistics)
            then.__class__ = nn.Identity  # type: ignore[assignment]
    return folded, expected
