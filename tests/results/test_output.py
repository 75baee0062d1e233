import json
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from dubio import InputError
from dubio.results import Job, produce
from dubio.results.single import write_single


def writing(text, name="result.txt"):
    def make(work):
        (work.staged / name).write_text(text)
        return [text]

    return make


def job(key, **fields):
    return Job("test", key, ["result.txt", "other.txt"], **fields)


def failing(work):
    (work.scratch / "checkpoint").write_text("half")
    (work.staged / "result.txt").write_text("half")
    raise KeyboardInterrupt


def test_the_same_job_leaves_the_users_edits_alone(tmp_path):
    produce(tmp_path, job(1), writing("first"))
    (tmp_path / "result.txt").write_text("edited")
    assert produce(tmp_path, job(1), writing("second")).summary == ["first"]
    assert (tmp_path / "result.txt").read_text() == "edited"


def test_other_work_needs_overwrite_which_spares_strangers(tmp_path):
    produce(tmp_path, job(1), writing("first"))
    (tmp_path / "notes.txt").touch()
    with pytest.raises(InputError, match="--overwrite"):
        produce(tmp_path, job(2), writing("second"))
    produce(tmp_path, job(2), writing("second", "other.txt"), overwrite=True)
    assert sorted(path.name for path in tmp_path.glob("*.txt")) == ["notes.txt", "other.txt"]


def test_a_strangers_file_of_the_same_name_and_an_input_are_protected(tmp_path):
    (tmp_path / "result.txt").write_text("mine")
    for overwrite in (False, True):
        with pytest.raises(InputError, match=r"never replaces: result\.txt"):
            produce(tmp_path, job(1), writing("first"), overwrite=overwrite)
    with pytest.raises(InputError, match="would replace the input"):
        produce(tmp_path, job(1, inputs=[tmp_path / "result.txt"]), writing("first"), overwrite=True)
    assert (tmp_path / "result.txt").read_text() == "mine"


def test_a_killed_job_spoils_nothing_and_only_it_resumes(tmp_path):
    produce(tmp_path, job(1), writing("first"))
    for key, resumed in [(2, ["checkpoint"]), (3, [])]:
        with pytest.raises(KeyboardInterrupt):
            produce(tmp_path / str(key), job(2), failing)
        assert not (tmp_path / str(key) / "result.txt").exists()
        found = produce(tmp_path / str(key), job(key), lambda work: [path.name for path in work.scratch.iterdir()])
        assert found.summary == resumed
    with pytest.raises(KeyboardInterrupt):
        produce(tmp_path, job(2), failing, overwrite=True)
    assert (tmp_path / "result.txt").read_text() == "first"


def test_two_commands_cannot_share_a_folder(tmp_path):
    with pytest.raises(InputError, match="Another dubio command"):
        produce(tmp_path, job(1), lambda work: produce(tmp_path, job(2), writing("second")).summary)


@pytest.mark.parametrize("renames", range(4))
def test_a_job_killed_while_moving_its_files_in_loses_none_of_them(renames, tmp_path, monkeypatch):
    job, real, left = Job("map", 0, ["a", "b", "c"]), Path.rename, iter(range(renames))

    def make(work):
        # As the commands do, it skips what its scratch folder says is done.
        if not (work.scratch / "done").exists():
            for name in job.products:
                (work.staged / name).write_text(name)
            (work.scratch / "done").touch()
        return ["made"]

    def dying(path, target):
        if next(left, None) is None:
            raise KeyboardInterrupt
        return real(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "rename", dying)
        with pytest.raises(KeyboardInterrupt):
            produce(tmp_path, job, make)
    assert produce(tmp_path, job, make).summary == ["made"]
    assert [(tmp_path / name).read_text() for name in job.products] == ["a", "b", "c"]


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()} - {".lock"}


def fill(folder, names, key=0, inputs=(), overwrite=True):
    def make(work):
        for name in names:
            (work.staged / name).parent.mkdir(parents=True, exist_ok=True)
            (work.staged / name).write_text("dubio's")
        return []

    products = {name.split("/")[0] for name in names}
    return produce(folder, Job("test", (key, sorted(names)), sorted(products), inputs), make, overwrite=overwrite)


def dying_after(steps, patch):
    """As in a kill, nothing more is renamed or removed once so many files have been."""
    left = iter(range(steps))

    def counting(real):
        def step(*arguments, **options):
            if next(left, None) is None:
                raise KeyboardInterrupt
            return real(*arguments, **options)

        return step

    for owner, name in ((Path, "rename"), (Path, "replace"), (Path, "unlink"), (shutil, "rmtree")):
        patch.setattr(owner, name, counting(getattr(owner, name)))


def test_overwriting_removes_dubios_files_from_a_subfolder_and_leaves_the_users(tmp_path):
    fill(tmp_path, ["clips/a.wav", "clips/deep/b.wav", "maps/c.png"])
    (tmp_path / "clips/mine.wav").touch()
    fill(tmp_path, ["clips/d.wav"])
    assert files_in(tmp_path) == {"clips/d.wav", "clips/mine.wav", "manifest.json"}
    assert not (tmp_path / "maps").exists()
    with pytest.raises(InputError, match=r"never replaces: clips/mine\.wav"):
        fill(tmp_path, ["clips/mine.wav"])
    assert files_in(tmp_path / "clips") == {"d.wav", "mine.wav"}


def test_neither_a_link_nor_a_manifest_leads_out_of_the_folder(tmp_path):
    folder = fill(tmp_path / "out", ["clips/a.wav"]).folder
    (folder / "clips").rename(tmp_path / "moved")
    (folder / "clips").symlink_to(tmp_path / "moved")
    manifest, outside = json.loads((folder / "manifest.json").read_text()), ["../moved/a.wav", "..", str(tmp_path)]
    manifest |= {name: manifest[name] + outside for name in ("files", "contents")}
    (folder / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match="never replaces: clips"):
        fill(folder, ["clips/a.wav"])
    fill(folder, ["other.txt"])
    assert (folder / "clips/a.wav").exists()


def test_an_input_is_known_through_a_link(tmp_path):
    fill(tmp_path / "out", ["clips/a.wav"])
    (tmp_path / "link.wav").symlink_to(tmp_path / "out/clips/a.wav")
    with pytest.raises(InputError, match="would replace the input"):
        fill(tmp_path / "out", ["other.txt"], inputs=[tmp_path / "link.wav"])


def test_a_folder_of_the_first_format_is_overwritten_without_guessing_whose_its_files_are(tmp_path):
    fill(tmp_path, ["clips/a.wav", "clips/b.wav", "hits.csv"])
    first = {"format": 1, "command": "test", "key": "", "summary": [], "files": ["clips", "hits.csv"], "finished": True}
    (tmp_path / "manifest.json").write_text(json.dumps(first))
    (tmp_path / "clips/mine.wav").touch()
    with pytest.raises(InputError, match="would replace the input"):
        fill(tmp_path, ["report.html"], inputs=[tmp_path / "clips/b.wav"])
    fill(tmp_path, ["clips/a.wav"])
    assert files_in(tmp_path) == {"clips/a.wav", "clips/b.wav", "clips/mine.wav", "manifest.json"}


def test_a_kill_at_any_step_of_the_last_move_leaves_nothing_behind_after_a_rerun(tmp_path, monkeypatch):
    names, finished, steps = ["clips/b.wav", "clips/c.wav", "hits.csv"], False, 0
    while not finished:
        folder = fill(tmp_path / str(steps), ["clips/a.wav", "clips/b.wav"]).folder
        (folder / "clips/mine.wav").touch()
        with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
            dying_after(steps := steps + 1, patch)
            finished = fill(folder, names)
        fill(folder, names, overwrite=json.loads((folder / "manifest.json").read_text())["files"] == ["clips"])
        assert files_in(folder) == {*names, "clips/mine.wav", "manifest.json"}
    assert steps > 8


def test_a_single_file_clears_away_its_own_partial_copy_and_no_other(tmp_path, monkeypatch):
    for name in ("a.csv", "b.csv"):
        with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
            dying_after(0, patch)
            write_single(tmp_path / name, name.encode(), [], overwrite=False)
    write_single(tmp_path / "a.csv", b"whole", [], overwrite=False)
    assert sorted(path.read_text() for path in tmp_path.iterdir()) == ["b.csv", "whole"]


@pytest.mark.parametrize("seed", range(16))
def test_no_sequence_of_commands_removes_a_file_that_dubio_did_not_write(seed, tmp_path, monkeypatch):
    random, mine = np.random.default_rng(seed), []
    names = [f"{folder}{name}" for folder in ("", "clips/", "clips/deep/", "maps/") for name in "abcdef"]
    finished = 0
    for step in range(25):
        name = random.choice(names)
        if random.random() < 0.25 and not (tmp_path / name).exists():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text("mine")
            mine.append(tmp_path / name)
        products = random.choice(names, 3, replace=False).tolist()
        inputs = [path for name in random.choice(names, 1) if (path := tmp_path / name).exists()]
        with monkeypatch.context() as patch, suppress(InputError, KeyboardInterrupt):
            if random.random() < 0.3:
                dying_after(random.integers(14), patch)
            fill(tmp_path, products, step % 2, inputs, overwrite=random.random() < 0.8)
            finished += 1
        assert all(path.exists() for path in inputs)
        assert [path.read_text() for path in mine] == ["mine"] * len(mine)
    assert mine
    assert finished
