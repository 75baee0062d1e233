"""Samples that are each one file."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import numpy as np

from dubio.base.arrays import IntArray
from dubio.base.cache import content_digest, fingerprint
from dubio.base.errors import InputError
from dubio.base.progress import track
from dubio.base.threads import in_threads
from dubio.inputs.samples import Samples
from dubio.tables import Table

T = TypeVar("T")


class FileSamples(Samples):
    """Samples that are told apart by their files' content, whatever the files are called."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = paths

    def __len__(self) -> int:
        return len(self.paths)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of every file, and of the preprocessing."""
        return fingerprint(self._digests, self.preprocessing)

    def keys(self, indices: IntArray) -> list[str]:
        """Each file's digest."""
        return [self._digests[index] for index in indices]

    @cached_property
    def identities(self) -> IntArray:
        """From each file's bytes."""
        return np.frombuffer(bytes.fromhex("".join(digest[:16] for digest in self._digests)), "<i8")

    @cached_property
    def _digests(self) -> list[str]:
        return [content_digest(path).hex()[:32] for path in self.paths]


def read_each(work: Callable[[Path], T], paths: Sequence[Path], table: Table, what: str) -> list[T]:
    """The result for each row's file, or an error that names the first row whose file cannot be read."""
    results: list[T] = []
    try:
        for result in track(in_threads(work, paths), f"Reading {what}", len(paths)):
            results.append(result)
    except InputError as error:
        raise table.error(len(results), str(error)) from error
    return results
