"""A convolution that takes the cheapest way to the same result on a CPU."""

from itertools import product
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from dubio.models import winograd

Module = TypeVar("Module", bound=nn.Module)

# Below these, Winograd's transforms of the tiles and of the kernels cost more than they save.
_LEAST_CHANNEL_PAIRS = 64 * 64
_LEAST_PIXELS = 512
# With AVX-512 torch's own convolutions are twice as fast, while on AMD's processors its matrix products are not.
_WINOGRAD_PAYS = torch.backends.cpu.get_cpu_capability() != "AVX512"


class Convolution(nn.Conv2d):
    """`torch.nn.Conv2d`, without groups or dilation, and padded with zeros."""

    def forward(self, maps: Tensor) -> Tensor:
        """The convolved maps."""
        if maps.device.type != "cpu" or torch.compiler.is_compiling():
            return super().forward(maps)
        padding = (int(self.padding[0]), int(self.padding[1]))
        if offsets := self._offsets(maps, padding):
            output = self._dense(maps, *offsets)
        elif self._suits_winograd(maps):
            output = winograd.convolve(maps, self.weight, padding)
        else:
            return super().forward(maps)
        return output if self.bias is None else output.add_(self.bias[:, None, None])

    def _offsets(self, maps: Tensor, padding: winograd.Pair) -> list[range] | None:
        """Along each axis, where the map starts in the kernel for each output; None unless it is always covered."""
        axes = list(zip(maps.shape[2:], self.kernel_size, self.stride, padding, strict=True))
        offsets = [range(before, taps - side - before - 1, -stride) for side, taps, stride, before in axes]
        return offsets if all(before + side <= taps for side, taps, _, before in axes) else None

    def _dense(self, maps: Tensor, tops: range, lefts: range) -> Tensor:
        """One matrix product. It skips the weights that meet only padding: most, once a map is down to 2 × 2."""
        height, width = maps.shape[2:]
        taps = self.weight.permute(0, 2, 3, 1)
        matrix = torch.cat([taps[:, top : top + height, left : left + width] for top, left in product(tops, lefts)])
        output = linear(maps.permute(0, 2, 3, 1).flatten(1), matrix.flatten(1))
        return output.view(len(maps), len(tops), len(lefts), -1).permute(0, 3, 1, 2)

    def _suits_winograd(self, maps: Tensor) -> bool:
        return (
            _WINOGRAD_PAYS
            and self.kernel_size in winograd.KERNELS
            and self.stride == (1, 1)
            and self.in_channels * self.out_channels >= _LEAST_CHANNEL_PAIRS
            and maps[:, 0].numel() >= _LEAST_PIXELS
            and maps.dtype == torch.float32
            and not torch.is_autocast_enabled("cpu")
        )


def quickened(network: Module) -> Module:
    """The network itself, with channels last and each plain convolution made a `Convolution`."""
    for layer in network.modules():
        if type(layer) is nn.Conv2d and _is_plain(layer):
            layer.__class__ = Convolution
    return network.to(memory_format=torch.channels_last)


def _is_plain(layer: nn.Conv2d) -> bool:
    padded_simply = layer.padding_mode == "zeros" and not isinstance(layer.padding, str)
    return padded_simply and layer.groups == 1 and layer.dilation == (1, 1)
