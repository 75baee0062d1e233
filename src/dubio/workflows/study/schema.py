"""A TOML file as nested dataclasses, whose annotations say what it may hold."""

import math
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, is_dataclass
from difflib import get_close_matches
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from dubio.base.errors import InputError, listing

T = TypeVar("T")

MAX_BYTES = 2**20

# For each annotation: the types of TOML value that it takes, and what to call them.
_PLAIN: dict[object, tuple[tuple[type, ...], str]] = {
    bool: ((bool,), "true or false"),
    int: ((int,), "a whole number"),
    float: ((int, float), "a number"),
    str: ((str, int), "text in quotes"),
    Path: ((str,), "a path in quotes"),
}


def read_toml(path: Path, form: type[T], folder: Path) -> T:
    """The file's content as the dataclass `form`. Paths in it start from `folder`, and must exist."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"it is larger than {MAX_BYTES:,} bytes. Is it the right file?")
        return _Converter(folder).section(form, tomllib.loads(path.read_text(encoding="utf-8-sig")), "")
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Put text in straight quotes, and write paths with / and not \\."
        ) from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


@dataclass(frozen=True)
class _Converter:
    folder: Path

    def section(self, form: type[T], values: Mapping[str, object], prefix: str) -> T:
        hints = get_type_hints(form)
        for key in values:
            if key not in hints:
                raise InputError(f"there is no setting called {prefix}{key}. {_advice(key, list(hints), prefix)}")
        return form(**{key: self.value(hints[key], value, prefix + key) for key, value in values.items()})

    def value(self, hint: Any, value: object, name: str) -> object:
        if isinstance(hint, UnionType):
            # Either `X | None` or `X | Sequence[X]`.
            options = [option for option in get_args(hint) if option is not NoneType]
            return self.value(options[-1 if isinstance(value, list) else 0], value, name)
        if get_origin(hint) is Sequence:
            entries = value if isinstance(value, list) else [value]
            return tuple(self.value(get_args(hint)[0], entry, name) for entry in entries)
        if hint in _PLAIN:
            return self.plain(hint, value, name)
        if not isinstance(value, dict):
            raise InputError(f"{name} must be a section, with its settings under the line [{name}].")
        if isinstance(hint, type) and is_dataclass(hint):
            return self.section(hint, value, f"{name}.")
        return {key: self.value(get_args(hint)[1], entry, f"{name}.{key}") for key, entry in value.items()}

    def plain(self, hint: Any, value: Any, name: str) -> object:
        types, expected = _PLAIN[hint]
        if type(value) not in types or (isinstance(value, float) and not math.isfinite(value)):
            raise InputError(f"{name} must be {expected}, not {value!r}.")
        if hint is not Path:
            return hint(value)
        if not (path := self.folder / Path(value).expanduser()).exists():
            raise InputError(
                f"{name} is {path}, which does not exist. Paths start from the study file's folder, or from --data."
            )
        return path


def _advice(key: str, known: list[str], prefix: str) -> str:
    if close := get_close_matches(key.lower(), known, 1, cutoff=0.7):
        return f"Did you mean {prefix}{close[0]}?"
    above = " Settings of the whole study stand above the first [section]." if prefix else ""
    return f"The settings here are {listing(known, 20)}.{above}"
