import base64
import io

import numpy as np
import soundfile
from PIL import Image

import dubio
from dubio.doppler.clips import write_clip
from tests.review.folders import desk_at, read, say

CLASSES = ["solid", "gas", "artifact"]


def decoded(uri):
    return io.BytesIO(base64.b64decode(uri.partition(",")[2]))


def test_a_tone_is_drawn_at_its_velocity_and_heard_at_its_pitch(events):
    hit = read(events / "hits.csv", None).iloc[0]
    shift_hz = 60 * 2 * hit["probe_mhz"] * 1e6 * np.cos(np.radians(hit["angle"])) / 154_000
    noise = np.random.default_rng(0).normal(size=1400)
    write_clip(events / hit["path"], noise + 10 * np.exp(2j * np.pi * shift_hz * np.arange(1400) / 5600), 5600)

    view = desk_at(events).review.material.view(0, small=False)
    brightness = np.asarray(Image.open(decoded(view["picture"]))).mean(axis=1)
    row = np.flatnonzero(brightness == brightness.max()).mean() + 0.5
    assert abs(view["reach"] * (1 - 2 * row / len(brightness)) - 60) < 2
    sound, rate = soundfile.read(decoded(view["sound"]))
    assert abs(np.abs(np.fft.rfft(sound)).argmax() * rate / len(sound) - shift_hz) < 5


def test_answers_rebuild_the_counts_and_the_report_and_give_clips_to_train_on(events, tmp_path):
    hits, before = read(events / "hits.csv", None), read(events / "recordings.csv", None)
    emboli = np.flatnonzero(hits["kind"] == "embolus")
    desk = desk_at(events, classes=["solid", "gas"])
    assert desk.docket.labels.classes == tuple(CLASSES)
    say(desk, "A", emboli[0], "artifact")
    say(desk, "A", emboli[1], {"gas": 0.7, "solid": 0.3})
    say(desk, "A", emboli[2], {"artifact": 0.4, "solid": 0.35, "gas": 0.25})
    assert desk.progress("A").found == 1

    output = dubio.export_review(events, tmp_path / "elsewhere").folder
    after = read(output / "recordings.csv", None)
    assert after["emboli"].sum() == before["emboli"].sum() - 1
    assert after[[f"reviewed_{name}" for name in CLASSES]].sum().tolist() == [1, 1, 1]
    np.testing.assert_allclose(after["emboli_per_hour"], 60 * after["emboli"] / after["usable_minutes"], atol=1e-3)
    assert f"{len(emboli) - 1} emboli and" in (output / "report.html").read_text()

    sheet = dubio.read_labels(output / "labels.csv")
    assert all(path.is_file() for path in sheet.table.paths("path"))
    labels = sheet.labels.with_classes(CLASSES, "the test")
    assert labels.distributions[emboli[1]].tolist() == [0.3, 0.7, 0]
    assert not labels.labelled[emboli[3:]].any()


def test_a_models_disputes_come_first_and_its_guesses_never_become_labels(events):
    hits = read(events / "hits.csv", None)
    disputed = np.flatnonzero(hits["kind"] == "embolus")[-1]
    artifact = np.where((hits["kind"] == "artifact") | (hits.index == disputed), 0.9, 0.1)
    predicted = np.where(artifact > 0.5, "artifact", "gas")
    hits = hits.assign(predicted=predicted, p_artifact=artifact, p_gas=1 - artifact, check=False, check_reason="")
    hits.to_csv(events / "hits.csv", index=False)

    desk = desk_at(events)
    assert desk.docket.order[0] == disputed
    say(desk, "A", disputed, "gas")
    labels = dubio.read_labels(dubio.export_review(events).folder / "labels.csv").labels
    assert np.flatnonzero(labels.given == labels.classes.index("gas")).tolist() == [disputed]


def test_answers_survive_detecting_again_at_another_threshold(events):
    loudest = read(events / "hits.csv", None)["intensity_db"].idxmax()
    time_s = read(events / "hits.csv", None)["time_s"][loudest]
    say(desk_at(events), "A", loudest, "artifact")
    dubio.detect_emboli(events.parent / "data/recordings.csv", events, dubio.Detection(15), overwrite=True)
    ((index, _),) = desk_at(events).review.votes
    assert read(events / "hits.csv", None)["time_s"][index] == time_s
