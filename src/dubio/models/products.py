"""Matrix products at the full speed of a CPU with AVX-512.

torch leaves those in float32 to Intel's MKL, which on AMD's processors does not use these instructions. Its
convolutions do, and a convolution of one pixel is the same product in less than half the time.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, linear

AVX512 = torch.backends.cpu.get_cpu_capability() == "AVX512"

# Below these, setting up the convolution costs more than it saves.
_LEAST_WIDTH = 64
_LEAST_MULTIPLICATIONS = 2**24


def product(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`torch.nn.functional.linear`."""
    outputs, width = weight.shape
    suits = AVX512 and is_plain_float32(rows) and width >= _LEAST_WIDTH
    if not suits or rows.numel() * outputs < _LEAST_MULTIPLICATIONS:
        return linear(rows, weight, bias)
    line = rows.reshape(1, 1, -1, width).permute(0, 3, 1, 2)
    # A stride down one line changes nothing, but without it torch hands a single thread's work back to MKL.
    convolved = conv2d(line, weight[:, :, None, None], bias, stride=(2, 1))
    return convolved.permute(0, 2, 3, 1).reshape(*rows.shape[:-1], outputs)


def is_plain_float32(values: Tensor) -> bool:
    """Whether the CPU will compute with these in float32, one operation at a time."""
    as_written = not torch.compiler.is_compiling() and not torch.is_autocast_enabled("cpu")
    return as_written and values.device.type == "cpu" and values.dtype == torch.float32


class Linear(nn.Linear):
    """`torch.nn.Linear`, by `product`."""

    def forward(self, rows: Tensor) -> Tensor:
        """The layer's output."""
        return product(rows, self.weight, self.bias)
