"""Sharing a machine's CUDA cards among processes, one task to a card."""

import itertools
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from dubio.training.devices import find_device

_RETRY_SECONDS = 0.1


@contextmanager
def own_card(device: str = "auto") -> Iterator[None]:
    """Wait for a card that no other such block holds, and make it the one that "auto" and "cuda" mean.

    On a CPU this does nothing.
    """
    with ExitStack() as held:
        if find_device(device).type == "cuda":
            named = device.partition(":")[2]
            card = _claim([int(named)] if named else list(range(torch.cuda.device_count())), held)
            held.enter_context(torch.cuda.device(card))
            held.callback(torch.cuda.empty_cache)
        yield


def _claim(cards: list[int], held: ExitStack) -> int:
    turns = itertools.cycle(cards)
    # A container's user may have no name. On Windows, each user has a temporary folder of their own.
    user = os.getuid() if os.name == "posix" else ""
    while True:
        card = next(turns)
        # Under Slurm every process calls its own card number 0, so the lock goes by the card's identity.
        name = f"dubio-{user}-{torch.cuda.get_device_properties(card).uuid}.lock"
        try:
            held.enter_context(FileLock(Path(tempfile.gettempdir()) / name, blocking=False))
        except Timeout:
            time.sleep(_RETRY_SECONDS / len(cards))
        else:
            return card
