"""Messages and progress bars. They go to standard error, and only inside `shown`: the library is silent."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

T = TypeVar("T")

_display: ContextVar[Progress | None] = ContextVar("display", default=None)


@contextmanager
def shown() -> Iterator[None]:
    """Show messages and progress bars for the length of the block."""
    console = Console(stderr=True)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
    )
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as display:
        token = _display.set(display)
        try:
            yield
        finally:
            _display.reset(token)


def say(message: str) -> None:
    """Tell the user something, as plain text."""
    if (display := _display.get()) is not None:
        display.console.print(message, markup=False, highlight=False, emoji=False, soft_wrap=True)


def track(steps: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Yield the steps under a progress bar."""
    if (display := _display.get()) is None:
        yield from steps
        return
    task = display.add_task(description)
    try:
        yield from display.track(steps, total=total, task_id=task)
    finally:
        display.remove_task(task)
