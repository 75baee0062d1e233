"""A sound file, read a stretch at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from dubio.base.arrays import FloatArray
from dubio.base.errors import InputError
from dubio.base.files import require_file
from dubio.inputs.sound import Sound

SAMPLE_RATES_HZ = (1_000, 384_000)
SHORTEST_S = 1.0
SIMULATED_MARK = "Simulated by dubio. No patient was recorded."

_CUT_SHORT = "Copy it again, or add --allow-truncated to analyse the part that is there."


@dataclass(frozen=True)
class Recording:
    """An open sound file.

    Attributes
    ----------
    frames
        How many samples of each channel can be read.
    truncated
        Whether its header promises more than that.
    """

    path: Path
    file: Sound
    frames: int
    truncated: bool = False

    @property
    def sample_rate(self) -> int:
        """In Hz."""
        return int(self.file.samplerate)

    @property
    def duration_s(self) -> float:
        """Its length."""
        return self.frames / self.sample_rate

    @property
    def simulated(self) -> bool:
        """Whether the file says that it came from the simulator."""
        return bool(self.file.comment == SIMULATED_MARK)

    def read(self, start: int, stop: int) -> FloatArray:
        """The (samples, channels) values between two samples, with zeros for what is no number."""
        # numpy turns 16-bit samples into floats several times as fast as libsndfile does.
        short = self.file.subtype == "PCM_16"
        try:
            self.file.seek(start)
            samples: FloatArray = self.file.read(stop - start, "int16" if short else "float32", True, fill_value=0)
        except soundfile.LibsndfileError as error:
            raise InputError(
                f"{self.path} is damaged after {start / self.sample_rate:.0f} s. Copy or export it again."
            ) from error
        if self.file.subtype in ("FLOAT", "DOUBLE"):
            samples[~np.isfinite(samples)] = 0
        return samples * np.float32(2**-15) if short else samples


@contextmanager
def open_recording(path: Path, *, allow_truncated: bool = False) -> Iterator[Recording]:
    """Open a mono or stereo WAV or FLAC file, or say what is wrong with it."""
    with _open(path) as file:
        if file.channels > 2:
            raise InputError(f"{path} has {file.channels} channels. Save each probe as a stereo file of its own.")
        if not SAMPLE_RATES_HZ[0] <= file.samplerate <= SAMPLE_RATES_HZ[1]:
            raise InputError(
                f"{path} has a sample rate of {file.samplerate:,} Hz. "
                f"Doppler audio must have {SAMPLE_RATES_HZ[0]:,} to {SAMPLE_RATES_HZ[1]:,} Hz."
            )
        if not file.can_seek:
            raise InputError(
                f"{path} is coded as {file.subtype_info}, which cannot be read in parts. Export it as PCM."
            )
        recording = Recording(path, file, file.length, file.truncated)
        if recording.truncated and not allow_truncated:
            raise InputError(f"{path} is truncated: it ends early, after {recording.duration_s:.1f} s. {_CUT_SHORT}")
        if not recording.frames:
            raise InputError(f"{path} is empty: it has a header and no sound.")
        if recording.duration_s < SHORTEST_S:
            raise InputError(
                f"{path} lasts {recording.duration_s:.2f} s, too short to tell the blood's level. "
                "Give the whole recording."
            )
        yield recording


def _open(path: Path) -> Sound:
    require_file(path, "a recording")
    if not path.stat().st_size:
        raise InputError(f"{path} is empty.")
    try:
        return Sound(path)
    except (soundfile.LibsndfileError, TypeError) as error:  # A TypeError asks for the format of a .raw file.
        raise InputError(
            f"{path} is not audio that can be read, or is truncated within its header. Export it as WAV or FLAC."
        ) from error
