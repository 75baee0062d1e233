import struct

import numpy as np
import pytest
import soundfile

from dubio.base.errors import InputError
from dubio.doppler.detector import find_events
from dubio.doppler.recording import open_recording
from dubio.doppler.survey import survey
from tests.doppler.planting import blood, found, plant, save

RATE = 4000


@pytest.fixture(scope="module")
def signal():
    signal = blood(12, RATE)
    plant(signal, RATE, 2.0, db=18)
    return signal


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"time,label\n1,embolus\n", "not audio"),
        (b"RIFF\x24\x10\x00\x00WAVEfmt ", "truncated within its header"),
        (np.zeros((0, 2)), "no sound"),
        (np.zeros((3 * RATE, 2)), "is silent"),
        (np.full((3 * RATE, 2), 0.25), "is silent"),
        (np.eye(100, 2), "too short"),
        (np.eye(3 * RATE, 4), "4 channels"),
    ],
)
def test_says_what_is_wrong_with_a_file(tmp_path, content, message):
    path = tmp_path / "a.wav"
    path.write_bytes(content) if isinstance(content, bytes) else soundfile.write(path, content, RATE)
    with pytest.raises(InputError, match=f"a.wav.*{message}"):
        found(path)


@pytest.mark.parametrize("suffix", ["wav", "flac"])
def test_a_truncated_file_is_refused_unless_allowed(tmp_path, signal, suffix):
    path = save(tmp_path / f"a.{suffix}", signal, RATE)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=r"truncated.*--allow-truncated"):
        found(path)
    with open_recording(path, allow_truncated=True) as recording:
        findings = find_events(recording, survey(recording))
    assert [round(event.time_s, 1) for event in findings.events] == [2.0]
    assert findings.usable.sum() == pytest.approx(5.5, abs=0.7)


@pytest.mark.parametrize("container", ["RF64", "W64", "AIFF"])
def test_truncation_is_noticed_in_other_containers(tmp_path, signal, container):
    soundfile.write(path := tmp_path / "a.wav", signal.real / 100, RATE, format=container)
    with open_recording(path) as recording:
        assert not recording.truncated
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="truncated"):
        found(path)


def test_a_codec_that_cannot_seek_is_named_and_not_called_truncated(tmp_path, signal):
    soundfile.write(tmp_path / "a.wav", signal.real / 100, RATE, "GSM610")
    with pytest.raises(InputError, match=r"GSM 6\.10.*Export it"):
        found(tmp_path / "a.wav")


def test_a_file_that_was_written_to_a_pipe_is_whole(tmp_path, signal):
    content = bytearray(save(tmp_path / "a.wav", signal, RATE).read_bytes())
    for at in (4, content.index(b"data") + 4):
        struct.pack_into("<I", content, at, 0xFFFFFFFF)
    (tmp_path / "a.wav").write_bytes(content)
    assert found(tmp_path / "a.wav").usable.sum() == pytest.approx(12, abs=0.1)


@pytest.mark.parametrize("scale", [1e-7, 3e4])
def test_float_files_may_have_any_scale_and_values_that_are_no_numbers(tmp_path, signal, scale):
    channels = scale * np.stack([signal.real, signal.imag], axis=1)
    channels[8 * RATE : 9 * RATE] = np.nan
    soundfile.write(tmp_path / "a.wav", channels, RATE, "FLOAT")
    findings = found(tmp_path / "a.wav")
    assert [event.intensity_db for event in findings.events] == pytest.approx([18], abs=1)
    assert findings.usable.sum() == pytest.approx(11, abs=0.4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(24))
def test_any_odd_recording_is_analysed_or_refused(tmp_path, signal, seed):
    random = np.random.default_rng(seed)
    rate = int(random.choice([1000, 3001, 4000, 22050]))
    odd = signal[: int(rate * random.uniform(1, 2.1))].copy()
    start, stop = np.sort(random.integers(len(odd), size=2))
    kept = odd[start:stop].copy()
    odd[:] = [0, odd, np.sign(odd.real), np.exp(0.9j * np.arange(len(odd)))][seed % 4]
    odd[start:stop] = kept * random.choice([0, 1, 1e3])
    path = save(tmp_path / "a.wav", odd, rate, random.choice(["iq", "mono", "forward-reverse"]))
    try:
        findings = found(path)
    except InputError as error:
        assert "silent" in str(error)  # noqa: PT017
    else:
        assert 0 <= findings.usable.sum() <= len(odd) / rate + 1e-6
        assert all(np.isfinite([each.intensity_db, each.frequency_hz, each.one_way]).all() for each in findings.events)
