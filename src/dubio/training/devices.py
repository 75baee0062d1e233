"""Where torch computes, and with what randomness."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import torch

from dubio.base.errors import InputError, ShortageError
from dubio.base.seeds import generator


def find_device(name: str = "auto") -> torch.device:
    """The named device; for "auto", a CUDA card if there is one."""
    if name == "auto":
        return torch.device("cuda", torch.cuda.current_device()) if torch.cuda.is_available() else torch.device("cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"The device {name!r} cannot be used here. Try --device cpu.") from error


def uses_bfloat16(device: torch.device, precision: str) -> bool:
    """Whether to compute in bfloat16. "auto" does where the hardware has it: emulated, it is slower than float32."""
    if precision != "auto":
        return precision == "bfloat16"
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    has = torch.cpu.get_capabilities()
    return device.type == "cpu" and bool(has.get("avx512_bf16") or has.get("amx_bf16"))


@contextmanager
def seeded(device: torch.device, seed: int, *purpose: int | str) -> Iterator[None]:
    """Make torch's own randomness, as in dropout, follow from the seed; the caller's is put back afterwards."""
    value = int(generator(seed, "torch", *purpose).integers(2**63))
    gpus = [] if device.type == "cpu" else [device]
    with torch.random.fork_rng(gpus, device_type=device.type):
        torch.default_generator.manual_seed(value)
        if gpus:
            with torch.cuda.device(device) if device.type == "cuda" else nullcontext():
                torch.get_device_module(device).manual_seed(value)
        yield


@contextmanager
def advising(device: torch.device) -> Iterator[None]:
    """Compute reproducibly on a device, and turn a lack of memory or a failure to compile into advice."""
    try:
        with _reproducible_cuda() if device.type == "cuda" else nullcontext():
            yield
    except torch.OutOfMemoryError as error:
        raise ShortageError(
            f"{device} ran out of memory. Free it, try --device cpu or, in training, a smaller --batch-size or --size."
        ) from error
    except RuntimeError as error:
        # By name, since the compiler takes seconds to import.
        if not type(error).__module__.startswith(("torch._dynamo", "torch._inductor")):
            raise
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"torch cannot compile the network here ({cause}). Leave out --compile.") from error


@contextmanager
def _reproducible_cuda() -> Iterator[None]:
    """Ask for deterministic kernels, and for convolutions in float32, not TF32. The caller's settings are put back."""
    was_on = torch.are_deterministic_algorithms_enabled()
    only_warned = torch.is_deterministic_algorithms_warn_only_enabled()
    cudnn: Any = torch.backends.cudnn
    before = cudnn.benchmark, cudnn.conv.fp32_precision, cudnn.rnn.fp32_precision
    try:
        # Some layers have no deterministic gradient, and should still train.
        torch.use_deterministic_algorithms(True, warn_only=only_warned or not was_on)
        _set_cudnn(False, "ieee", "ieee")
        yield
    finally:
        _set_cudnn(*before)
        torch.use_deterministic_algorithms(was_on, warn_only=only_warned)


def _set_cudnn(benchmark: bool, convolutions: str, recurrent: str) -> None:
    cudnn: Any = torch.backends.cudnn
    # torch has an older switch for TF32 beside the newer ones, and raises an error where they disagree.
    cudnn.benchmark, cudnn.allow_tf32 = benchmark, convolutions == "tf32"
    cudnn.conv.fp32_precision, cudnn.rnn.fp32_precision = convolutions, recurrent
