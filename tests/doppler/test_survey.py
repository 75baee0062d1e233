import numpy as np
import pytest
import soundfile

from dubio.base.errors import InputError
from dubio.doppler.layouts import LAYOUTS
from dubio.doppler.recording import open_recording
from dubio.doppler.survey import survey
from tests.doppler.planting import blood, found, noise, plant, save

RATE = 5000


def layout_of(path, name="auto"):
    with open_recording(path) as recording:
        return survey(recording, name).layout.name


@pytest.mark.parametrize("layout", LAYOUTS)
def test_recognises_each_layout_despite_loud_artifacts_and_a_second_vessel(tmp_path, layout):
    signal = blood(8, RATE) + 0.6 * blood(8, RATE, seed=5, systolic_hz=1000).conj()
    signal[RATE : 3 * RATE] += 10 * noise(2 * RATE).real * (1 + 1j)
    assert layout_of(save(tmp_path / "a.wav", signal, RATE, layout, crosstalk=0.2)) == layout


@pytest.mark.parametrize("right", [1, -1, 0.5, 0])
def test_one_signal_in_two_channels_is_mono(tmp_path, right):
    soundfile.write(tmp_path / "a.wav", np.outer(blood(4, RATE).real / 8, [1, right]), RATE)
    assert layout_of(tmp_path / "a.wav") == "mono"


def test_a_named_layout_overrides_the_signal(tmp_path):
    signal = blood(8, RATE)
    plant(signal, RATE, 4.0, db=18, hz=700)
    (event,) = found(save(tmp_path / "a.wav", signal, RATE, "iq"), "qi").events
    assert (event.kind, event.frequency_hz) == ("embolus", pytest.approx(-700, abs=20))


def test_one_channel_cannot_be_given_a_direction(tmp_path):
    with pytest.raises(InputError, match="one channel"):
        layout_of(save(tmp_path / "a.wav", blood(2, RATE), RATE, "mono"), "iq")


@pytest.mark.parametrize("layout", [each for each in LAYOUTS.values() if each.directional], ids=lambda each: each.name)
def test_storing_and_converting_give_the_signal_back(layout):
    times = np.arange(40_000) / RATE
    signal = np.exp(2j * np.pi * 700 * times) + 0.3 * np.exp(-2j * np.pi * 400 * times)
    np.testing.assert_allclose(layout.convert(layout.store(signal))[500:-500], signal[500:-500], atol=0.01)
