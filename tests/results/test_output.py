from pathlib import Path

import pytest

from dubio import InputError
from dubio.results import Job, produce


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
    with pytest.raises(InputError, match="already holds other work"):
        produce(tmp_path, job(1), writing("first"))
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
