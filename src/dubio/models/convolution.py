"""A convolution that takes the cheapest way to the same result on a CPU."""

from collections.abc import Callable
from itertools import product
from typing import TypeVar

import torch
from torch import Tensor, nn

from dubio.models import products, winograd

Module = TypeVar("Module", bound=nn.Module)

# Below these, Winograd's transforms of the tiles and of the kernels cost more than they save.
_LEAST_CHANNEL_PAIRS = 64 * 64
_LEAST_PIXELS = 512
_LEAST_CHANNEL_PAIRS_IN_BFLOAT16 = 128 * 128
_LEAST_SIDE_IN_BFLOAT16 = 14


class Convolution(nn.Conv2d):
    """`torch.nn.Conv2d`, without groups or dilation, and padded with zeros."""

    _in_bfloat16: Callable[[Tensor], Tensor] | None = None

    def freeze(self) -> None:
        """Prepare for maps in bfloat16, with weights that will not change. Only then does Winograd pay for those."""
        direct_is_faster = self.weight.device.type != "cpu" or torch.cpu.get_capabilities().get("amx_bf16")
        if self._has_winograd_kernel(_LEAST_CHANNEL_PAIRS_IN_BFLOAT16) and not direct_is_faster:
            self._in_bfloat16 = winograd.prepared(self.weight, self._margins, torch.bfloat16)

    def forward(self, maps: Tensor) -> Tensor:
        """The convolved maps."""
        if maps.device.type != "cpu" or torch.compiler.is_compiling():
            return super().forward(maps)
        if offsets := self._offsets(maps):
            output = self._dense(maps, *offsets)
        elif self._in_bfloat16 and _pays_in_bfloat16(maps):
            output = self._in_bfloat16(maps)
        elif self._has_winograd_kernel(_LEAST_CHANNEL_PAIRS) and _pays_in_float32(maps):
            output = winograd.convolve(maps, self.weight, self._margins)
        else:
            return super().forward(maps)
        return output if self.bias is None else output.add_(self.bias.to(output.dtype)[:, None, None])

    @property
    def _margins(self) -> winograd.Pair:
        return int(self.padding[0]), int(self.padding[1])

    def _offsets(self, maps: Tensor) -> list[range] | None:
        """Along each axis, where the map starts in the kernel for each output; None unless it is always covered."""
        axes = list(zip(maps.shape[2:], self.kernel_size, self.stride, self._margins, strict=True))
        offsets = [range(before, taps - side - before - 1, -stride) for side, taps, stride, before in axes]
        return offsets if all(before + side <= taps for side, taps, _, before in axes) else None

    def _dense(self, maps: Tensor, tops: range, lefts: range) -> Tensor:
        """One matrix product. It skips the weights that meet only padding: most, once a map is down to 2 × 2."""
        height, width = maps.shape[2:]
        taps = self.weight.permute(0, 2, 3, 1)
        matrix = torch.cat([taps[:, top : top + height, left : left + width] for top, left in product(tops, lefts)])
        output = products.product(maps.permute(0, 2, 3, 1).flatten(1), matrix.flatten(1))
        return output.view(len(maps), len(tops), len(lefts), -1).permute(0, 3, 1, 2)

    def _has_winograd_kernel(self, least_channel_pairs: int) -> bool:
        wide = self.in_channels * self.out_channels >= least_channel_pairs
        return wide and self.kernel_size in winograd.KERNELS and self.stride == (1, 1)


def quickened(network: Module) -> Module:
    """The network itself, with channels last, and its plain convolutions and linear layers made dubio's."""
    for layer in network.modules():
        if type(layer) is nn.Conv2d and _is_plain(layer):
            layer.__class__ = Convolution
        elif type(layer) is nn.Linear:
            layer.__class__ = products.Linear
    return network.to(memory_format=torch.channels_last)


def _is_plain(layer: nn.Conv2d) -> bool:
    padded_simply = layer.padding_mode == "zeros" and not isinstance(layer.padding, str)
    return padded_simply and layer.groups == 1 and layer.dilation == (1, 1)


def _pays_in_float32(maps: Tensor) -> bool:
    """With AVX-512, torch's own convolutions are faster than the many small matrix products."""
    return not products.AVX512 and products.is_plain_float32(maps) and maps[:, 0].numel() >= _LEAST_PIXELS


def _pays_in_bfloat16(maps: Tensor) -> bool:
    """Whatever the size of the batch: the two ways round differently, and an image's features must not depend on it."""
    return maps.dtype == torch.bfloat16 and min(maps.shape[2:]) >= _LEAST_SIDE_IN_BFLOAT16
