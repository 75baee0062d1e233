import numpy as np
import pytest
from scipy.signal import welch

from dubio.doppler.simulation.echoes import Scene, draw_echo
from dubio.doppler.simulation.expert import expert_scores
from dubio.doppler.simulation.flow import Flow
from dubio.doppler.simulation.subjects import CLASSES, Subject

RATE = 8000
SUBJECT = Subject.draw(0, seed=0)


def test_blood_has_unit_power_and_reaches_the_shift_of_its_systolic_velocity():
    random = np.random.default_rng(0)
    speckle = Flow.draw(SUBJECT, 30, RATE, random).speckle(0, 30 * RATE, random)
    assert np.mean(np.abs(speckle) ** 2) == pytest.approx(1, abs=0.05)
    hz, power = welch(speckle, RATE, return_onesided=False)
    systolic_hz = 2 * 1.5e6 * SUBJECT.systolic_cm_s / 100 * np.cos(np.radians(SUBJECT.probe.angle)) / 1540
    assert power[hz < 0].sum() < 0.01 * power.sum()
    assert hz[power > 0.02 * power.max()].max() == pytest.approx(systolic_hz, rel=0.1)


@pytest.fixture(scope="module")
def echoes():
    random = np.random.default_rng(0)
    return {name: [draw_echo(name, Scene(SUBJECT, 60, RATE), random) for _ in range(150)] for name in CLASSES}


def test_an_echo_has_the_intensity_that_its_truth_states(echoes):
    for echo in (each for own in echoes.values() for each in own[:10]):
        peak = np.convolve(np.abs(echo.signal) ** 2, np.ones(32) / 32).max()
        assert 10 * np.log10(1 + peak) == pytest.approx(echo.intensity_db, abs=0.3)


def test_gas_is_louder_and_longer_than_solid_but_not_always(echoes):
    for measure in (lambda echo: echo.intensity_db, lambda echo: len(echo.signal) * echo.frequency_hz):
        gas, solid = (np.array([measure(echo) for echo in echoes[name]]) for name in ("gaseous", "solid"))
        assert 0.7 < (gas[:, None] > solid).mean() < 0.92


def test_the_expert_errs_mostly_where_in_doubt(echoes):
    random = np.random.default_rng(1)
    scores = np.array([expert_scores(echo, random) for name in CLASSES for echo in echoes[name]])
    right, sure = scores.argmax(axis=1) == np.repeat([0, 1, 2], 150), scores.max(axis=1) >= 0.9
    np.testing.assert_allclose(scores.sum(axis=1), 1)
    assert right[sure].mean() > 0.93
    assert right[~sure].mean() < 0.8
    assert 0.15 < (~sure).mean() < 0.45
