"""The error for faults in a user's input, and helpers that word it."""

from collections.abc import Iterable, Mapping
from importlib.util import find_spec
from typing import TypeVar

T = TypeVar("T")

_EXTRAS = {
    "cluster": ("distributed",),
    "onnx": ("onnx", "onnxruntime", "onnxscript"),
    "review": ("fastapi", "uvicorn"),
    "slides": ("defusedxml", "h5py", "openslide", "shapely"),
}


class InputError(ValueError):
    """The user's input is at fault. The message says where, what, and what to do."""


class ShortageError(InputError):
    """The machine lacks the memory for the work. No one file is at fault, so none may be set aside for it."""


def listing(names: Iterable[object], most: int = 8) -> str:
    """Names as they stand in a sentence.

    Examples
    --------
    >>> listing(["gas", "solid", "artifact"])
    'gas, solid and artifact'
    >>> listing(range(100), most=2)
    '0, 1 and 98 more'
    """
    words = [str(name) for name in names]
    if len(words) > most + 1:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def choose(registry: Mapping[str, T], name: str, what: str) -> T:
    """The registry's entry of that name, or an error that lists the choices."""
    if name not in registry:
        raise InputError(f"There is no {what} called {name!r}. The choices are {listing(registry, most=30)}.")
    return registry[name]


def require_extra(extra: str) -> None:
    """Stop with the install command if one of an extra's modules is missing."""
    if missing := [module for module in _EXTRAS[extra] if find_spec(module) is None]:
        raise InputError(f'This needs {listing(missing)}. In dubio\'s folder, run: pip install ".[{extra}]"')
