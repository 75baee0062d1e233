"""Fingerprints of inputs, and a cache keyed by them."""

import hashlib
import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import fields, is_dataclass
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from dubio.base.arrays import FloatArray, IntArray
from dubio.base.version import __version__

_WHOLE_FILE_BYTES = 2**24
# Room for the features of some million images, and time to come back to a project.
_MOST_BYTES, _MOST_IDLE_DAYS = 10 * 2**30, 30


def fingerprint(*parts: object) -> str:
    """A digest of plain values, arrays, dataclasses and containers of them.

    A `Path` stands for the file's content: pass `str(path)` to mean its name.
    """
    digest = hashlib.sha256()
    _feed(digest.update, parts)
    return digest.hexdigest()[:32]


def content_digest(path: Path) -> bytes:
    """The SHA-256 of a file, however large."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def cache_folder() -> Path:
    """Where results that can be computed again are kept: $DUBIO_CACHE, or the user's cache folder."""
    return Path(os.environ.get("DUBIO_CACHE") or user_cache_path("dubio"))


def cached_rows(
    key: object, row_keys: Sequence[str], compute: Callable[[IntArray], Iterable[tuple[IntArray, FloatArray]]]
) -> FloatArray:
    """A float32 row for each row key, computed only where the cache lacks it.

    `key` holds all else that the rows depend on. `compute` takes the missing positions and yields batches of
    positions with their rows; each batch is stored at once, so a killed job loses only the last.
    """
    with _store(cache_folder() / f"{fingerprint(__version__, key)}.sqlite") as store:
        found = (store.execute("SELECT value FROM rows WHERE key = ?", [each]).fetchone() for each in row_keys)
        rows = {position: np.frombuffer(hit[0], np.float32) for position, hit in enumerate(found) if hit}
        if len(rows) < len(row_keys):
            for positions, values in compute(np.setdiff1d(np.arange(len(row_keys)), list(rows))):
                batch = dict(zip(positions.tolist(), values.astype(np.float32), strict=True))
                with store:
                    entries = [(row_keys[position], row.tobytes()) for position, row in batch.items()]
                    store.executemany("INSERT OR REPLACE INTO rows VALUES (?, ?)", entries)
                rows |= batch
    return np.stack([rows[position] for position in range(len(row_keys))])


@contextmanager
def _store(path: Path) -> Iterator[sqlite3.Connection]:
    def unusable(cause: object) -> OSError:
        return OSError(f"The cache {path} cannot be used: {cause}. It may be deleted, or moved by $DUBIO_CACHE")

    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        os.close(os.open(path, os.O_CREAT | os.O_RDONLY, 0o600))
    except OSError as error:
        raise unusable(error.strerror) from error
    with suppress(OSError):  # A cache that is read-only still serves what it holds.
        os.utime(path)
        _trim(path.parent)
    try:
        with closing(sqlite3.connect(path, timeout=600)) as store:
            store.execute("CREATE TABLE IF NOT EXISTS rows (key TEXT PRIMARY KEY, value BLOB)")
            yield store
    except sqlite3.DatabaseError as error:
        raise unusable(error) from error


def _trim(folder: Path) -> None:
    """Make the stores private, and remove those that are long unused or, beyond the size limit, least recently used."""
    stores = {path: path.stat() for path in folder.glob("[0-9a-f]" * 32 + ".sqlite")}
    kept_bytes = 0
    for path, status in sorted(stores.items(), key=lambda store: -store[1].st_mtime):
        idle_days = (time.time() - status.st_mtime) / 86400
        # A store that was used today may be open in another command, or wanted by one that was killed.
        if idle_days > (1 if kept_bytes + status.st_size > _MOST_BYTES else _MOST_IDLE_DAYS):
            path.unlink()
        else:
            kept_bytes += status.st_size
            path.chmod(0o600)


def _feed(update: Callable[[bytes | memoryview], None], value: object) -> None:
    if isinstance(value, Path):
        update(_file_digest(value))
    elif isinstance(value, np.ndarray) and value.dtype == object:
        update(repr(value.tolist()).encode())
    elif isinstance(value, np.ndarray):
        update(f"{value.dtype}{value.shape}".encode())
        update(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data)
    elif is_dataclass(value):
        _feed(update, {field.name: getattr(value, field.name) for field in fields(value)})
    elif isinstance(value, Mapping):
        _feed(update, sorted(value.items()))
    elif isinstance(value, list | tuple):
        update(f"[{len(value)}".encode())
        for part in value:
            _feed(update, part)
    else:
        update(f"{value!r},".encode())


def _file_digest(path: Path) -> bytes:
    status = path.stat()
    if status.st_size <= _WHOLE_FILE_BYTES:
        return content_digest(path)
    # Slides run to gigabytes. The change time, which no program can set back, stands in for reading them.
    return repr((str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns)).encode()
