"""`dubio export`: a run as an ONNX file."""

from pathlib import Path

from dubio.base.errors import InputError
from dubio.results.single import write_single
from dubio.workflows.common import Folder

# Protocol buffers, which ONNX files are, hold at most 2 GiB.
MAX_BYTES = 2**31 - 2**26


def export(run: Folder, output: Folder, *, overwrite: bool = False) -> float:
    """Write the run as ONNX, and return the most that its probabilities differ from the run's own in a check.

    The file's metadata name the classes and say how to prepare its input.
    """
    from dubio.training.export import exported
    from dubio.training.run import WEIGHTS, Run

    if (weights := Path(run) / WEIGHTS).is_file() and weights.stat().st_size > MAX_BYTES:
        raise InputError(f"The weights in {run} are too large for one ONNX file, which holds at most 2 GiB.")
    content, difference = exported(Run.load(run))
    write_single(Path(output), content, list(Path(run).iterdir()), overwrite=overwrite)
    return difference
