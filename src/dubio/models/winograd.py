"""Convolution with 3-tap kernels in a half to a quarter of the multiplications (Lavin and Gray 2016).

Small tiles of the input and the kernel are taken as polynomials and evaluated at a few points, where convolving is
one product a point. torch's CPU kernels do not do this, and it beats them once there are enough channels to pay for
the transforms.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

Pair = tuple[int, int]

# With infinity. Values near 1 keep the rounding error at about 1e-5 of the output.
_POINTS = (0.0, 1.0, -1.0, 0.5, -2.0, 2.0, -0.5)
_TILES = {(3, 3): (4, 4), (1, 3): (1, 6)}
# Images go through a few at a time, so that the transformed tiles stay in the processor's cache.
_VALUES_AT_ONCE = 2**20

KERNELS = tuple(_TILES)


def convolve(maps: Tensor, weight: Tensor, padding: Pair) -> Tensor:
    """`torch.nn.functional.conv2d` at stride 1, for a kernel whose shape is in `KERNELS`."""
    return _Convolve.apply(maps, weight, padding)  # type: ignore[no-any-return]


@dataclass(frozen=True)
class _Transforms:
    """Matrices from a flattened input tile and a kernel to the points, and from the points to an output tile."""

    tile: Pair
    window: Pair
    inputs: Tensor
    kernels: Tensor
    outputs: Tensor


@cache
def _transforms(kernel: Pair) -> _Transforms:
    def evaluation(terms: int, points: int) -> Any:
        return np.vstack([np.vander(_POINTS[: points - 1], terms, increasing=True), np.eye(terms)[-1]])

    tile = _TILES[kernel]
    window = (tile[0] + kernel[0] - 1, tile[1] + kernel[1] - 1)
    axes = [
        (np.linalg.inv(evaluation(points, points)).T, evaluation(taps, points), evaluation(side, points).T)
        for side, taps, points in zip(tile, kernel, window, strict=True)
    ]
    return _Transforms(tile, window, *(torch.from_numpy(np.kron(*pair)).float() for pair in zip(*axes, strict=True)))


def _tiles(maps: Tensor, padding: Pair, counts: Pair, window: Pair, step: Pair) -> Tensor:
    """(a window's pixels, images × tiles × channels), with zeros wherever a window is off the map."""
    below, right = (
        (count - 1) * stride + side - before - length
        for count, stride, side, before, length in zip(counts, step, window, padding, maps.shape[2:], strict=True)
    )
    padded = pad(maps.permute(0, 2, 3, 1), (0, 0, padding[1], right, padding[0], below))
    windows = padded.unfold(1, window[0], step[0]).unfold(2, window[1], step[1])
    return windows.permute(4, 5, 0, 1, 2, 3).reshape(window[0] * window[1], -1)


def _transformed(maps: Tensor, padding: Pair, counts: Pair, by: _Transforms) -> Iterator[tuple[slice, Tensor]]:
    """A few images at a time: which they are, and their (points, tiles, channels) values."""
    at_once = max(1, _VALUES_AT_ONCE // (len(by.inputs) * counts[0] * counts[1] * maps.shape[1]))
    for start in range(0, len(maps), at_once):
        images = slice(start, start + at_once)
        values = by.inputs @ _tiles(maps[images], padding, counts, by.window, by.tile)
        yield images, values.view(len(values), -1, maps.shape[1])


def _counts(height: int, width: int, tile: Pair) -> Pair:
    return -(-height // tile[0]), -(-width // tile[1])


def _forward(maps: Tensor, weight: Tensor, padding: Pair) -> Tensor:
    filters, channels, *kernel = weight.shape
    by = _transforms(tuple(kernel))
    height, width = (maps.shape[2 + axis] + 2 * padding[axis] - kernel[axis] + 1 for axis in range(2))
    rows, columns = _counts(height, width, by.tile)
    kernels = (by.kernels @ weight.permute(2, 3, 0, 1).flatten(2).flatten(0, 1)).view(-1, filters, channels).mT
    output = maps.new_empty(len(maps), rows, by.tile[0], columns, by.tile[1], filters)
    for images, values in _transformed(maps, padding, (rows, columns), by):
        pixels = by.outputs @ torch.bmm(values, kernels).flatten(1)
        output[images] = pixels.view(*by.tile, -1, rows, columns, filters).permute(2, 3, 0, 4, 1, 5)
    return output.flatten(3, 4).flatten(1, 2)[:, :height, :width].contiguous().permute(0, 3, 1, 2)


def _weight_gradient(maps: Tensor, gradient: Tensor, kernel: Pair, padding: Pair) -> Tensor:
    by = _transforms(kernel)
    _, filters, height, width = gradient.shape
    counts, total = _counts(height, width, by.tile), maps.new_zeros(len(by.inputs), filters, maps.shape[1])
    for images, values in _transformed(maps, padding, counts, by):
        at_points = by.outputs.T @ _tiles(gradient[images], (0, 0), counts, by.tile, by.tile)
        total.baddbmm_(at_points.view(len(values), -1, filters).mT, values)
    return (by.kernels.T @ total.flatten(1)).view(*kernel, filters, -1).permute(2, 3, 0, 1)


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, maps: Tensor, weight: Tensor, padding: Pair) -> Tensor:
        context.save_for_backward(maps, weight)
        context.padding = padding
        return _forward(maps, weight, padding).detach()

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, Tensor | None, None]:
        (maps, weight), padding, (gradient,) = context.saved_tensors, context.padding, gradients
        kernel, (for_maps, for_weight, _) = tuple(weight.shape[2:]), context.needs_input_grad
        full = (kernel[0] - 1 - padding[0], kernel[1] - 1 - padding[1])
        return (
            _forward(gradient, weight.flip(2, 3).transpose(0, 1), full) if for_maps else None,
            _weight_gradient(maps, gradient, kernel, padding) if for_weight else None,
            None,
        )
