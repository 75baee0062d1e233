"""Timing a process or a call, and the rows of the table."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

HEADER = "| Work | dubio | Peak memory | Beside | Its time | dubio's speed |\n|---|--:|--:|---|--:|--:|"

# Linux counts a child's peak from its parent's size, so a small process in between does the measuring.
_WAITER = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=sys.stderr).pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
sys.exit(bool(status))
"""


@dataclass(frozen=True)
class Cost:
    """Wall time and, for a process of its own, the peak of its memory."""

    seconds: float
    peak_mb: float | None = None

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s" if self.seconds >= 0.1 else f"{1000 * self.seconds:.3g} ms"


@dataclass(frozen=True)
class Places:
    """The public data sets, a folder to work in, and a Python that has the peers."""

    data: Path
    work: Path
    peers: str


def row(work: str, ours: Cost, beside: str = "", theirs: Cost | None = None) -> str:
    """A row of the table."""
    memory = f"{ours.peak_mb:,.0f} MB" if ours.peak_mb else ""
    ratio = f"{theirs.seconds / ours.seconds:.2f}×" if theirs else ""
    return f"| {work} | {ours} | {memory} | {beside} | {theirs or ''} | {ratio} |"


def process(*command: object) -> Cost:
    """A command's cost, start-up included, with an empty cache."""
    with tempfile.TemporaryDirectory() as cache:
        waiter = [sys.executable, "-S", "-c", _WAITER, *map(str, command)]
        done = subprocess.run(waiter, env=os.environ | {"DUBIO_CACHE": cache}, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return Cost(*map(float, done.stdout.split()))


def dubio(*arguments: object) -> Cost:
    """The cost of a dubio command."""
    return process(sys.executable, "-m", "dubio", *arguments)


def call(work: Callable[[], object], repeats: int = 1) -> Cost:
    """The least time of some calls in this process."""

    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return Cost(min(once() for _ in range(repeats)))


def least(measure: Callable[[], Cost], repeats: int = 5) -> Cost:
    """The quickest of some measurements."""
    return min((measure() for _ in range(repeats)), key=lambda cost: cost.seconds)
