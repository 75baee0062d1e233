"""Fingerprints of inputs, and a cache of arrays keyed by them."""

import hashlib
import os
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from dubio.base.arrays import Array
from dubio.base.files import atomic
from dubio.base.version import __version__

_WHOLE_FILE_BYTES = 2**24


def fingerprint(*parts: object) -> str:
    """A digest of plain values, arrays, dataclasses and containers of them.

    A `Path` stands for the file's content: pass `str(path)` to mean its name.
    """
    digest = hashlib.sha256()
    _feed(digest.update, parts)
    return digest.hexdigest()[:32]


def cache_folder() -> Path:
    """Where results that can be computed again are kept: $DUBIO_CACHE, or the user's cache folder."""
    return Path(os.environ.get("DUBIO_CACHE") or user_cache_path("dubio"))


def cached(key: object, compute: Callable[[], Array]) -> Array:
    """The array stored under `key`, computed first if need be. The key holds all that the array depends on."""
    path = cache_folder() / f"{fingerprint(__version__, key)}.npy"
    if path.exists():
        return np.asarray(np.load(path))
    array = compute()
    with atomic(path) as partial:
        np.save(partial, array, allow_pickle=False)
    return array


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
        return hashlib.sha256(path.read_bytes()).digest()
    # Slides run to gigabytes. The change time, which no program can set back, stands in for reading them.
    return repr((str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns)).encode()
