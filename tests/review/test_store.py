import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path, PureWindowsPath

import pytest

import dubio
from dubio import InputError
from dubio.review.store import DATABASE, FORMAT, Answer, Store
from tests.review.folders import desk_at, read, say


def execute(folder, statement):
    with closing(sqlite3.connect(folder / DATABASE)) as database:
        return database.execute(statement).fetchall()


def test_an_answer_is_logged_with_who_and_when_and_stays_in_the_log_when_undone(tmp_path):
    store = Store(tmp_path)
    (added,) = store.add([Answer("a", "digest", "Robert'); DROP TABLE answers;--", {"gas": 0.7, "solid": 0.3})])
    assert Store(tmp_path).answers() == [added]
    assert datetime.now(UTC) - datetime.fromisoformat(added.answered_at) < timedelta(hours=1)

    store.undo([added])
    assert Store(tmp_path).answers() == []
    assert execute(tmp_path, "SELECT reviewer FROM answers WHERE undone_at NOT NULL") == [(added.reviewer,)]


def test_a_review_of_the_first_format_opens_with_the_same_answers(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "format_1", tmp_path / "stored")
    output = dubio.export_review(folder).folder
    votes = read(output / "votes.csv", None)
    assert votes[["item", "annotator", "p_gas", "p_solid"]].to_numpy().tolist() == [
        ["pictured", "A", 0.7, 0.3],
        ["pictured", "B", 1, 0],
        ["unpictured", "A", 0, 1],
    ]
    assert read(output / "labels.csv")["p_gas"].to_dict() == {"pictured": 0.85, "unpictured": 0, "undone": 1}
    assert desk_at(folder).docket.labels.classes == ("solid", "gas", "artifact")


def test_a_newer_format_is_refused_and_left_as_it_is(rows):
    Store(rows)
    execute(rows, f"PRAGMA user_version = {FORMAT + 1}")
    before = (rows / DATABASE).read_bytes()
    with pytest.raises(InputError, match=r"has format 2.*Upgrade dubio"):
        dubio.open_review(rows, classes=["other"])
    assert (rows / DATABASE).read_bytes() == before


def test_other_files_of_that_name_are_refused(tmp_path):
    execute(tmp_path, "CREATE TABLE theirs (x)")
    with pytest.raises(InputError, match="another program's database"):
        Store(tmp_path)
    (tmp_path / DATABASE).write_text("not a database, but long enough to be taken for one" * 9)
    with pytest.raises(InputError, match="cannot be used: file is not a database"):
        Store(tmp_path)


def test_an_answer_is_refused_and_not_counted_once_the_database_is_gone(rows):
    desk = desk_at(rows)
    (rows / DATABASE).unlink()
    with pytest.raises(InputError, match="cannot be used"):
        say(desk, "A", "case-7", "green")
    assert desk.progress("A").checked == 0


@pytest.mark.parametrize("name", [r"\\nas\lab\review.sqlite", r"C:\50% of #1?\Müller\review.sqlite"])
def test_a_windows_path_reaches_sqlite_as_it_is(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)  # Here, each is the name of one file.
    with monkeypatch.context() as patch:
        patch.setattr(Path, "resolve", lambda _: PureWindowsPath(name))
        Store(tmp_path)
    assert (tmp_path / name).is_file()
