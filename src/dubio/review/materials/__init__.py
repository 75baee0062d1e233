"""The kinds of folder that can be reviewed. A new kind is one `Material` and one line of `_READERS`."""

from collections.abc import Callable
from pathlib import Path

from dubio.base.errors import InputError, require_extra
from dubio.base.files import read_json
from dubio.results.manifest import MANIFEST
from dubio.review.materials.events import Events
from dubio.review.materials.material import Material, Showing
from dubio.review.materials.tables import read_audit, read_consensus

__all__ = ["Material", "Showing", "check_reviewable", "read_material"]

_ADVICE = {
    "train": "It was trained with --folds 0, and so has no audit. Run dubio audit, and review that.",
    "slide train": "Run dubio slide map with it, and review that.",
}
_USUAL_ADVICE = "Give a folder that dubio train, audit, consensus, doppler detect or slide map wrote."


def read_material(folder: Path, showing: Showing) -> Material:
    """What a finished output folder offers for review."""
    name, read = _READERS[check_reviewable(folder)]
    return read(folder / name, showing)


def check_reviewable(folder: Path) -> str:
    """The command that wrote a folder, which must hold something to review."""
    if not (folder / MANIFEST).is_file():
        problem = "is no output folder" if folder.exists() else "does not exist"
        raise InputError(f"{folder} {problem}. {_USUAL_ADVICE}")
    manifest = read_json(folder / MANIFEST)
    if not isinstance(manifest, dict) or not manifest.get("finished"):
        raise InputError(f"{folder} holds no finished work. Run its command again, to the end.")
    command = str(manifest.get("command"))
    if command not in _READERS or not (folder / _READERS[command][0]).is_file():
        raise InputError(f"{folder} has nothing to review. {_ADVICE.get(command, _USUAL_ADVICE)}")
    return command


def _read_tiles(path: Path, showing: Showing) -> Material:
    require_extra("slides")
    from dubio.review.materials.tiles import SlideTiles

    return SlideTiles(path, showing)


_READERS: dict[str, tuple[str, Callable[[Path, Showing], Material]]] = {
    **dict.fromkeys(["train", "audit", "demo"], ("audit.csv", read_audit)),
    "consensus": ("consensus.csv", read_consensus),
    "doppler detect": ("hits.csv", Events),
    "slide map": ("tiles.csv", _read_tiles),
}
