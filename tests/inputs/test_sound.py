import struct

import numpy as np
import pytest
import soundfile

from dubio import InputError
from dubio.doppler.clips import read_clip
from dubio.doppler.recording import open_recording
from dubio.inputs.sound import read_sound
from tests.doppler.planting import blood, found, plant, save

RATE = 4000
NOISE = np.random.default_rng(0).integers(-9000, 9000, (12288, 2)) / 2**15


def streamed(path, sizes=None):
    """Take the length out of a file's header, as a program that writes to a pipe must."""
    content = bytearray(path.read_bytes())
    if sizes is None:
        content[12:18], content[21], content[22:42] = bytes(6), content[21] & 0xF0, bytes(20)
    else:
        order, chunk = ("<I", b"data") if content.startswith(b"RIFF") else (">I", b"SSND")
        for at, size in zip((4, content.index(chunk) + 4), sizes, strict=True):
            struct.pack_into(order, content, at, size)
    path.write_bytes(content)
    return path


STREAMS = [
    ("FLAC", None),
    *(("WAV", (size, size)) for size in (0, 0x7FFF0000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF)),
    ("WAV", (36, 0)),
    ("WAVEX", (0, 0)),
    *(("AIFF", (size, size)) for size in (0, 0x7F000008, 0xFFFFFFFF)),
]


@pytest.mark.parametrize("length", [12288, 5001])  # The first fills FLAC's last block.
@pytest.mark.parametrize(("container", "sizes"), STREAMS)
def test_a_stream_is_read_to_its_last_sample(tmp_path, container, sizes, length):
    soundfile.write(path := tmp_path / "a", NOISE[:length], RATE, format=container)
    content = streamed(path, sizes).read_bytes()
    np.testing.assert_array_equal(read_sound(path)[0], NOISE[:length])
    with open_recording(path) as recording:
        assert recording.frames == length
        for start in (length - 1, 100, 0):
            np.testing.assert_array_equal(recording.read(start, length), NOISE[start:length])
    assert path.read_bytes() == content


@pytest.mark.parametrize(("suffix", "sizes"), [("flac", None), ("wav", (0, 0))])
def test_a_streamed_recording_gives_the_same_events(tmp_path, suffix, sizes):
    plant(signal := blood(6, RATE), RATE, 2.0, db=18)
    expected = found(path := save(tmp_path / f"a.{suffix}", signal, RATE)).events
    assert found(streamed(path, sizes)).events == expected != []


@pytest.mark.parametrize("read", [read_sound, read_clip])
@pytest.mark.parametrize("comment", ["", "long " * 400])
@pytest.mark.parametrize("container", ["WAV", "AIFF", "FLAC"])
def test_a_clip_that_is_cut_short_is_refused(tmp_path, container, comment, read):
    with soundfile.SoundFile(path := tmp_path / "a", "w", RATE, 2, format=container) as file:
        if comment:
            file.comment = comment
        file.write(NOISE)
    assert len(read(path)[0]) == len(NOISE)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="is truncated"):
        read(path)


def test_a_stream_that_is_cut_short_is_read_only_if_allowed(tmp_path):
    soundfile.write(path := tmp_path / "a.flac", NOISE, RATE)
    path.write_bytes(streamed(path).read_bytes()[:-100])
    with pytest.raises(InputError, match="is truncated"):
        read_sound(path)
    with open_recording(path, allow_truncated=True) as recording:
        assert recording.truncated
        np.testing.assert_array_equal(recording.read(0, recording.frames), NOISE[:8192])


def test_a_long_recording_that_is_cut_short_is_not_taken_for_a_stream(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", NOISE, RATE)
    with pytest.raises(InputError, match="is truncated"):
        read_sound(streamed(path, (3 * 10**9 + 36, 3 * 10**9)))
