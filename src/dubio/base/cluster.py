"""Tasks on a Dask cluster, one at a time on each worker. Importing this module imports `distributed`."""

import contextlib
import os
import sys
import threading
import time
import warnings
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import distributed
import joblib
from distributed.comm.addressing import get_address_host
from distributed.comm.core import CommClosedError
from threadpoolctl import threadpool_limits

from dubio.base.errors import InputError, ShortageError
from dubio.base.progress import say

T = TypeVar("T")
R = TypeVar("R")

CONNECT_SECONDS = 10.0

_LOOK_FOR_WORKERS_SECONDS = 1.0
# Seeds and thread counts belong to a whole process, so the threads of a worker must take turns.
_TURN = threading.Lock()


@dataclass(frozen=True)
class _Seat:
    """What a task may use: its worker's threads, and its share of a machine that has that many workers."""

    threads: int
    workers_on_host: int
    folder: Path

    @property
    def cores(self) -> int:
        return max(1, min(self.threads, joblib.cpu_count(), (os.cpu_count() or 1) // self.workers_on_host))


def on_cluster(work: Callable[[T], R], tasks: Iterable[T], address: str) -> Iterator[tuple[int, R | InputError]]:
    """Each task's position and result as it finishes.

    Workers may come and go. A lost one's task starts again on another, until Dask blames the task and gives up.
    """
    waiting = deque(enumerate(tasks))
    running: dict[Any, tuple[int, str]] = {}
    with _connected(address) as client:
        shared = _sent_once(client, work)
        while waiting or running:
            threads = _workers(client)
            hosts = Counter(map(get_address_host, threads))
            for worker in sorted(threads.keys() - {worker for _, worker in running.values()})[: len(waiting)]:
                position, task = waiting.popleft()
                call = partial(_seated, _Seat(threads[worker], hosts[get_address_host(worker)], Path.cwd()), task)
                future = client.submit(call, shared, workers=[worker], allow_other_workers=True, pure=False)
                running[future] = position, worker
            with contextlib.suppress(TimeoutError), client.as_current():
                distributed.wait(list(running), _LOOK_FOR_WORKERS_SECONDS, return_when="FIRST_COMPLETED")
            for future in [each for each in running if each.done()]:
                yield running.pop(future)[0], _result(future)


def _result(future: Any) -> Any:
    try:
        return future.result()
    except distributed.KilledWorker:
        return ShortageError("Each worker that tried this died, most likely for lack of memory. Give them more.")


@contextlib.contextmanager
def _connected(address: str) -> Iterator[Any]:
    try:
        if not address.strip():
            raise ValueError("the address is empty")
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address!r} ({error}). Give the address that dask scheduler printed, "
            "such as tcp://node1:8786."
        ) from error
    with client:
        try:
            yield client
        except Exception as error:
            # Which error a lost scheduler causes depends on the call that meets the loss.
            if client.status == "running" and not isinstance(error, CommClosedError):
                raise
            raise InputError(
                f"The Dask scheduler at {address} was lost. Start it again and rerun this: finished work is kept."
            ) from error


def _sent_once(client: Any, work: object) -> Any:
    """The work and its data as a task's result. Unlike scattered data, that outlives the workers which hold it."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(partial(_same, work), pure=False)


def _same(value: T) -> T:
    return value


def _workers(client: Any) -> dict[str, int]:
    """Each worker's threads, once there is a worker."""
    if not (threads := client.nthreads()):
        say("The cluster has no workers. Waiting for one.")
    while not threads:
        time.sleep(_LOOK_FOR_WORKERS_SECONDS)
        threads = client.nthreads()
    return dict(threads)


def _seated(seat: _Seat, task: T, work: Callable[[T], R]) -> R:
    # Relative paths mean the same as to the client, wherever the worker can see the client's folder.
    with _TURN, contextlib.chdir(seat.folder if seat.folder.is_dir() else "."), threadpool_limits(seat.cores):
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(seat.cores)
        return work(task)
