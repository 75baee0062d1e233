"""Running a network over samples, with every core or the card kept busy."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import TypeVar

import torch
from torch import Tensor, nn

from dubio.base.arrays import Array, IntArray
from dubio.base.threads import in_threads
from dubio.inputs import Samples

T = TypeVar("T")

_LEAST_BATCHES_A_CORE = 3


def infer(
    module: nn.Module, function: Callable[[Tensor], Tensor], samples: Samples, indices: IntArray, batch_size: int
) -> Iterator[tuple[IntArray, Tensor]]:
    """Each batch's indices, and on the CPU the result of a function of the module, run in evaluation mode."""
    batches, cores = list(samples.batches(indices, batch_size)), torch.get_num_threads()

    @torch.no_grad()
    def run(inputs: Tensor) -> Tensor:
        return function(inputs).float().cpu()

    with evaluating(module) as device:
        if device.type == "cpu" and 1 < cores <= len(batches) / _LEAST_BATCHES_A_CORE:
            outputs = _a_core_each(lambda batch: run(torch.from_numpy(samples.load(batch))), batches, cores)
        else:
            outputs = map(run, loaded(samples.load, batches, device))
        yield from zip(batches, outputs, strict=True)


@contextmanager
def evaluating(module: nn.Module) -> Iterator[torch.device]:
    """Put a module in evaluation mode for the length of the block, and yield its device."""
    was_training = module.training
    try:
        yield next(chain(module.eval().parameters(), module.buffers())).device
    finally:
        module.train(was_training)


def loaded(load: Callable[[T], Array], batches: Sequence[T], device: torch.device) -> Iterator[Tensor]:
    """Each batch on the device. For a card, threads read ahead into pinned memory, so that the host never waits."""
    if device.type != "cuda":
        return (torch.from_numpy(load(batch)).to(device) for batch in batches)

    def pinned(batch: T) -> Tensor:
        with torch.cuda.device(device):
            return torch.from_numpy(load(batch)).pin_memory()

    return (inputs.to(device, non_blocking=True) for inputs in in_threads(pinned, batches))


def sent(values: Tensor, device: torch.device) -> Tensor:
    """The host's values on a device. From memory that is not pinned, the host would wait for a card to catch up."""
    return (values.pin_memory() if device.type == "cuda" else values).to(device, non_blocking=True)


def _a_core_each(work: Callable[[IntArray], Tensor], batches: Sequence[IntArray], cores: int) -> Iterator[Tensor]:
    """A batch to a core beats all cores on each batch: none of them waits for decoding, or at the end of a layer."""
    try:
        yield from in_threads(work, batches, cores, start=lambda: torch.set_num_threads(1))
    finally:
        torch.set_num_threads(cores)
