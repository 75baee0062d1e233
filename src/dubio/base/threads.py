"""An ordered map over threads, for work that releases the interpreter's lock, as decoders and torch do."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

READING_THREADS = 8


def in_threads(
    work: Callable[[T], R], tasks: Iterable[T], threads: int = READING_THREADS, start: Callable[[], None] | None = None
) -> Iterator[R]:
    """Each task's result in order. Only a few are worked ahead, so memory stays bounded. Each thread calls `start`.

    Examples
    --------
    >>> list(in_threads(abs, range(-40, 0), threads=2)) == list(range(40, 0, -1))
    True
    """
    pool, ahead = ThreadPoolExecutor(threads, initializer=start), deque[Future[R]]()
    try:
        for task in tasks:
            ahead.append(pool.submit(work, task))
            if len(ahead) > 2 * threads:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
