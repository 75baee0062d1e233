"""Files: written whole or not at all, and read with errors that name them."""

import json
import os
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dubio.base.errors import InputError

_PARTIAL, _SIX_DIGITS = ".partial-", "[0-9a-f]" * 6


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary path, with the same suffix, that replaces `path` once the block has succeeded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{_PARTIAL}{_tag(path.name)}{uuid.uuid4().hex[:6]}{path.suffix}")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def remove_partial(folder: Path, name: str = "", *, suffix: str = "*", deep: bool = False) -> None:
    """Clear away what a killed process had half written in a folder: of one file's `name`, one `suffix`, or all."""
    pattern = _PARTIAL + (_tag(name) if name else _SIX_DIGITS) + _SIX_DIGITS + suffix
    for path in list(folder.rglob(pattern) if deep else folder.glob(pattern)):
        path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text, whole or not at all."""
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="")


def write_json(path: Path, value: object) -> None:
    """Write strict JSON: numpy values become plain ones, paths text, and NaN null."""
    plain = json.loads(json.dumps(value, default=_plain), parse_constant=lambda _: None)
    write_text(path, json.dumps(plain, indent=2, ensure_ascii=False) + "\n")


def require_file(path: Path, what: str) -> None:
    """Refuse a path that is no file. `what` is what it should be, as in "a table"."""
    if not path.is_file():
        raise InputError(f"{path} is a folder, not {what}." if path.is_dir() else f"{path} does not exist.")


def read_json(path: Path) -> Any:
    """The content of a JSON file."""
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{path} cannot be read as JSON: {error}") from error


def _tag(name: str) -> str:
    return f"{zlib.crc32(os.fsencode(name)):08x}"[:6]


def _plain(value: Any) -> object:
    return value.tolist() if hasattr(value, "tolist") else os.fspath(value)
