"""Folders of samples named by class, read as a table."""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from dubio.base.errors import InputError, listing
from dubio.labels.splits import SPLIT_NAMES
from dubio.tables import Table

IMAGE_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp"})
SIGNAL_SUFFIXES = frozenset({".wav", ".flac", ".npy"})

_MASK = "masks?|seg|segmentations?|gt|ground[-_ ]?truth|anno|annotations?"
_MASK_NAME = re.compile(rf"[-_. ]({_MASK})([-_ ]?\d+)?$|^({_MASK})[-_. ]", re.IGNORECASE)
_IMAGE_NAME = re.compile(r"[-_. ](image|img)$|^(image|img)[-_. ]", re.IGNORECASE)


def sample_files(folder: Path) -> list[Path]:
    """The images and signals below a folder, relative to it, without hidden ones."""
    found = (path.relative_to(folder) for path in folder.rglob("*"))
    return sorted(
        path
        for path in found
        if path.suffix.lower() in IMAGE_SUFFIXES | SIGNAL_SUFFIXES
        and not any(part.startswith((".", "__MACOSX")) for part in path.parts)
    )


def read_folder(folder: Path) -> Table:
    """A table of `path` and `label` from `<class>/<file>`, with `split` from `<split>/<class>/<file>`."""
    files = sample_files(folder)
    if not files:
        raise InputError(f"{folder} holds no images or signals. Give a table, or a folder for each class.")
    has_splits = all(path.parts[0].casefold() in SPLIT_NAMES for path in files)
    depth = int(has_splits)
    masks = _find_masks(files, depth)
    files = [path for path in files if path not in masks]
    frame = pd.DataFrame(
        {
            "path": [path.as_posix() for path in files],
            "label": [path.parts[depth] if len(path.parts) > depth + 1 else "" for path in files],
        },
        dtype=object,
    )
    if has_splits:
        frame["split"] = [path.parts[0] for path in files]
    notes = [f"Left out as masks: {len(masks):,} of the files, named {listing(sorted(set(masks.values())))}."]
    return replace(Table.of(frame, str(folder), folder, first_row=1), notes=tuple(notes if masks else ()))


def _find_masks(files: list[Path], depth: int) -> dict[Path, str]:
    """The masks, each with its pattern. A pattern counts if some file of it is named after an image of its class."""
    patterns, images = {}, set()
    for path in files:
        owner = path.parts[: min(depth + 1, len(path.parts) - 1)]
        if folders := [part for part in path.parts[depth + 1 : -1] if re.fullmatch(_MASK, part, re.IGNORECASE)]:
            patterns[path] = f"{folders[0]}/*", (owner, _MASK_NAME.sub("", path.stem))
        elif word := _MASK_NAME.search(path.stem):
            pattern = f"*{word[0][0]}{word[1]}*" if word[1] else f"{word[0]}*"
            patterns[path] = pattern, (owner, _MASK_NAME.sub("", path.stem))
        else:
            images |= {(owner, path.stem), (owner, _IMAGE_NAME.sub("", path.stem))}
    paired = {pattern for pattern, image in patterns.values() if image in images}
    return {path: pattern for path, (pattern, _) in patterns.items() if pattern in paired}
