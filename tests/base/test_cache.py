import os
import time

import numpy as np
import pytest

from dubio.base import cache
from dubio.base.cache import cached_rows, fingerprint
from dubio.base.files import atomic, read_json, write_json


def test_a_path_stands_for_its_content(tmp_path):
    first, second = tmp_path / "a", tmp_path / "b"
    first.write_text("same")
    second.write_text("same")
    assert fingerprint(first) == fingerprint(second)
    second.write_text("some")
    assert fingerprint(first) != fingerprint(second)


def test_shape_type_and_nesting_all_count():
    zeros = np.zeros(4, np.int32)
    parts = [zeros, zeros.reshape(2, 2), zeros.astype(np.float32), [[1], 2], [[1, 2]], ["1", "2"], ["12"]]
    assert len({fingerprint(part) for part in parts}) == len(parts)


def test_rows_computed_before_a_failure_are_kept(tmp_path):
    asked = []

    def compute(missing):
        for position in missing:
            asked.append(position)
            if len(asked) == 3:
                raise KeyboardInterrupt
            yield np.array([position]), np.full((1, 2), position)

    with pytest.raises(KeyboardInterrupt):
        cached_rows(str(tmp_path), list("abcd"), compute)
    assert cached_rows(str(tmp_path), list("abcd"), compute)[:, 0].tolist() == [0, 1, 2, 3]
    assert asked == [0, 1, 2, 2, 3]


def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path):
    def fail():
        with atomic(tmp_path / "file") as partial:
            partial.write_text("half")
            raise OSError("No space left on device")

    (tmp_path / "file").write_text("whole")
    with pytest.raises(OSError, match="No space"):
        fail()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["whole"]


def test_json_is_strict(tmp_path):
    write_json(tmp_path / "a.json", {"score": np.float32(0.5), "missing": np.nan, "rows": np.arange(2)})
    assert read_json(tmp_path / "a.json") == {"score": 0.5, "missing": None, "rows": [0, 1]}


def store(key):
    cached_rows(key, ["row"], lambda missing: [(missing, np.zeros((1, 2)))])


def test_the_cache_is_private_and_forgets_what_is_unused_or_too_much(tmp_path, monkeypatch):
    monkeypatch.setenv("DUBIO_CACHE", str(folder := tmp_path / "cache"))
    stores = {}
    for days in (0, 2, 3, 40):
        store(days)
        (stores[days],) = set(folder.iterdir()) - set(stores.values())
    assert {path.stat().st_mode & 0o077 for path in (folder, *stores.values())} == {0}
    (folder / "mine.sqlite").touch()
    for days, path in (*stores.items(), (99, folder / "mine.sqlite")):
        os.utime(path, (time.time() - days * 86400,) * 2)
    store(0)
    assert [path.exists() for path in stores.values()] == [True, True, True, False]
    monkeypatch.setattr(cache, "_MOST_BYTES", 2 * stores[0].stat().st_size)
    store(0)
    assert set(folder.iterdir()) == {stores[0], stores[2], folder / "mine.sqlite"}


def test_a_cache_that_cannot_be_written_is_named_as_the_cache(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("DUBIO_CACHE", str(tmp_path / "file/cache"))
    with pytest.raises(OSError, match=r"The cache .* cannot be used.*DUBIO_CACHE"):
        store(0)
