"""Recordings with planted events, made in another way than the product's simulator makes them."""

import numpy as np
import soundfile
from scipy import fft

from dubio.doppler.detector import find_events
from dubio.doppler.recording import open_recording
from dubio.doppler.survey import survey


def noise(count, seed=0):
    return np.random.default_rng(seed).standard_normal(2 * count).view(complex) / np.sqrt(2)


def blood(seconds, rate, seed=0, systolic_hz=1800):
    """Power 1: a flat band of noise played faster and slower with the pulse, and louder in systole."""
    times = np.arange(round(seconds * rate)) / rate
    pulse = np.sin(np.pi * times / 0.83) ** 6
    position = 12 * np.cumsum(systolic_hz * (0.5 + 0.5 * pulse)) / rate
    count = fft.next_fast_len(int(position[-1]) + 2)
    cycles = fft.fftfreq(count, 1 / 12)
    band = fft.ifft(noise(count, seed) * ((cycles > 0.12) & (cycles < 1)))
    signal = np.interp(position, np.arange(count), band) * (1 + 0.3 * pulse)
    return signal / np.sqrt(np.mean(np.abs(signal) ** 2)) + 0.05 * noise(len(times), seed + 1000)


def plant(signal, rate, time_s, db, hz=700, ms=30, other_way=0.0):
    """Add a Hann-shaped tone whose peak, with blood of power 1, stands `db` over the blood."""
    times = np.arange(-round(ms * rate / 2000), round(ms * rate / 2000) + 1) / rate
    tone = np.exp(2j * np.pi * hz * times)
    burst = np.hanning(len(times)) * (tone + other_way * tone.conj()) / np.hypot(1, other_way)
    signal[round(time_s * rate) - len(times) // 2 :][: len(times)] += np.sqrt(10 ** (db / 10) - 1) * burst


def save(path, signal, rate, layout="iq", subtype="PCM_16", full_scale=40, crosstalk=0.0):
    if layout in ("forward-reverse", "reverse-forward"):
        spectrum, positive = fft.fft(signal), fft.fftfreq(len(signal)) > 0
        forward, reverse = fft.ifft(spectrum * positive).real, fft.ifft(spectrum * ~positive).real
        channels = [forward + crosstalk * reverse, reverse + crosstalk * forward][:: 1 if layout[0] == "f" else -1]
    else:
        channels = {"iq": [signal.real, signal.imag], "qi": [signal.imag, signal.real], "mono": [signal.real]}[layout]
    soundfile.write(path, (np.stack(channels, axis=1) / full_scale).clip(-1, 1), rate, subtype)
    return path


def found(path, layout="auto"):
    with open_recording(path) as recording:
        return find_events(recording, survey(recording, layout))
