import tracemalloc

import numpy as np
import pytest

from tests.doppler.planting import blood, found, noise, plant, save

RATE = 5000


@pytest.mark.parametrize(
    ("rate", "layout", "subtype", "suffix"),
    [
        (3000, "iq", "PCM_24", "flac"),
        (4410, "qi", "PCM_U8", "wav"),
        (8000, "forward-reverse", "FLOAT", "wav"),
        (11025, "reverse-forward", "PCM_16", "flac"),
        (48000, "iq", "PCM_32", "wav"),
    ],
)
def test_measures_a_planted_embolus_in_any_form(tmp_path, rate, layout, subtype, suffix):
    signal = blood(10, rate)
    plant(signal, rate, 3.0, db=20, hz=900, ms=60)
    plant(signal, rate, 5.0, db=16, hz=-600)
    plant(signal, rate, 7.0, db=22, hz=120, ms=80, other_way=0.9)
    path = save(tmp_path / f"a.{suffix}", signal, rate, layout, subtype, full_scale=20, crosstalk=0.1)
    forward, reverse, knock = found(path).events
    assert [forward.kind, reverse.kind, knock.kind] == ["embolus", "embolus", "artifact"]
    assert forward.time_s == pytest.approx(3.0, abs=0.008)
    assert forward.intensity_db == pytest.approx(20, abs=1)
    assert forward.duration_ms == pytest.approx(48, abs=6)  # A Hann window is within 20 dB for 0.8 of its length.
    assert (forward.frequency_hz, reverse.frequency_hz) == pytest.approx((900, -600), abs=25)


def test_mono_goes_by_frequency_and_bandwidth(tmp_path):
    signal = blood(10, RATE)
    plant(signal, RATE, 3.0, db=18, hz=900)
    plant(signal, RATE, 5.0, db=22, hz=150, ms=80)
    signal[7 * RATE :][:400] += 12 * noise(400)
    events = found(save(tmp_path / "a.wav", signal, RATE, "mono")).events
    assert [event.objection for event in events] == ["", "low frequency", "broadband"]


def test_the_consensus_criteria_each_reject(tmp_path):
    signal = blood(12, RATE)
    plant(signal, RATE, 2.0, db=20, hz=800, other_way=0.9)
    plant(signal, RATE, 5.0, db=20, hz=70, ms=100)
    plant(signal, RATE, 8.0, db=20, hz=800, ms=500)
    events = found(save(tmp_path / "a.wav", signal, RATE)).events
    assert [event.objection for event in events] == ["both ways", "low frequency", "too long"]


def test_faint_emboli_are_found_and_speckle_over_the_threshold_is_not(tmp_path):
    signal, times = blood(120, RATE), np.arange(2, 118, 2.9)
    for number, time_s in enumerate(times):
        plant(signal, RATE, time_s, db=6 + number % 4, hz=400 + 10 * number)
    peaks = np.array([event.time_s for event in found(save(tmp_path / "a.wav", signal, RATE)).events])
    near = np.abs(peaks[:, None] - times) < 0.06
    assert near.any(axis=0).mean() >= 0.95
    assert near.any(axis=1).all()


def test_block_edges_neither_lose_nor_double_an_event(tmp_path):
    signal, times = blood(185, RATE), [0.1, 57.0, 59.5, 60.0, 60.5, 63.0, 119.99, 120.2, 180.01, 184.9]
    for time_s in times:
        plant(signal, RATE, time_s, db=15)
    findings = found(save(tmp_path / "a.wav", signal, RATE))
    assert [event.time_s for event in findings.events] == pytest.approx(times, abs=0.01)
    assert findings.usable.sum() == pytest.approx(185, abs=0.1)


def test_a_close_pair_is_two_events_and_a_beating_bubble_is_one(tmp_path):
    signal = blood(10, RATE)
    plant(signal, RATE, 3.0, db=25, ms=40)
    plant(signal, RATE, 3.08, db=15, ms=40)
    plant(signal, RATE, 6.0, db=25, hz=700, ms=150)
    plant(signal, RATE, 6.0, db=24, hz=740, ms=150)
    events = found(save(tmp_path / "a.wav", signal, RATE, full_scale=60)).events
    assert [event.time_s for event in events] == pytest.approx([3.0, 3.08, 6.0], abs=0.015)


def test_intensity_is_over_the_local_blood_through_drift_and_loss(tmp_path):
    signal, times = blood(70, RATE), [5, 25, 41, 62]
    for time_s in times:
        plant(signal, RATE, time_s, db=18)
    signal *= 10 ** (np.linspace(-8, 8, len(signal)) / 20)
    signal[30 * RATE : 40 * RATE] = 0.02 * noise(10 * RATE)
    signal[50 * RATE : 55 * RATE] = 0
    findings = found(save(tmp_path / "a.wav", signal, RATE))
    assert [event.time_s for event in findings.events] == pytest.approx(times, abs=0.01)
    assert [event.intensity_db for event in findings.events] == pytest.approx([18] * 4, abs=1.3)
    assert findings.usable.sum() == pytest.approx(55, abs=0.6)


@pytest.mark.parametrize("layout", ["iq", "forward-reverse"])
def test_a_bubble_that_clips_is_still_one_embolus(tmp_path, layout):
    signal = blood(10, RATE)
    plant(signal, RATE, 3.0, db=14)
    plant(signal, RATE, 6.0, db=42, ms=200)
    small, bubble = found(save(tmp_path / "a.wav", signal, RATE, layout, full_scale=8, crosstalk=0.05)).events
    assert (small.clipped, bubble.clipped, bubble.kind) == (False, True, "embolus")
    assert (bubble.time_s, bubble.frequency_hz) == pytest.approx((6.0, 700), rel=0.005)


def test_time_in_which_the_blood_itself_clips_is_not_usable(tmp_path):
    signal = blood(30, RATE)
    signal[10 * RATE : 20 * RATE] *= 12
    findings = found(save(tmp_path / "a.wav", signal, RATE, full_scale=10))
    assert findings.usable.sum() == pytest.approx(20, abs=1)
    assert not [event for event in findings.events if event.kind == "embolus"]


def test_hum_and_offset_do_not_count_as_blood(tmp_path):
    signal = blood(10, RATE)
    plant(signal, RATE, 4.0, db=18)
    signal += 3 + 4 * np.cos(2 * np.pi * 50 * np.arange(len(signal)) / RATE)
    (event,) = found(save(tmp_path / "a.wav", signal, RATE)).events
    assert event.intensity_db == pytest.approx(18, abs=1)


def test_an_aliased_embolus_keeps_its_speed_and_a_click_is_still_an_artifact(tmp_path):
    signal = blood(10, 3000, systolic_hz=2300)
    plant(signal, 3000, 2.9, db=18, hz=1900)
    signal[6 * 3000] += 38
    embolus, click = found(save(tmp_path / "a.wav", signal, 3000)).events
    assert (embolus.kind, click.kind) == ("embolus", "artifact")
    assert embolus.frequency_hz == pytest.approx(1900, abs=25)


def test_noise_with_no_flow_is_not_usable(tmp_path):
    findings = found(save(tmp_path / "a.wav", noise(10 * RATE), RATE))
    assert (findings.events, findings.usable.sum()) == ([], 0)


def test_memory_does_not_grow_with_the_recording(tmp_path):
    minute, peaks = blood(60, 3000, systolic_hz=1300), []
    for minutes in (3, 3, 15):  # The first run fills the caches.
        path = save(tmp_path / "a.wav", np.tile(minute, minutes), 3000)
        tracemalloc.start()
        found(path)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.1 * peaks[1]
