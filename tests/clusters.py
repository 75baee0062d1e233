"""A real Dask scheduler and two worker processes on loopback."""

import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import distributed


@dataclass(frozen=True)
class Cluster:
    address: str
    workers: list[subprocess.Popen]
    scheduler: subprocess.Popen


@contextmanager
def dask_cluster(folder, threads=1):
    # Workers must find the tests' own functions.
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1"]
            command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            process = stack.enter_context(subprocess.Popen(command, cwd=folder, env=environment))
            stack.callback(process.kill)
            return process

        file = folder / "scheduler.json"
        scheduler = start("scheduler", "--port", "0", "--scheduler-file", file)
        options = ["--scheduler-file", file, "--nthreads", str(threads), "--no-nanny", "--local-directory", folder]
        workers = [start("worker", *options) for _ in range(2)]
        with distributed.Client(scheduler_file=file, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address
        yield Cluster(address, workers, scheduler)
