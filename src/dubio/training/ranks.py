"""The processes that torchrun starts to train one model together. Alone, a process is rank 0 of 1."""

import importlib
import inspect
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from dubio.methods.state import RunningAverage


@dataclass(frozen=True)
class Ranks:
    """A process's place among those that share each batch."""

    rank: int = 0
    count: int = 1

    @classmethod
    def current(cls) -> Self:
        """The group that has been `joined`, or else this process alone."""
        if distributed.is_available() and distributed.is_initialized():
            return cls(distributed.get_rank(), distributed.get_world_size())
        return cls()

    def wrapped(self, method: nn.Module) -> nn.Module:
        """The method, such that its gradients are averaged over the ranks."""
        if self.count == 1:
            return method
        # Broadcasting buffers at every step would wipe out the other ranks' per-sample state.
        # torch has renamed the switch, and warns of the old name.
        known = inspect.signature(DistributedDataParallel).parameters
        off: dict[str, Any] = {
            "forward_sync_buffers" if "forward_sync_buffers" in known else "broadcast_buffers": False
        }
        return DistributedDataParallel(method, find_unused_parameters=True, **off)

    def mean(self, values: Tensor) -> Tensor:
        """The mean over the ranks."""
        if self.count > 1:
            distributed.all_reduce(values)
        return values / self.count

    def told(self, message: bytes) -> bytes:
        """Rank 0's message, on every rank."""
        if self.count == 1:
            return message
        size = torch.tensor(len(message))
        distributed.broadcast(size, 0)
        if not size:
            return b""
        content = torch.frombuffer(bytearray(message if self.rank == 0 else int(size)), dtype=torch.uint8)
        distributed.broadcast(content, 0)
        return content.numpy().tobytes()

    def agree(self, method: nn.Module) -> None:
        """After an epoch, give every rank each sample's state from the rank that saw it, and rank 0's buffers."""
        if self.count == 1:
            return
        for module in method.modules():
            if isinstance(module, RunningAverage):
                seen = module.seen[:, None]
                theirs, anyones = self.mean(module.values * seen), self.mean(seen.clone())
                module.values.copy_(torch.where(anyones > 0, theirs / anyones, module.values))
                module.seen.zero_()
        for buffer in method.buffers():
            distributed.broadcast(buffer, 0)


@contextmanager
def joined() -> Iterator[Ranks]:
    """Join the other processes that torchrun started, unless the caller already has."""
    if distributed.is_initialized():
        yield Ranks.current()
        return
    # If torch imports this later, it keeps hold of the group, whose threads can then abort the process as it exits.
    importlib.import_module("torch.distributed.nn")
    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", "0")))
    distributed.init_process_group("cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo")
    try:
        yield Ranks.current()
    finally:
        distributed.destroy_process_group()
