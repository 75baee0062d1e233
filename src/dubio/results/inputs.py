"""The files that a command was given, which it must leave as they are."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from dubio.tables import Table
from dubio.tables.table import PATH_COLUMNS

# A table stands for its own file and for each that it names, whether or not the command reads them.
Inputs = Sequence[Path | Table]


def input_among(paths: Iterable[Path], inputs: Inputs) -> Path | None:
    """The first input that is one of these files, under whatever name, link or spelling."""
    wanted = {_identity(path) for path in paths} - {None}
    return next((path for path in _files(inputs) if _identity(path) in wanted), None) if wanted else None


def _files(inputs: Inputs) -> Iterator[Path]:
    for each in inputs:
        if isinstance(each, Path):
            yield each
            continue
        yield Path(each.source)
        for column in PATH_COLUMNS:
            if column in each:
                yield from filter(None, each.paths(column))


def _identity(path: Path) -> object:
    with suppress(OSError, ValueError):  # A cell may hold anything.
        status = path.stat()
        # Some network drives number no files.
        return (status.st_dev, status.st_ino) if status.st_ino else os.path.normcase(path.resolve())
    return None
