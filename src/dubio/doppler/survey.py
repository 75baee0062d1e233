"""A first look at a whole recording: its layout, and what its blood usually looks like."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft

from dubio.base.arrays import Array, BoolArray, FloatArray
from dubio.base.errors import InputError, choose
from dubio.doppler.frames import WALL_HZ, Framing, mirrored
from dubio.doppler.layouts import LAYOUTS, Layout, recognise
from dubio.doppler.recording import Recording

_GLIMPSES = 60
_GLIMPSE_S = 1.0
# White noise has a contrast of about 0.07 over a second, and blood 0.5 or more.
_LEAST_CONTRAST = 0.13


@dataclass(frozen=True, eq=False)
class Survey:
    """What holds for a recording as a whole.

    Attributes
    ----------
    amplitude
        The blood's usual root-mean-square amplitude.
    contrast
        Its usual `flow_contrast`.
    spectrum
        Its usual share of power in each bin.
    cluttered
        Whether steady hum or wall echo outweighs the blood, and so must be filtered out.
    has_flow
        Whether there is anything but white noise.
    """

    layout: Layout
    framing: Framing
    amplitude: float
    contrast: float
    spectrum: FloatArray
    cluttered: bool
    has_flow: bool

    def signal(self, samples: FloatArray) -> Array:
        """A stretch of the recording as I/Q with no offset, in which the blood's usual power is 1."""
        signal = self.layout.convert(samples)
        signal -= signal.mean()
        signal *= np.float32(1 / self.amplitude)
        return _wall_filtered(signal, self.framing.sample_rate) if self.cluttered else signal

    @cached_property
    def flow_band(self) -> BoolArray:
        """The bins that blood reaches."""
        above_noise = self.spectrum - np.quantile(self.spectrum, 0.25)
        return np.asarray(above_noise >= 0.01 * np.sort(above_noise)[-3])

    @cached_property
    def shifts_hz(self) -> FloatArray:
        """Each bin's Doppler shift. Where systole runs past half the sample rate, its aliases are put back."""
        shifts, half = self.framing.frequencies_hz.copy(), self.framing.hop
        if self.layout.name in ("iq", "qi") and self.flow_band[half - 2 : half + 1].all():
            beyond = self.spectrum[half : half + 3 * half // 4]
            faded = beyond <= max(2 * beyond.min(), 0.01 * self.spectrum.max())
            shifts[half : half + np.argmax(faded) + 2] += self.framing.sample_rate
        return shifts


def flow_contrast(spectra: FloatArray, *, directional: bool) -> FloatArray:
    """How unlike noise each spectrum is, from 0 to 1. Noise is the same both ways; in mono, it is taken as flat."""
    if not directional:
        spectra = spectra[..., 1 : spectra.shape[-1] // 2]
    noise = mirrored(spectra) if directional else spectra.mean(axis=-1, keepdims=True)
    return np.asarray(np.abs(spectra - noise).sum(axis=-1) / (2 * spectra.sum(axis=-1)).clip(min=1e-30))


def survey(recording: Recording, layout_name: str = "auto") -> Survey:
    """Look at seconds from all over a recording. Any layout but "auto" overrides the one that they show."""
    layout = choose({"auto": None, **LAYOUTS}, layout_name, "layout")
    framing = Framing(recording.sample_rate)
    glimpses = _glimpses(recording)
    if glimpses.shape[2] == 1:
        if layout is not None and layout.directional:
            raise InputError(f"{recording.path} has one channel, so it cannot be {layout.name}. Leave the layout out.")
        layout = LAYOUTS["mono"]
    layout = layout or _layout(glimpses, framing)

    signals = np.stack([layout.convert(glimpse) for glimpse in glimpses])
    wall = np.abs(framing.frequencies_hz) < WALL_HZ
    usual = np.median(framing.powers(signals)[:, ::8], axis=(0, 1))
    cluttered = bool(usual[wall].sum() > max(0.3 * usual[~wall].sum(), 1.5 * wall.sum() * usual[~wall].max()))
    powers = framing.powers(_wall_filtered(signals, framing.sample_rate) if cluttered else signals)
    totals = powers.sum(axis=2)
    spectra = (powers / totals[..., None].clip(min=1e-30)).mean(axis=1)
    contrasts = flow_contrast(spectra, directional=layout.directional)
    flowing = contrasts >= 0.6 * np.quantile(contrasts, 0.95)
    spectrum = spectra[flowing].mean(axis=0)
    one_sided = spectrum if not layout.directional else np.concatenate([spectrum, spectrum])
    return Survey(
        layout,
        framing,
        amplitude=float(np.sqrt(np.median(totals[flowing].mean(axis=1)))),
        contrast=float(np.median(contrasts[flowing])),
        spectrum=spectrum,
        cluttered=cluttered,
        has_flow=bool(flow_contrast(one_sided, directional=False) >= _LEAST_CONTRAST),
    )


def _glimpses(recording: Recording) -> FloatArray:
    """The (glimpses, samples, channels) values, with no offset, of those that hold sound."""
    length = round(_GLIMPSE_S * recording.sample_rate)
    # A recording with sound in few places is looked at more closely before it is called silent.
    for most in (_GLIMPSES, 20 * _GLIMPSES):
        starts = np.linspace(0, recording.frames - length, min(most, recording.frames // length), dtype=int)
        read = (recording.read(start, start + length) for start in starts)
        if sounding := [glimpse for glimpse in read if (glimpse != glimpse[0]).any()][:_GLIMPSES]:
            return np.stack([glimpse - [channel.mean() for channel in glimpse.T] for glimpse in sounding], dtype="f4")
    raise InputError(f"{recording.path} is silent. Check the recorder's input, and the export.")


def _layout(glimpses: FloatArray, framing: Framing) -> Layout:
    above_wall = framing.frequencies_hz > 1.5 * WALL_HZ
    left, right = framing.spectra(glimpses.transpose(2, 0, 1))[:, :, ::2, above_wall].reshape(2, -1, above_wall.sum())
    # Loud frames are scaled down, so that artifacts have no more say than blood.
    loudness = np.hypot(np.linalg.norm(left, axis=1), np.linalg.norm(right, axis=1))[:, None].clip(min=1e-18)
    return recognise(left / loudness, right / loudness)


def _wall_filtered(signal: Array, sample_rate: int) -> Array:
    length = signal.shape[-1]
    spectrum = fft.fft(signal, fft.next_fast_len(length))
    shifts = np.abs(fft.fftfreq(spectrum.shape[-1], 1 / sample_rate))
    spectrum *= np.clip((shifts - 0.7 * WALL_HZ) / (0.6 * WALL_HZ), 0, 1).astype(np.float32)
    return np.asarray(fft.ifft(spectrum, overwrite_x=True)[..., :length])
