"""An output that is one file: written whole, and never over an input or, unasked, over other work."""

from pathlib import Path

from dubio.base.errors import InputError
from dubio.base.files import atomic, remove_partial
from dubio.results.inputs import Inputs, input_among


def check_writable(path: Path, content: bytes, inputs: Inputs, *, overwrite: bool) -> None:
    """Refuse to write a file if that would lose something."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file in it.")
    if path.exists() and path.read_bytes() != content:
        if input_among([path], inputs):
            raise InputError(f"{path} is one of the inputs. Choose another name.")
        if not overwrite:
            raise InputError(f"{path} already holds other work. Choose another name, or add --overwrite.")


def write_single(path: Path, content: bytes, inputs: Inputs, *, overwrite: bool) -> None:
    """Write the file, unless that would lose something."""
    check_writable(path, content, inputs, overwrite=overwrite)
    try:
        remove_partial(path.parent, path.name)
        with atomic(path) as partial:
            partial.write_bytes(content)
    except (PermissionError, NotADirectoryError, FileExistsError) as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from error
