"""Noticing a sound file that was cut short."""

import re

import soundfile

# libsndfile opens a WAV, AIFF, RF64 or Wave64 file that ends early, and says so only in its log.
# Programs that write to a pipe cannot know the length, and promise about the most that the header can hold.
_UNKNOWN_BYTES = {"data": 0x7FFFF000, "SSND": 0x7F000000, "Riff size": 2**62, "riff": 2**62}
_ENDS_EARLY = re.compile(rf"^\s*({'|'.join(_UNKNOWN_BYTES)})\s*: (\d+) \(should be (\d+)\)", re.MULTILINE)


def ends_early(file: soundfile.SoundFile) -> bool:
    """Whether an uncompressed file holds less than its header promises."""
    chunks = _ENDS_EARLY.findall(file.extra_info)
    return any(int(held) < int(promised) < _UNKNOWN_BYTES[chunk] for chunk, promised, held in chunks)
