import math

import numpy as np
import pytest
import torch
from scipy.signal import ShortTimeFFT

from dubio.inputs.signals import SignalPreprocessing, Signals
from dubio.inputs.spectrogram import spectrogram_db
from dubio.models.doppler import NETWORKS
from dubio.models.doppler.descriptors import are_doppler_clips, describe, described
from dubio.models.doppler.spectra import two_sided_power
from tests.doppler.planting import blood, noise, plant


def build(name, channels=2, length=1400):
    torch.manual_seed(0)
    return NETWORKS[name](classes=3, channels=channels, length=length, sample_rate=5600)


def channels_of(*signals):
    return torch.tensor(np.stack([[signal.real, signal.imag] for signal in signals]), dtype=torch.float32)


@pytest.mark.parametrize(("name", "count"), [("cnn2d", 1_681_923), ("transformer", 766_271)])
def test_the_papers_networks_have_its_parameter_counts(name, count):
    assert sum(parameter.numel() for parameter in build(name).parameters()) == count


def test_the_recipes_are_the_papers():
    cnn, noam = build("cnn2d"), build("transformer").recipe("ce", 970)
    assert [cnn.recipe(method, 970).learning_rate for method in ("ce", "jsd")] == [1e-3, 1e-4]
    assert (cnn.recipe("ce", 970).epochs, noam.epochs, noam.batch_size) == (50, 150, 32)
    for step in (1, 500, 2000, 4500):
        expected = 0.1 * 128**-0.5 * min(step**-0.5, step * 2000**-1.5)
        assert noam.learning_rate * noam.rate(step - 1, 4650) == pytest.approx(expected)


def test_both_spectrograms_agree_with_scipy():
    signal = noise(400)
    transform = ShortTimeFFT(np.blackman(128), 8, 1, fft_mode="centered")
    expected = transform.spectrogram(signal, p0=8, p1=43)
    np.testing.assert_allclose(spectrogram_db(signal), 10 * np.log10(expected), atol=1e-6)
    np.testing.assert_allclose(two_sided_power(channels_of(signal), 128, 8)[0, 0], expected, atol=1e-3)


@pytest.mark.parametrize("name", NETWORKS)
@pytest.mark.parametrize(("channels", "length"), [(1, 900), (3, 10)])
def test_takes_any_signal_at_any_gain_and_averages_its_windows(name, channels, length):
    network, signal = build(name, channels, length).eval(), torch.randn(1, channels, length)
    for parameter in network.parameters():
        parameter.data += 0.01 * torch.randn_like(parameter)
    with torch.no_grad():
        once, twice = network(signal), network(torch.cat([1e-4 * signal.repeat(1, 1, 2), 0 * signal.repeat(1, 1, 2)]))
    assert once.shape == (1, 1, 3)
    assert twice.isfinite().all()
    torch.testing.assert_close(twice[:, :1], once, atol=2e-3, rtol=1e-3)


def test_the_fused_loss_moves_only_the_weights_of_each_class():
    network = build("fusion-compact")
    logits = network(torch.randn(4, 2, 1400))
    logits[-1].log_softmax(dim=-1)[:, 0].sum().backward()
    assert logits.shape == (3, 4, 3)
    assert [name for name, each in network.named_parameters() if each.grad is not None and each.grad.any()] == [
        "weights"
    ]


@pytest.mark.parametrize("rate", [5600, 44100])
def test_descriptors_follow_the_physics_at_any_sample_rate(rate):
    clips = [blood(0.25, rate) for _ in range(5)]
    for clip, change in zip(clips, [{}, {"db": 30}, {"ms": 120}, {"hz": 1600}, {"other_way": 1}], strict=True):
        plant(clip, rate, 0.125, **{"db": 20, "ms": 60, "hz": 800} | change)
    plain, loud, long, fast, both = describe(channels_of(*clips))
    assert (loud - plain)[0] == pytest.approx(math.log(10), abs=0.3)
    assert (long - plain)[1] == pytest.approx(math.log(2), abs=0.15)
    assert (fast - plain)[3] == pytest.approx(math.log(2), abs=0.1)
    assert (plain[8], both[8]) == pytest.approx((0, 1), abs=0.15)


def test_only_short_signals_in_quadrature_are_doppler_clips():
    def judge(signal, rate=5600):
        arrays = list(channels_of(signal).numpy())
        return are_doppler_clips(Signals([None], arrays, SignalPreprocessing(2, 1400, rate)))

    flow = blood(0.25, 5600)
    assert judge(flow)
    assert not any([judge(flow, rate=300), judge(flow, rate=None), judge(noise(1400)), judge(flow.real * (1 + 0.5j))])


def test_measures_taken_beforehand_give_the_logits_of_the_signals_even_short_ones():
    arrays = [np.random.default_rng(length).standard_normal((2, length), np.float32) for length in (1400, 700, 1390)]
    signals, network = Signals([None] * 3, arrays, SignalPreprocessing(2, 1400, 5600)), build("descriptors")
    torch.nn.init.normal_(network.classifier[1].weight)
    direct, beforehand = (network.predict(each, np.arange(3)) for each in (signals, described(signals)))
    np.testing.assert_allclose(beforehand, direct, atol=1e-4)
