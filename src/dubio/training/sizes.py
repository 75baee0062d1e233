"""Limits on the memory that a stranger's `run.json` can ask for."""

import math
import operator
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from dubio.inputs.sound import MAX_VALUES

_MOST_SIDE, _MOST_FEATURES, _MOST_NEIGHBOURS, _MOST_DEPTH = 4096, 2**24, 15, 30
# Depths and widths in timm add up to some thousands.
_MOST_ARGUMENTS = 50_000
# The first layer of a ResNet on the largest image.
_MOST_ACTIVATIONS = 2**28
_MOST_EMPTY_SIDE = 1024
# No architecture of timm that was tried makes over 25 calls for each of its tensors.
_CALLS_A_TENSOR = 200
# These change no shape, and on the meta device cost seconds of torch's imports.
_FILLS = {"normal_", "uniform_", "kaiming_uniform_", "fill_", "zero_", "div_", "copy_"}


def check_sizes(
    stored: Mapping[str, Any], weights: Mapping[str, Mapping[str, Tensor]], build: Callable[[], Mapping[str, nn.Module]]
) -> None:
    """Raise a ValueError unless the modules that `build` makes have the shapes of the weights. Nothing is allocated."""
    _check_numbers(stored)
    tensors = [tensor for part in weights.values() for tensor in part.values()]
    if any(max(tensor.shape) > _MOST_EMPTY_SIDE for tensor in tensors if not tensor.numel()):
        raise ValueError("an empty tensor is too wide")
    with torch.device("meta"), _Budget(_CALLS_A_TENSOR * len(tensors), max(_MOST_ACTIVATIONS, *map(_size, tensors))):
        modules = build()
    for name, module in modules.items():
        if _shapes(module.state_dict()) != _shapes(weights[name]):
            raise ValueError(f"the sizes of {name} differ")


def _check_numbers(stored: Mapping[str, Any]) -> None:
    """Those that no weight bears out, or that cost memory before any tensor is made."""
    form, options = stored["preprocessing"], stored["network"]["options"]
    encoders = [each for each in (stored["encoder"], options.get("encoder")) if isinstance(each, Mapping)]
    rounds, outputs, depth = options.get("trees") or (1, 1, 1)
    limits = [
        *(("side", each.get("side", 1), _MOST_SIDE) for each in (form, *encoders)),
        *(("arguments", 1 + math.ceil(_total(each.get("arguments"))), _MOST_ARGUMENTS) for each in encoders),
        *((name, each.get(name, 1), MAX_VALUES) for each in (form, options) for name in ("length", "channels")),
        ("count", form.get("count", 1), _MOST_FEATURES),
        ("neighbourhood", options.get("neighbourhood", 1), _MOST_NEIGHBOURS),
        *(("trees", number, _MOST_FEATURES) for number in (rounds, outputs)),
        ("trees", depth, _MOST_DEPTH),
    ]
    for name, number, most in limits:
        if not 1 <= operator.index(number) <= most:
            raise ValueError(f"{name} must be from 1 to {most:,}")
    if options.get("length") != form.get("length"):
        raise ValueError("the network is for other signals")


def _total(value: object) -> float:
    """The sum of the numbers in a JSON value, with the lengths of its lists and texts."""
    if isinstance(value, dict | list):
        return len(value) + sum(map(_total, value.values() if isinstance(value, dict) else value))
    return abs(value) if isinstance(value, int | float) else len(str(value))


def _size(tensor: Tensor) -> int:
    return math.prod(max(side, 1) for side in tensor.shape)


def _shapes(tensors: Mapping[str, Tensor]) -> dict[str, torch.Size]:
    return {name: tensor.shape for name, tensor in tensors.items()}


class _Budget(TorchFunctionMode):
    """Stops a build with too many layers, or too large a tensor, such as an encoder's trial input."""

    def __init__(self, calls: int, values: int) -> None:
        super().__init__()
        self.calls, self.values = calls, values

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.calls -= 1
        if getattr(func, "__name__", "") in _FILLS:
            return args[0] if args else kwargs["tensor"]
        result = func(*args, **(kwargs or {}))
        if self.calls < 0 or (isinstance(result, Tensor) and _size(result) > self.values):
            raise ValueError("it describes a larger model than the weights hold")
        return result
