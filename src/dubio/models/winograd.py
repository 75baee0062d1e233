"""Convolution with 3-tap kernels in a half to a quarter of the multiplications (Lavin and Gray 2016).

Small tiles of the input and the kernel are taken as polynomials and evaluated at a few points, where convolving is
one product a point. torch's CPU kernels do not do this, and it beats them once there are enough channels to pay for
the transforms.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from dubio.base.arrays import FloatArray

Pair = tuple[int, int]

# With infinity. Values near 1 keep the rounding error at about 1e-5 of the output.
_POINTS = (0.0, 1.0, -1.0, 0.5, -2.0, 2.0, -0.5)
_TILES = {(3, 3): (4, 4), (1, 3): (1, 6)}
# Images go through a few at a time, so that the transformed tiles stay in the processor's cache.
_VALUES_AT_ONCE = 2**21

KERNELS = tuple(_TILES)


def convolve(maps: Tensor, weight: Tensor, padding: Pair) -> Tensor:
    """`torch.nn.functional.conv2d` at stride 1, for a kernel whose shape is in `KERNELS`."""
    return _Convolve.apply(maps, weight, padding)  # type: ignore[no-any-return]


def prepared(weight: Tensor, padding: Pair, dtype: torch.dtype) -> Callable[[Tensor], Tensor]:
    """Like `convolve`, without gradients, for maps of that type. The kernels are transformed once for all calls."""
    by = _transforms(tuple(weight.shape[2:]), dtype)
    kernels = _kernels(weight.detach(), by).to(dtype).contiguous()
    return lambda maps: _convolved(maps, kernels, by, padding)[0]


@dataclass(frozen=True)
class _Transforms:
    """Matrices from a flattened input tile and a kernel to the points, and from the points to an output tile."""

    kernel: Pair
    tile: Pair
    window: Pair
    inputs: Tensor
    kernels: Tensor
    outputs: Tensor


@cache
def _transforms(kernel: Pair, dtype: torch.dtype) -> _Transforms:
    tile = _TILES[kernel]
    window = (tile[0] + kernel[0] - 1, tile[1] + kernel[1] - 1)
    axes = map(_along_an_axis, tile, kernel)
    inputs, kernels, outputs = (torch.from_numpy(np.kron(*pair)) for pair in zip(*axes, strict=True))
    return _Transforms(kernel, tile, window, inputs.to(dtype), kernels.float(), outputs.to(dtype))


def _along_an_axis(side: int, taps: int) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The three matrices. All division is left to the kernel's, so that the other two are exact even in bfloat16."""
    points = np.array(_POINTS[: side + taps - 2])

    def evaluation(terms: int) -> FloatArray:
        return np.vstack([np.vander(points, terms, increasing=True), np.eye(terms)[-1]])

    interpolation = np.linalg.inv(evaluation(side + taps - 1)).T
    divisors = np.append((points[:, None] - points + np.eye(len(points))).prod(axis=1), 1)[:, None]
    return (interpolation * divisors).round(9), evaluation(taps) / divisors, evaluation(side).T


def _kernels(weight: Tensor, by: _Transforms) -> Tensor:
    """(points, channels, filters)."""
    filters, channels = weight.shape[:2]
    return (by.kernels @ weight.permute(2, 3, 0, 1).flatten(2).flatten(0, 1)).view(-1, filters, channels).mT


def _at_points(matrix: Tensor, maps: Tensor, padding: Pair, counts: Pair, window: Pair, step: Pair) -> Tensor:
    """(points, images × tiles, channels): a matrix times each window, which has zeros wherever it is off the map."""
    below, right = (
        (count - 1) * stride + side - before - length
        for count, stride, side, before, length in zip(counts, step, window, padding, maps.shape[2:], strict=True)
    )
    pixels, margins = maps.permute(0, 2, 3, 1), (0, 0, padding[1], right, padding[0], below)
    padded = pad(pixels, margins) if any(margins) else pixels
    windows = padded.unfold(1, window[0], step[0]).unfold(2, window[1], step[1]).movedim(3, -1)
    values = maps.new_empty(len(maps), counts[0] * counts[1], len(matrix), maps.shape[1])
    # An image at a time, since the windows of one signal are a view of it, and those of several would be a copy.
    for own, image in zip(values, windows, strict=True):
        torch.bmm(matrix.expand(len(own), -1, -1), image.reshape(len(own), -1, maps.shape[1]), out=own)
    return values.flatten(0, 1).transpose(0, 1)


def _convolved(
    maps: Tensor, kernels: Tensor, by: _Transforms, padding: Pair, gradient: Tensor | None = None
) -> tuple[Tensor, Tensor | None]:
    """The output and, from the same transformed windows, the weight's gradient for this gradient of the output."""
    _, channels, filters = kernels.shape
    height, width = (maps.shape[2 + axis] + 2 * padding[axis] - by.kernel[axis] + 1 for axis in range(2))
    counts = -(-height // by.tile[0]), -(-width // by.tile[1])
    output, total = maps.new_empty(len(maps), height, width, filters), None
    at_once = max(1, _VALUES_AT_ONCE // (len(kernels) * counts[0] * counts[1] * channels))
    for start in range(0, len(maps), at_once):
        images = slice(start, start + at_once)
        values = _at_points(by.inputs, maps[images], padding, counts, by.window, by.tile)
        products = torch.bmm(values, kernels).transpose(0, 1)
        tiles = torch.bmm(by.outputs.expand(len(products), -1, -1), products).view(-1, *counts, *by.tile, filters)
        _lay(tiles.transpose(2, 3), output[images])
        if gradient is not None:
            slopes = _at_points(by.outputs.T, gradient[images], (0, 0), counts, by.tile, by.tile).mT
            total = torch.bmm(slopes, values) if total is None else total.baddbmm_(slopes, values)
    if total is not None:
        total = (by.kernels.T @ total.flatten(1)).view(*by.kernel, filters, -1).permute(2, 3, 0, 1)
    return output.permute(0, 3, 1, 2), total


def _lay(tiles: Tensor, output: Tensor) -> None:
    """Put (images, rows, height, columns, width, filters) tiles side by side, less what overhangs the output."""
    if tiles.numel() == output.numel():
        output.view(tiles.shape).copy_(tiles)
    else:
        output.copy_(tiles.flatten(3, 4).flatten(1, 2)[:, : output.shape[1], : output.shape[2]])


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, maps: Tensor, weight: Tensor, padding: Pair) -> Tensor:
        context.save_for_backward(maps, weight)
        by = _transforms(tuple(weight.shape[2:]), maps.dtype)
        context.by, context.padding = by, padding
        return _convolved(maps, _kernels(weight, by), by, padding)[0].detach()

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor | None, None]:
        """The way back is a convolution too, with the kernel reversed, in which maps and gradient change places."""
        (maps, weight), by, padding, (gradient,) = context.saved_tensors, context.by, context.padding, gradients
        full = (weight.shape[2] - 1 - padding[0], weight.shape[3] - 1 - padding[1])
        for_maps, for_weight = _convolved(
            gradient, _kernels(_reversed(weight), by), by, full, maps if context.needs_input_grad[1] else None
        )
        return for_maps, None if for_weight is None else _reversed(for_weight), None


def _reversed(weight: Tensor) -> Tensor:
    return weight.flip(2, 3).transpose(0, 1)
