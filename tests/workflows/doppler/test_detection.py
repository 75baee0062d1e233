import base64
import io
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy.stats import chi2
from typer.testing import CliRunner

from dubio.base.errors import InputError
from dubio.cli import app
from dubio.doppler import analysis
from dubio.doppler.batch import Batch
from dubio.doppler.report import write_report
from dubio.results import Names
from dubio.tables import to_csv
from dubio.workflows.doppler.detection import Detection, detect_emboli
from tests.doppler.planting import blood, plant, save

RATE = 4000


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings")
    signal = blood(30, RATE)
    for time_s, db in [(3, 20), (7, 14), (11, 7), (29.95, 16)]:
        plant(signal, RATE, time_s, db, hz=800, ms=40)
    plant(signal, RATE, 14, db=22, hz=120, ms=80, other_way=0.9)
    signal[18 * RATE : 24 * RATE] = 0
    save(folder / "a.wav", signal, RATE, "forward-reverse")
    save(folder / "b.flac", signal, RATE, "mono")
    (folder / "bad.wav").write_text("no sound")
    (folder / "t.csv").write_text(
        "recording,patient,side,probe_mhz,angle,device\n"
        "a.wav,007,left,2,60,<b>Acme</b>\nbad.wav,008,,,,\nb.flac,,,,,\nmissing.wav,009,,,,\n"
    )
    (folder / "marks.csv").write_text("recording,time_s\na.wav,3.02\na.wav,7\na.wav,11\n")
    return folder


@pytest.fixture(scope="module")
def output(data, tmp_path_factory):
    return detect_emboli(data / "t.csv", tmp_path_factory.mktemp("out"), truth=data / "marks.csv")


def read(output, name):
    return pd.read_csv(output.folder / name, dtype={"patient": str})


def test_hits_have_their_measures_and_paths_that_work(output):
    hits = read(output, "hits.csv")
    own = hits[hits["patient"] == "007"]
    assert own["time_s"].tolist() == pytest.approx([3, 7, 14, 29.95], abs=0.015)
    assert own["kind"].tolist() == ["embolus", "embolus", "artifact", "embolus"]
    assert own["direction"].tolist() == ["forward", "forward", "both", "forward"]
    first = own.iloc[0]
    assert first["velocity_cm_s"] == pytest.approx(800 * 154_000 / (2 * 2e6 * 0.5), rel=0.02)
    assert first["sample_volume_length_mm"] == pytest.approx(0.616 * first["duration_ms"], rel=0.03)
    assert (first["side"], first["simulated"]) == ("left", False)
    assert hits["label"].isna().all()
    assert set(hits.loc[hits["patient"] == "b.flac", "direction"]) == {"unavailable"}
    assert all((output.folder / path).is_file() for path in [*hits["recording"], *hits["path"]])


def test_a_clip_is_250_ms_of_iq_about_the_event_whatever_the_layout(output):
    for path in read(output, "hits.csv").query("kind == 'embolus'")["path"]:
        channels, rate = soundfile.read(output.folder / path)
        clip = channels[:, 0] + 1j * channels[:, 1]
        assert len(clip) == rate // 4
        assert np.abs(clip).argmax() / rate == pytest.approx(0.125, abs=0.01)
        assert np.fft.fftfreq(len(clip), 1 / rate)[np.abs(np.fft.fft(clip)).argmax()] == pytest.approx(800, abs=20)


def test_rates_are_over_usable_time_and_bad_files_do_not_stop_the_rest(output):
    recordings = read(output, "recordings.csv")
    row = recordings.iloc[0]
    assert row["usable_minutes"] == pytest.approx(0.4, abs=0.01)
    hours = row["usable_minutes"] / 60
    rates = row[["emboli_per_hour", "emboli_per_hour_low", "emboli_per_hour_high"]].tolist()
    assert rates == pytest.approx([3 / hours, chi2.ppf(0.025, 6) / 2 / hours, chi2.ppf(0.975, 8) / 2 / hours], rel=1e-4)
    assert recordings["emboli"].isna().tolist() == recordings["problem"].notna().tolist() == [False, True, False, True]
    assert read(output, "gaps.csv").iloc[0, 1:].tolist() == [18, 24]
    for said in ("bad.wav is not audio", "missing.wav does not exist", "direction is unavailable", "forward/reverse"):
        assert said in " ".join(output.summary)


def test_marks_are_scored_at_each_threshold_on_the_marked_recordings_alone(output):
    rows = read(output, "thresholds.csv").set_index("threshold_db")
    assert rows.loc[[3, 9, 18], ["found", "false_events"]].to_numpy().tolist() == [[3, 1], [2, 1], [1, 0]]
    assert read(output, "misses.csv")["time_s"].tolist() == [11]


def test_the_report_plays_every_event_and_keeps_text_as_text(output):
    page = (output.folder / "report.html").read_text()
    sounds = set(re.findall(r'src="data:audio/wav;base64,([^"]+)"', page))
    assert len(sounds) == len(read(output, "hits.csv"))
    sound, rate = soundfile.read(io.BytesIO(base64.b64decode(sounds.pop().replace("&#43;", "+"))))
    assert len(sound) / rate == 0.25
    assert "14. Recording time" in page
    assert "&lt;b&gt;Acme" in page
    assert "Simulated data" not in page


def test_a_killed_batch_carries_on_and_ends_the_same(data, output, tmp_path, monkeypatch):
    find_events, seen = analysis.find_events, []

    def killed_once(recording, survey):
        seen.append(recording.path.name)
        if seen == ["a.wav", "b.flac"]:
            raise KeyboardInterrupt
        return find_events(recording, survey)

    monkeypatch.setattr(analysis, "find_events", killed_once)
    with pytest.raises(KeyboardInterrupt):
        detect_emboli(data / "t.csv", tmp_path)
    assert not (tmp_path / "hits.csv").exists()
    detect_emboli(data / "t.csv", tmp_path)
    assert seen == ["a.wav", "b.flac", "b.flac"]
    assert (tmp_path / "hits.csv").read_text() == (output.folder / "hits.csv").read_text()


def test_its_recording_table_is_an_input_again_and_no_events_is_a_result(output, tmp_path):
    again = detect_emboli(output.folder / "recordings.csv", tmp_path, Detection(threshold_db=40))
    assert Batch.read(again.folder).hits.empty
    assert read(again, "recordings.csv").columns.tolist() == read(output, "recordings.csv").columns.tolist()
    assert read(again, "recordings.csv")["emboli"].dropna().tolist() == [0, 0]


def test_the_counts_and_the_report_can_be_made_again_from_the_tables(output):
    batch = Batch.read(output.folder)
    assert to_csv(batch.counted()) == (output.folder / "recordings.csv").read_text()
    hits = batch.hits.assign(reviewed=np.where(batch.hits["time_s"] < 5, "solid", ""))
    reviewed = replace(batch, hits=hits, reviewed_classes=("gas", "solid"))
    assert reviewed.counted()["reviewed_solid"].dropna().tolist() == [1, 1]
    summary = write_report(output.folder / "reviewed.html", reviewed, Names())
    assert summary[0] == output.summary[0]
    assert f"2 of {len(hits)} events: 0 gas and 2 solid" in summary[1]


def test_another_threshold_does_not_replace_finished_work(data, output):
    with pytest.raises(InputError, match="--overwrite"):
        detect_emboli(data / "t.csv", output.folder, Detection(threshold_db=6))


def test_a_bad_file_alone_ends_with_one_message(data, tmp_path):
    result = CliRunner().invoke(app, ["doppler", "detect", str(data / "bad.wav"), "-o", str(tmp_path)])
    assert (result.exit_code, result.stderr.count("Error:")) == (2, 1)


def test_two_processes_give_the_same_hits_without_torch(data, output, tmp_path):
    script = (
        "import sys; from dubio.cli import app; app(sys.argv[1:], standalone_mode=False); "
        "assert not {'torch', 'sklearn', 'scipy.signal'} & set(sys.modules)"
    )
    arguments = ["doppler", "detect", data / "t.csv", "-o", tmp_path, "--jobs", "2"]
    subprocess.run([sys.executable, "-c", script, *arguments], check=True, capture_output=True)
    assert (tmp_path / "hits.csv").read_text() == (output.folder / "hits.csv").read_text()
