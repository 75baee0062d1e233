from dataclasses import replace

import numpy as np
import pytest

from dubio.base.errors import InputError
from dubio.doppler.analysis import Analysis
from dubio.doppler.events import Event
from dubio.doppler.marks import Marks, compare, read_marks
from dubio.doppler.table import read_recordings


def event(time_s, db, objection=""):
    return Event(time_s, time_s - 0.02, time_s + 0.02, 20, db, 700, 50, 1, False, objection)


def analysis(*events):
    return Analysis("iq", 4000, 2000, 1800, [[100, 110]], False, False, False, list(events))


def test_counts_at_each_threshold_and_explains_each_miss():
    events = [event(10.05, 12), event(20, 6), event(30, 15, "both ways"), event(40, 14), event(50, 10), event(70, 11)]
    marks = Marks(np.array([10, 20, 30, 40, 40.03, 60, 105, 3000, 70.0]), np.arange(9) == 8)
    result = compare({"a": (marks, analysis(*events))}, 9.5)
    rows = result.thresholds.set_index("threshold_db")
    assert rows.loc[[3, 9.5, 13], "found"].tolist() == [3, 2, 1]
    assert rows.loc[[3, 9.5, 13], "false_per_hour"].tolist() == [2, 2, 0]
    assert rows.loc[9.5, ["sensitivity", "artifacts_called_emboli"]].tolist() == [2 / 8, 1]
    assert result.misses["reason"].tolist() == [
        "6.0 dB, under the threshold",
        "called an artifact: both ways",
        "taken as part of the embolus at 40.000 s",
        "nothing stands out from the speckle",
        "no usable signal",
        "after the end of the recording",
    ]


def test_an_event_more_than_60_ms_off_is_a_miss_and_a_false_event():
    marks, near = Marks(np.array([10.0]), np.array([False])), event(10.06, 12)
    counts = [
        compare({"a": (marks, analysis(each))}, 9).thresholds.loc[0, ["found", "false_events"]].tolist()
        for each in (near, replace(near, time_s=10.061))
    ]
    assert counts == [[1, 0], [0, 1]]


@pytest.fixture
def entries(tmp_path):
    return read_recordings([tmp_path / "x" / "a.wav", tmp_path / "y" / "a.wav", tmp_path / "x" / "b.wav"])[1]


def test_reads_marks_as_a_laboratory_writes_them(tmp_path, entries):
    path = tmp_path / "marks.csv"
    path.write_text("Recording;Time;Label\nB;1:02,5;gas\nB;0:01:03;Artefact\nx\\a.wav;7,25;\ny/a.wav;;\nc.wav;1;\n")
    marks = read_marks(path, entries)
    assert {at: each.times_s.tolist() for at, each in marks.items()} == {0: [7.25], 1: [], 2: [62.5, 63]}
    assert marks[2].artifact.tolist() == [False, True]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("recording,time_s\na.wav,1", "row 2: a.wav could be"),
        ("recording,time_s\nc.wav,1", "Name the same files"),
        ("time_s,kind\n1,embolus", "needs a recording column"),
        ("recording,time_s\nb,-1", "row 2: time_s is -1"),
        ("recording,when\nb,1", "no time_s column"),
    ],
)
def test_refuses_marks_that_cannot_be_placed(tmp_path, entries, text, message):
    (tmp_path / "marks.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_marks(tmp_path / "marks.csv", entries)
