"""A sound file whose header may not tell its length: one that was written as a stream, or cut short."""

import mmap
import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import soundfile

from dubio.base.arrays import FloatArray
from dubio.base.errors import InputError

MAX_VALUES = 2**25

_BLOCK_FRAMES = 1024
_UNKNOWN_FRAMES = 2**63 - 1
# libsndfile opens an uncompressed file that ends early, and says so only in its log. Long metadata fill the log
# before it comes to the sound's own size, and then the size of the whole file has to do.
_SHORT_CHUNK = re.compile(r"^\s*(data|SSND|Data Size|Riff size|riff|RIFF|FORM)\s*: (\d+) \(should be (\d+)\)", re.M)
_FULL_LOG = 2000


class Sound(soundfile.SoundFile):  # type: ignore[misc]
    """A file that is open for reading. `frames` is what its header promises, and `length` what it holds."""

    def __init__(self, path: Path) -> None:
        self._path = path
        super().__init__(path)
        if not self.frames and self.format in ("WAV", "WAVEX"):
            with path.open("rb") as file:
                content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
            # Some recorders leave the sizes at 0. libsndfile reads on to the end if the first size is 8.
            if int.from_bytes(content[4:8], "little") + 8 != len(content):
                content[4:8] = (8).to_bytes(4, "little")
                self.close()
                super().__init__(content)

    @property
    def can_seek(self) -> bool:
        """Whether its codec can start in the middle."""
        return bool(super().seekable())

    def seekable(self) -> bool:
        """False, or soundfile would seek after each read, which fails at the end of a streamed FLAC file."""
        return False

    @property
    def length(self) -> int:
        """How many frames can be read."""
        return self._extent[0]

    @property
    def truncated(self) -> bool:
        """Whether it ends early."""
        log = self.extra_info
        return self._extent[1] or any(
            int(held) < int(promised) and not _is_placeholder(int(promised))
            for chunk, promised, held in _SHORT_CHUNK.findall(log)
            if chunk not in ("RIFF", "FORM") or len(log) > _FULL_LOG
        )

    @cached_property
    def _extent(self) -> tuple[int, bool]:
        """How many frames can be decoded, and whether more should have followed."""
        if self.format != "FLAC":
            return self.frames, False
        # A decoder that has failed stays failed, so each try has its own.
        with suppress(soundfile.LibsndfileError), Sound(self._path) as file:
            if self.frames != _UNKNOWN_FRAMES and file.seek(self.frames - 1) >= 0 and len(file.read(1)):
                return self.frames, False
        count = 0
        with suppress(soundfile.LibsndfileError), Sound(self._path) as file:
            while block := len(file.read(_BLOCK_FRAMES, "int16")):
                count += block
            return count, count < self.frames < _UNKNOWN_FRAMES
        return count, True


def read_sound(path: Path) -> tuple[FloatArray, int]:
    """The (time, channels) float32 values of a whole file, and its sample rate."""
    try:
        with Sound(path) as file:
            check_size(path, file.length * file.channels)
            if file.truncated:
                raise InputError(f"{path} is truncated: it ends early. Copy it again.")
            return file.read(file.length, "float32", always_2d=True), file.samplerate
    except soundfile.LibsndfileError as error:
        raise InputError(f"{path} cannot be read as a signal: {error.error_string}") from error


def check_size(path: Path, values: int) -> None:
    """Refuse a signal that is too long to be one sample."""
    if values > MAX_VALUES:
        raise InputError(f"{path} holds {values:,} values, and the limit for one sample is {MAX_VALUES:,}. Cut it up.")


def _is_placeholder(size: int) -> bool:
    """Programs that write to a pipe cannot know the size, and promise about the most that the header can hold."""
    return size >= 2**62 or any(abs(size - most) <= 2**25 for most in (2**31, 2**32))
