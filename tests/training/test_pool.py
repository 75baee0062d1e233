from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from dubio.base.errors import InputError
from dubio.inputs import Features
from dubio.labels import Labels, Noise, add_noise, hold_out, normalised
from dubio.methods.registry import METHODS
from dubio.training import pool
from dubio.training.crossfit import cross_fit
from dubio.training.heads import head_learner
from dubio.training.learner import Learner
from dubio.training.settings import Settings

RANDOM = np.random.default_rng(0)
FEATURES = Features(RANDOM.normal(size=(150, 6)) * np.arange(1, 7))
SCORES = np.exp(FEATURES.values[:, :3] + np.array([1.5, 0, 0])).astype(float)
LABELS = hold_out(Labels.of(normalised(SCORES), "abc"), "test", 0.2, 0)


def fit(method, rate, kind, make, labels=LABELS):
    labels = add_noise(labels, Noise(rate=rate))
    learner = head_learner(FEATURES, labels, Settings(method=method, epochs=4, balance=1), kind, make)
    return cross_fit(learner, labels, 0).predictions.probabilities


@pytest.fixture
def loops(monkeypatch):
    sizes, real = [], pool.Loop
    monkeypatch.setattr(
        pool, "Loop", lambda method, device: sizes.append(method.network.members) or real(method, device)
    )
    return sizes


@pytest.mark.parametrize(
    ("kind", "methods"), [("linear", sorted(METHODS.keys() - {"tnf"})), (None, ["ce", "auto"]), ("mlp", ["elr", "jsd"])]
)
def test_each_fit_gets_what_it_would_alone(kind, methods, loops):
    fits = [partial(fit, method, rate, kind) for method in methods for rate in (0, 0.4)]
    pooled = pool.together(fits)
    assert max(loops) >= 24
    assert np.abs(pooled[0] - pooled[1]).max() > 0.1
    for one, probabilities in zip(fits, pooled, strict=True):
        np.testing.assert_allclose(probabilities, one(Learner), atol=2e-3, err_msg=str(one.args))


def test_a_fit_that_diverges_fails_alone(monkeypatch):
    class Diverging(METHODS["ce"]):
        def forward(self, batch):
            return super().forward(replace(batch, inputs=batch.inputs * np.nan))

    def attempt(method, make):
        try:
            return fit(method, 0, "linear", make)
        except InputError as error:
            return str(error)

    monkeypatch.setitem(METHODS, "gce", Diverging)
    good, bad = pool.together([partial(attempt, "ce"), partial(attempt, "gce")])
    np.testing.assert_allclose(good, fit("ce", 0, "linear", Learner), atol=2e-3)
    assert "diverged" in bad
