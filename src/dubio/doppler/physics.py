"""The Doppler equation."""

from dataclasses import dataclass

import numpy as np

SOUND_CM_S = 154_000.0
PAPER_PROBE_MHZ = 1.5


@dataclass(frozen=True)
class Probe:
    """A transducer's frequency, and the angle in degrees between its beam and the vessel."""

    mhz: float = PAPER_PROBE_MHZ
    angle: float = 0.0

    @property
    def hz_per_cm_s(self) -> float:
        """The Doppler shift for each cm/s of velocity.

        Examples
        --------
        >>> round(Probe(mhz=2, angle=60).hz_per_cm_s * 77)
        1000
        """
        return float(2e6 * self.mhz * np.cos(np.radians(self.angle)) / SOUND_CM_S)
