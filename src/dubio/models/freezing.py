"""An encoder that will not be trained, in the fastest form that gives the same features."""

import copy
from collections.abc import Callable
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

from dubio.models.convolution import Convolution
from dubio.models.network import at_precision

LEAST_COSINE = {"float32": 0.999999, "bfloat16": 0.999, "int8": 0.99}
FOLDING_EXAMPLES = 2

# The standard deviation of an image's 8-bit values, below which it is flat.
_LEAST_CONTRAST = 8.0


@torch.no_grad()
def frozen(encoder: nn.Module, examples: Tensor, *, bfloat16: bool) -> Callable[[Tensor], Tensor]:
    """A faster stand-in. Each shortcut is taken only if the features of these example images bear it out."""
    exact = folded(encoder, examples[:FOLDING_EXAMPLES])
    if not bfloat16 or not len(textured := examples[~_are_flat(examples)]):
        return exact
    reduced = _InBfloat16(exact)
    return reduced if least_cosine(reduced(textured), exact(textured)) >= LEAST_COSINE["bfloat16"] else exact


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


class _InBfloat16:
    """An encoder in bfloat16, but for the two places where its eight bits are too few.

    The first layer finds faint edges as small differences of large values. And on a flat image, such as bare glass,
    every place has the same rounding errors, so that they do not average out.
    """

    def __init__(self, encoder: nn.Module) -> None:
        self._exact, self._reduced = encoder, copy.deepcopy(encoder)
        for layer in self._reduced.modules():
            if isinstance(layer, nn.Conv2d) and layer.in_channels == 3:
                layer.forward = partial(_in_float32, layer.forward)  # type: ignore[method-assign]
            elif isinstance(layer, Convolution):
                layer.freeze()

    def __call__(self, pixels: Tensor) -> Tensor:
        flat = _are_flat(pixels)
        if flat.all():
            return self._exact(pixels)  # type: ignore[no-any-return]
        textured = at_precision(self._reduced, pixels[~flat], bfloat16=True)
        features = textured.new_empty(len(pixels), textured.shape[1])
        features[~flat] = textured
        if flat.any():
            features[flat] = self._exact(pixels[flat])
        return features


def _are_flat(pixels: Tensor) -> Tensor:
    """For (images, height, width, 3) pixels, judged by about a thousand of each image's."""
    step = max(1, min(pixels.shape[1:3]) // 32)
    return pixels[:, ::step, ::step].float().std(dim=(1, 2)).mean(dim=1) < _LEAST_CONTRAST


def _in_float32(layer: Callable[[Tensor], Tensor], images: Tensor) -> Tensor:
    """In parts, since all at once the maps would be too large for the allocator to reuse their memory."""
    with torch.autocast(images.device.type, enabled=False):
        return torch.cat([layer(part).bfloat16() for part in images.float().chunk(8)])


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
