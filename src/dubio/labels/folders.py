"""Folders of samples named by class, read as a table."""

from pathlib import Path

import pandas as pd

from dubio.base.errors import InputError
from dubio.labels.splits import SPLIT_NAMES
from dubio.tables import Table

IMAGE_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp"})
SIGNAL_SUFFIXES = frozenset({".wav", ".flac", ".npy"})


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
    frame = pd.DataFrame(
        {
            "path": [path.as_posix() for path in files],
            "label": [path.parts[depth] if len(path.parts) > depth + 1 else "" for path in files],
        },
        dtype=object,
    )
    if has_splits:
        frame["split"] = [path.parts[0] for path in files]
    return Table.of(frame, str(folder), folder, first_row=1)
