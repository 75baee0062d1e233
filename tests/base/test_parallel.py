import os
import time
from itertools import pairwise
from pathlib import Path

import joblib
import pytest
from threadpoolctl import threadpool_info

from dubio.base.errors import InputError
from dubio.base.parallel import as_finished, parallel_map
from tests.clusters import dask_cluster


def inverse(number):
    if number == 0:
        raise InputError("0 has no inverse.")
    return 1 / number


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with dask_cluster(tmp_path_factory.mktemp("dask"), threads=4) as started:
        yield started


@pytest.mark.parametrize("jobs", [1, 2])
def test_results_come_in_order_and_a_bad_input_stops_no_other(jobs):
    first, second, third = parallel_map(inverse, [2, 0, 4], jobs)
    assert (first, str(second), third) == (0.5, "0 has no inverse.", 0.25)


def test_other_errors_are_raised():
    with pytest.raises(TypeError):
        list(parallel_map(inverse, ["two"]))


def test_there_are_never_more_processes_than_cores():
    assert len(set(parallel_map(lambda _: os.getpid(), range(20), jobs=500))) <= joblib.cpu_count()


@pytest.mark.parametrize(
    ("options", "message"), [({"jobs": 0}, "1 or more"), ({"jobs": 2, "cluster": "tcp://node:1"}, "not both")]
)
def test_impossible_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        as_finished(inverse, [1], **options)


def test_a_cluster_gives_what_one_process_does(cluster):
    results = list(parallel_map(inverse, [2, 0, 4, 5, 8], cluster=cluster.address))
    assert isinstance(results.pop(1), InputError)
    assert results == [0.5, 0.25, 0.2, 0.125]


def test_workers_take_one_task_at_a_time_and_share_the_cores(cluster):
    def occupy(_):
        start = time.monotonic()
        time.sleep(0.1)
        return os.getpid(), start, time.monotonic(), max(pool["num_threads"] for pool in threadpool_info())

    turns = sorted(parallel_map(occupy, range(8), cluster=cluster.address))
    assert {pid for pid, *_ in turns} == {worker.pid for worker in cluster.workers}
    assert all(one[0] != other[0] or one[2] <= other[1] for one, other in pairwise(turns))
    assert max(threads for *_, threads in turns) <= max(1, os.cpu_count() // 2)


def test_relative_paths_mean_the_same_on_a_worker(cluster, tmp_path, monkeypatch):
    (tmp_path / "note.txt").write_text("here")
    monkeypatch.chdir(tmp_path)
    assert list(parallel_map(Path.read_text, [Path("note.txt")], cluster=cluster.address)) == ["here"]


@pytest.mark.parametrize("address", ["", "nonsense://"])
def test_what_is_no_address_is_refused(address):
    with pytest.raises(InputError, match="No Dask scheduler answers"):
        list(parallel_map(inverse, [1], cluster=address))


def test_a_worker_that_dies_within_a_task_loses_nothing(cluster, tmp_path):
    """This stands late, since it leaves the cluster one worker."""

    def square(number):
        if number == 3 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return number**2

    assert list(parallel_map(square, range(8), cluster=cluster.address)) == [number**2 for number in range(8)]
    assert sum(worker.poll() is None for worker in cluster.workers) == 1


def test_a_scheduler_that_dies_ends_in_one_message(cluster, monkeypatch):
    """This stands last, since it leaves no cluster."""
    monkeypatch.setattr("dubio.base.cluster.CONNECT_SECONDS", 3.0)
    results = as_finished(time.sleep, [0, 2, 2, 2], cluster=cluster.address)
    next(results)
    cluster.scheduler.kill()
    with pytest.raises(InputError, match=r"scheduler .* was lost"):
        list(results)
