"""What a folder's manifest says that dubio wrote there, and so what may be removed or replaced."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, Self

from dubio.base.errors import InputError, listing
from dubio.base.files import read_json

MANIFEST = "manifest.json"
MANIFEST_FORMAT = 2


def read_manifest(folder: Path) -> dict[str, Any]:
    """The folder's manifest, or nothing. `files` has the names at its top, and `contents` every file's path."""
    if not os.path.lexists(folder / MANIFEST):
        return {}
    manifest = read_json(folder / MANIFEST)
    if not isinstance(manifest, dict) or not {"format", "command", "key", "files"} <= manifest.keys():
        raise InputError(f"{folder} holds another program's {MANIFEST}. Choose another folder.")
    if manifest["format"] not in range(1, MANIFEST_FORMAT + 1):
        raise InputError(f"{folder} is in a newer format than this dubio's. Upgrade dubio, or choose another folder.")
    return manifest


def files_under(folder: Path, names: Iterable[str]) -> Iterator[str]:
    """The paths, from the folder, of the named files and of those in the named folders. Links are passed over."""
    for name in names:
        path = folder / name
        if path.is_symlink():
            continue
        if path.is_dir():
            yield from files_under(folder, (f"{name}/{inner.name}" for inner in path.iterdir()))
        elif path.exists():
            yield name


def stamp(folder: Path, name: str) -> str:
    """What an unfinished manifest knows a file by. It lists some that are not there, whose names the user may take."""
    status = (folder / name).stat()
    return f"{name} {status.st_size} {status.st_mtime_ns}"


@dataclass(frozen=True)
class OwnFiles:
    """The files in a folder that dubio wrote. They are found there, so no manifest can name one outside it.

    Attributes
    ----------
    top
        The manifest's files and folders at the top of the folder.
    removable
        The paths that the manifest lists.
    replaceable
        Those that a new file of the same name may replace. Format 1 lists a subfolder without its files, so the
        user's cannot be told from dubio's, except by the name that dubio gives one again.
    """

    folder: Path
    top: frozenset[str]
    removable: frozenset[str]
    replaceable: frozenset[str]

    @classmethod
    def find(cls, folder: Path, manifest: dict[str, Any]) -> Self:
        """Those that are still there."""
        top = frozenset(path.name for path in folder.iterdir()).intersection(manifest.get("files", ()))
        found = frozenset(files_under(folder, top))
        listed = found.intersection(manifest.get("contents", top))
        if "stamps" in manifest:
            stamps = set(manifest["stamps"])
            listed = frozenset(name for name in listed if stamp(folder, name) in stamps)
        return cls(folder, top, listed, listed if "contents" in manifest else found)

    def check_free(self, names: Iterable[str], *, or_folders: bool = False) -> None:
        """Refuse to write these files where anything else is, or through a link. `or_folders` allows real folders."""
        names = set(names)
        folders = {parent.as_posix() for name in names for parent in PurePosixPath(name).parents[:-1]}
        in_the_way = []
        for name in sorted((names | folders) - self.replaceable):
            path = self.folder / name
            is_shared = (or_folders or name in folders) and path.is_dir() and not path.is_symlink()
            if os.path.lexists(path) and not is_shared:
                in_the_way.append(name)
        if in_the_way:
            raise InputError(
                f"{self.folder} already holds other work, which its {MANIFEST} does not list and dubio never "
                f"replaces: {listing(in_the_way)}. Move that away, or choose another folder."
            )

    def remove(self, names: Iterable[str]) -> None:
        """Remove some of the files, and the folders that this leaves empty."""
        folders = set(map(Path, self.top))
        for name in names:
            (self.folder / name).unlink(missing_ok=True)
            folders.update(Path(name).parents[:-1])
        for path in (self.folder / name for name in sorted(folders, reverse=True)):
            if path.is_dir() and not path.is_symlink() and not any(path.iterdir()):
                path.rmdir()
