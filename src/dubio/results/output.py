"""Output folders: filled whole or not at all, resumed after a kill, and never overwritten unasked."""

import os
import shutil
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from dubio.base.cache import fingerprint
from dubio.base.errors import InputError, listing
from dubio.base.files import read_json, remove_partial, write_json, write_text
from dubio.base.progress import say
from dubio.base.version import __version__
from dubio.tables import to_csv

MANIFEST = "manifest.json"
MANIFEST_FORMAT = 1
_UNFINISHED, _MADE = ".unfinished", "made.json"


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
        Files that it reads, which it must not replace.
    """

    command: str
    depends_on: object
    products: Sequence[str]
    inputs: Sequence[Path] = ()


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
    """

    folder: Path
    staged: Path
    scratch: Path

    def write_table(self, name: str, frame: pd.DataFrame) -> None:
        """Write one of the products as CSV."""
        write_text(self.staged / name, to_csv(frame))


def produce(
    folder: str | os.PathLike[str],
    job: Job,
    make: Callable[[Workspace], Sequence[str]],
    *,
    overwrite: bool = False,
) -> Output:
    """Fill a folder with what `make` writes into a workspace; `make` returns the summary.

    A folder that already holds this very job is left as it is, since the user may have edited its tables.
    Files that are not the job's products are never touched.
    """
    folder = Path(folder)
    key = fingerprint(__version__, job.command, job.depends_on)
    with _locked(folder):
        manifest = _read_manifest(folder)
        earlier = [path.name for path in folder.iterdir() if path.name in manifest.get("files", [])]
        finished = manifest.get("finished", False)
        if finished and not overwrite and manifest["key"] == key and len(earlier) == len(manifest["files"]):
            say(f"{folder} already holds this result.")
            return Output(folder)
        _check_replaceable(folder, job, earlier, finished=finished, overwrite=overwrite)

        work = Workspace(folder, folder / _UNFINISHED / key / "staged", folder / _UNFINISHED / key / "scratch")
        made = _made(work, make)
        _publish(work, earlier, {"format": MANIFEST_FORMAT, "command": job.command, "key": key, **made})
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


def _read_manifest(folder: Path) -> dict[str, Any]:
    if not (folder / MANIFEST).exists():
        return {}
    manifest = read_json(folder / MANIFEST)
    if not isinstance(manifest, dict) or not {"command", "key", "files"} <= manifest.keys():
        raise InputError(f"{folder} holds another program's {MANIFEST}. Choose another folder.")
    return manifest


def _check_replaceable(folder: Path, job: Job, earlier: list[str], *, finished: bool, overwrite: bool) -> None:
    replaced = {path for name in [*earlier, *job.products] if (path := folder.resolve() / name).exists()}
    for path in job.inputs if replaced else ():
        if replaced & {path.resolve(), *path.resolve().parents}:
            raise InputError(f"Writing to {folder} would replace the input {path}. Choose another folder.")
    protected = sorted(path.name for path in replaced if finished or path.name not in earlier)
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
        remove_partial(record.parent)
        summary = make(work)
        files = sorted(path.name for path in work.staged.iterdir() if not path.name.startswith("."))
        write_json(record, {"summary": summary, "files": files})
    return dict(read_json(record))


def _publish(work: Workspace, earlier: list[str], manifest: dict[str, Any]) -> None:
    made, unfinished = manifest["files"], work.folder / _UNFINISHED
    # Another job's record would vouch for files that are about to be replaced.
    for record in list(unfinished.glob(f"*/{_MADE}")):
        if record.parent != work.staged.parent:
            record.parent.rename(unfinished / uuid.uuid4().hex)
    write_json(work.folder / MANIFEST, manifest | {"finished": False, "files": sorted({*earlier, *made})})
    for name in {*earlier} - {*made}:
        _remove(work.folder / name)
    for name in made:
        if (work.staged / name).exists():
            _remove(work.folder / name)
            (work.staged / name).rename(work.folder / name)
    # In one step, since a rerun would trust whatever was left of the workspace.
    work.staged.parent.rename(unfinished / uuid.uuid4().hex)
    write_json(work.folder / MANIFEST, manifest | {"finished": True})
    shutil.rmtree(unfinished)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
