"""Each long command is killed at random moments, and runs out of disk. Run again, it ends as if unbroken."""

import multiprocessing
import os
import resource
import sys
import time

import numpy as np
import pytest

import dubio
from dubio.cli import app
from dubio.slides.simulation import simulate_slides
from dubio.training import loop
from tests.planted import write_encoder, write_tones

# Processes are forked from one that has done the importing, so that each kill falls within the work.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(
    ["timm", "matplotlib.figure", "dubio.workflows.slides.train", "dubio.workflows.study.training", __name__]
)
STUDY = """
data.table = "tones/labels.csv"
methods = ["ce", "elr"]
seeds = 2
training.epochs = 2
"""
SLIDE_TRAINING = "slide train slides/rough.csv --tile 48 --background healthy --model encoder --folds 0 --epochs 1"
COMMANDS = {
    "train": "train tones/labels.csv --folds 2 --epochs 4",
    "study": "study study.toml",
    "slide train": f"{SLIDE_TRAINING} --tiles-per-slide 12",
    "slide map": "slide map slide-run slides/rough.csv",
    "slide embed": "slide embed slides/rough.csv --tile 48 --model encoder",
    "doppler detect": "doppler detect doppler/recordings.csv",
    "doppler simulate": "doppler simulate --recordings 2 --minutes 0.5 --events 3",
}


def command(arguments, folder, output, most_file_bytes):
    os.chdir(folder)
    os.environ["DUBIO_CACHE"] = f"{output}-cache"
    loop.CHECKPOINT_SECONDS = 0
    # Opened before the limit, and short.
    sys.stdout = sys.stderr = (folder / f"{output}.log").open("w")
    if most_file_bytes:
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_file_bytes, most_file_bytes))
    app([*arguments.split(), "-o", output])


def run(arguments, folder, output, *, seconds=None, most_file_bytes=0):
    """The exit status, and what was printed."""
    process = PROCESSES.Process(target=command, args=(arguments, folder, output, most_file_bytes))
    process.start()
    process.join(seconds)
    process.kill()
    process.join()
    return process.exitcode, log.read_text() if (log := folder / f"{output}.log").exists() else ""


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    (folder / "tones").mkdir()
    write_tones(folder / "tones")
    (folder / "study.toml").write_text(STUDY)
    write_encoder(folder / "encoder")
    simulate_slides(folder / "slides", count=3, side=288, margin=24)
    dubio.simulate_doppler(folder / "doppler", dubio.Monitoring(minutes=1), recordings=3, events=0)
    assert run(COMMANDS["slide train"], folder, "slide-run")[0] == 0
    return folder


def content(folder):
    """Every file but a study's records, which tell how long its runs took."""
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
    return {name: path.read_bytes() for name, path in files.items() if not name.startswith((".", "runs/"))}


@pytest.mark.parametrize("name", COMMANDS)
def test_after_kills_and_a_full_disk_a_rerun_gives_the_same_files(name, data):
    arguments, whole, broken = COMMANDS[name], f"{name}-whole", f"{name}-broken"
    start = time.monotonic()
    assert run(arguments, data, whole)[0] == 0
    seconds, largest = time.monotonic() - start, max(path.stat().st_size for path in (data / whole).rglob("*"))

    for most_file_bytes in (2000, largest - 1):
        status, printed = run(arguments, data, broken, most_file_bytes=most_file_bytes)
        assert status == 1
        assert "disk has room" in printed
        assert "Traceback" not in printed
        assert not content(data / broken)
    for share in np.random.default_rng(0).uniform(0.2, 0.7, 2):
        run(arguments, data, f"{broken}-killed", seconds=share * seconds)
    for output in (broken, f"{broken}-killed"):
        assert run(arguments, data, output)[0] == 0
        assert content(data / output) == content(data / whole)


def test_commands_that_share_a_cache_leave_it_whole(data):
    arguments = COMMANDS["slide train"].replace("--epochs 1", "--method ce")
    (data / "shared-cache").mkdir()
    for output in "ab":
        (data / f"{output}-cache").symlink_to(data / "shared-cache")
    both = [PROCESSES.Process(target=command, args=(arguments, data, output, 0)) for output in "ab"]
    for process in both:
        process.start()
    for process in both:
        process.join()
    assert run(arguments, data, "alone")[0] == 0
    assert content(data / "a") == content(data / "b") == content(data / "alone")
