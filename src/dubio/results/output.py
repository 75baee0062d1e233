"""Output folders: filled whole or not at all, resumed after a kill, and never overwritten unasked."""

import os
import shutil
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from dubio.base.cache import fingerprint
from dubio.base.errors import InputError, listing
from dubio.base.files import read_json, remove_partial, write_json, write_text
from dubio.base.progress import say
from dubio.base.version import __version__
from dubio.results.inputs import Inputs, input_among
from dubio.results.manifest import MANIFEST, MANIFEST_FORMAT, OwnFiles, files_under, read_manifest, stamp
from dubio.results.names import KEY, Names
from dubio.tables import to_csv

_UNFINISHED, _DISCARDED, _MADE = ".unfinished", ".unfinished-discarded", "made.json"


@dataclass(frozen=True)
class Job:
    """A command's work.

    Attributes
    ----------
    command
        Its name, such as "train" or "doppler detect".
    depends_on
        All that the result depends on, in a form that `fingerprint` takes.
    products
        The names of the files and folders that it may write.
    inputs
        The files and tables that it was given, which it must not replace.
    """

    command: str
    depends_on: object
    products: Sequence[str]
    inputs: Inputs = ()


@dataclass(frozen=True)
class Output:
    """A finished output folder."""

    folder: Path

    def __fspath__(self) -> str:
        return os.fspath(self.folder)

    @property
    def summary(self) -> list[str]:
        """The result in a few plain sentences."""
        return list(read_json(self.folder / MANIFEST)["summary"])

    @property
    def metrics(self) -> dict[str, Any]:
        """The content of `metrics.json`."""
        return dict(read_json(self.folder / "metrics.json"))


@dataclass(frozen=True)
class Workspace:
    """Where a job writes until it has finished.

    Attributes
    ----------
    folder
        Where the products will end up: paths inside them are relative to this.
    staged
        Where to write the products.
    scratch
        For checkpoints and other partial work. It is still there when the same job runs again after a kill.
    names
        What the report and the summary are to call samples, files and people.
    """

    folder: Path
    staged: Path
    scratch: Path
    names: Names = field(default_factory=Names)

    def write_table(self, name: str, frame: pd.DataFrame) -> None:
        """Write one of the products as CSV."""
        write_text(self.staged / name, to_csv(frame))


def produce(
    folder: str | os.PathLike[str],
    job: Job,
    make: Callable[[Workspace], Sequence[str]],
    *,
    overwrite: bool = False,
    pseudonyms: bool = False,
) -> Output:
    """Fill a folder with what `make` writes into a workspace; `make` returns the summary.

    A folder that already holds this very job is left as it is, since the user may have edited its tables.
    Only files that the manifest lists are ever removed or replaced, and none of them if one is an input.
    """
    folder = Path(folder)
    key = fingerprint(__version__, MANIFEST_FORMAT, job.command, job.depends_on, pseudonyms)
    with _locked(folder):
        manifest = read_manifest(folder)
        _tidy(folder)
        own, finished = OwnFiles.find(folder, manifest), manifest.get("finished", False)
        if finished and not overwrite and manifest["key"] == key and len(own.top) == len(manifest["files"]):
            say(f"{folder} already holds this result.")
            return Output(folder)
        _check_replaceable(own, job, finished=finished, overwrite=overwrite)

        place = folder / _UNFINISHED / key
        work = Workspace(folder, place / "staged", place / "scratch", Names(pseudonyms=pseudonyms))
        made = {"format": MANIFEST_FORMAT, "command": job.command, "key": key, **_made(work, make)}
        _publish(work, OwnFiles.find(folder, manifest), made)
    return Output(folder)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Hold the folder for one command. One that was made for nothing, as when an option is refused, goes again."""
    lock = FileLock(folder / ".lock", blocking=False)
    is_new = not folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(f"Another dubio command is writing to {folder}. Wait, or choose another folder.") from None
    except OSError as error:
        raise InputError(f"{folder} cannot be used as an output folder: {error.strerror}.") from error
    try:
        yield
    finally:
        lock.release()
        if is_new and not any(path.is_file() and path.name != ".lock" for path in folder.rglob("*")):
            shutil.rmtree(folder)


def _tidy(folder: Path) -> None:
    """Clear away what is left by a kill during the last steps."""
    remove_partial(folder, suffix=".json")
    if (folder / _DISCARDED).exists():
        shutil.rmtree(folder / _DISCARDED)


def _check_replaceable(own: OwnFiles, job: Job, *, finished: bool, overwrite: bool) -> None:
    folder = own.folder
    taken = {name for name in job.products if (folder / name).exists()}
    unfinished = files_under(folder, [_UNFINISHED])
    if path := input_among((folder / name for name in {*own.replaceable, *taken, *unfinished}), job.inputs):
        raise InputError(f"Writing to {folder} would replace the input {path}. Choose another folder.")
    own.check_free(job.products, or_folders=True)
    protected = sorted(taken | own.top if finished else taken - own.top)
    if protected and not overwrite:
        raise InputError(
            f"{folder} already holds other work ({listing(protected)}). Choose another folder, or add --overwrite."
        )


def _made(work: Workspace, make: Callable[[Workspace], Sequence[str]]) -> dict[str, Any]:
    """The job's summary and files. Once they are recorded, a rerun has only to finish moving them."""
    record = work.staged.with_name(_MADE)
    if not record.exists():
        work.staged.mkdir(parents=True, exist_ok=True)
        work.scratch.mkdir(exist_ok=True)
        remove_partial(record.parent, deep=True)
        summary = make(work)
        if (key := work.names.key()) is not None:
            work.write_table(KEY, key)
        files = sorted(path.name for path in work.staged.iterdir() if not path.name.startswith("."))
        write_json(record, {"summary": summary, "files": files, "contents": sorted(files_under(work.staged, files))})
    return dict(read_json(record))


def _publish(work: Workspace, own: OwnFiles, manifest: dict[str, Any]) -> None:
    folder, unfinished = work.folder, work.folder / _UNFINISHED
    waiting = [name for name in manifest["files"] if (work.staged / name).exists()]
    arriving = set(files_under(work.staged, waiting))
    own.check_free(manifest["contents"])
    own.check_free(waiting, or_folders=True)
    # Another job's record would vouch for files that are about to be replaced.
    for record in list(unfinished.glob(f"*/{_MADE}")):
        if record.parent != work.staged.parent:
            record.parent.rename(unfinished / uuid.uuid4().hex)
    earlier = own.removable | (own.replaceable & arriving)
    stamps = [*(stamp(folder, name) for name in earlier), *(stamp(work.staged, name) for name in arriving)]
    both = {"files": sorted({*own.top, *waiting}), "contents": sorted(earlier | arriving), "stamps": stamps}
    write_json(folder / MANIFEST, manifest | both | {"finished": False})
    own.remove(earlier - (set(manifest["contents"]) - arriving))
    for name in waiting:
        _move(work.staged / name, folder / name)
    # In one step, since a rerun would trust whatever was left of the workspace.
    unfinished.rename(folder / _DISCARDED)
    write_json(folder / MANIFEST, manifest | {"finished": True})
    _tidy(folder)


def _move(source: Path, target: Path) -> None:
    """Move a file or a folder. A folder that is already there keeps what it holds."""
    if target.is_dir():
        for inner in list(source.iterdir()):
            _move(inner, target / inner.name)
    else:
        source.rename(target)
