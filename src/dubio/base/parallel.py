"""The one parallel map: processes on this machine, or the workers of a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from functools import partial
from typing import TypeVar

import joblib

from dubio.base.errors import InputError, ShortageError, require_extra

T = TypeVar("T")
R = TypeVar("R")


def parallel_map(
    work: Callable[[T], R], tasks: Iterable[T], jobs: int = 1, cluster: str | None = None
) -> Iterator[R | InputError]:
    """Each task's result in order, from `jobs` processes that share the cores, or from the cluster at an address.

    A task that raises `InputError` yields it instead, so that one bad file does not stop the rest.
    A `ShortageError` does stop them, so that the work can be taken up again.
    """
    early: dict[int, R | InputError] = {}
    due = 0
    for position, result in as_finished(work, tasks, jobs, cluster):
        if isinstance(result, ShortageError):
            raise result
        early[position] = result
        while due in early:
            yield early.pop(due)
            due += 1


def as_finished(
    work: Callable[[T], R], tasks: Iterable[T], jobs: int = 1, cluster: str | None = None
) -> Iterator[tuple[int, R | InputError]]:
    """Like `parallel_map`, but each result as soon as it is there, with its task's position."""
    if jobs < 1:
        raise InputError(f"--jobs must be 1 or more, not {jobs}.")
    if cluster is None:
        return _on_machine(partial(_attempt, work), tasks, min(jobs, joblib.cpu_count()))
    if jobs > 1:
        raise InputError("Give --jobs or --cluster, not both: a cluster runs one task on each of its workers.")
    require_extra("cluster")
    from dubio.base.cluster import on_cluster

    return on_cluster(partial(_attempt, work), tasks, cluster)


def _on_machine(work: Callable[[T], R], tasks: Iterable[T], jobs: int) -> Iterator[tuple[int, R]]:
    # Large arrays reach the processes as maps of one file, which torch takes only if they can be written to.
    processes = joblib.Parallel(jobs, return_as="generator_unordered", mmap_mode="c")
    try:
        yield from processes(joblib.delayed(_numbered)(work, *each) for each in enumerate(tasks))
    except BrokenExecutor as error:
        raise InputError("A process died, most likely for lack of memory. Run this again with fewer --jobs.") from error


def _numbered(work: Callable[[T], R], position: int, task: T) -> tuple[int, R]:
    return position, work(task)


def _attempt(work: Callable[[T], R], task: T) -> R | InputError:
    try:
        return work(task)
    except InputError as error:
        return error
