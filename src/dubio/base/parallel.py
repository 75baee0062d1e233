"""The one parallel map."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import joblib

from dubio.base.errors import InputError

T = TypeVar("T")
R = TypeVar("R")


def parallel_map(work: Callable[[T], R], tasks: Iterable[T], jobs: int = 1) -> Iterator[R | InputError]:
    """Each task's result in order, from `jobs` processes that share the cores.

    A task that raises `InputError` yields it instead, so that one bad file does not stop the rest.
    """
    calls = (joblib.delayed(_attempt)(work, task) for task in tasks)
    yield from joblib.Parallel(n_jobs=jobs, return_as="generator")(calls)


def _attempt(work: Callable[[T], R], task: T) -> R | InputError:
    try:
        return work(task)
    except InputError as error:
        return error
