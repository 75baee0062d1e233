from dataclasses import replace

import numpy as np
import pytest
import torch

from dubio import InputError
from dubio.inputs import Features
from dubio.labels import Labels
from dubio.metrics import hellinger
from dubio.models.recipe import Recipe
from dubio.training.fitting import fit
from dubio.training.optimiser import Optimiser
from dubio.training.settings import Settings
from tests.planted import clusters, flipped, labels_of


def probabilities(values, labels, **settings):
    return fit(Features(values), labels, Settings(**settings)).predictions.probabilities


def test_a_curved_boundary_gets_a_hidden_layer():
    random = np.random.default_rng(0)
    values = random.normal(size=(600, 4))
    truth = (values[:, 0] * values[:, 1] > 0).astype(int)
    assert (probabilities(values, labels_of(flipped(truth, 0.1, 2, random))).argmax(axis=1) == truth).mean() > 0.88


def test_a_rare_class_survives_labels_that_are_mostly_wrong():
    random = np.random.default_rng(0)
    truth = (np.arange(1500) < 60).astype(int)
    values = random.normal(size=(1500, 6)) + 1.6 * truth[:, None]
    found = probabilities(values, labels_of(flipped(truth, 0.1, 2, random)), model="linear").argmax(axis=1)
    assert found[:60].mean() > 0.75
    assert found[60:].mean() < 0.02


def test_the_default_keeps_an_experts_doubt_where_cross_entropy_loses_it():
    values = np.random.default_rng(0).normal(size=(400, 3))
    expert = torch.tensor(values).softmax(dim=1).numpy()
    labels = Labels.of(expert, "abc")
    auto, ce = (
        hellinger(probabilities(values, labels, method=name, model="linear"), expert) for name in ("auto", "ce")
    )
    assert auto.mean() < 0.03 < ce.mean()


def test_the_seed_decides_the_run_and_test_labels_do_not():
    values, given, _ = clusters(120, noise=0.2)
    labels = labels_of(given, split=np.where(np.arange(120) < 90, "train", "test"))
    spoiled = replace(labels, distributions=np.r_[labels.distributions[:90], labels.distributions[90:, ::-1]])
    state = torch.get_rng_state()
    first, second = (probabilities(values, each, epochs=5) for each in (labels, spoiled))
    np.testing.assert_array_equal(first, second)
    assert not np.array_equal(first, probabilities(values, labels, epochs=5, seed=1))
    assert torch.equal(state, torch.get_rng_state())


def test_labels_that_only_a_patients_identity_explains_cannot_be_predicted():
    random = np.random.default_rng(0)
    patients = np.repeat(np.arange(60), 5)
    values = random.normal(size=(60, 80))[patients] + random.normal(size=(300, 80)) / 10
    agreement = [
        (probabilities(values, labels_of(patients % 2, **fields), model="linear").argmax(axis=1) == patients % 2).mean()
        for fields in ({"patients": patients}, {})
    ]
    assert agreement[0] < 0.7 < 0.95 < agreement[1]


def test_an_operating_point_sees_through_wrong_labels():
    values, given, truth = clusters(1500, classes=2, noise=0.15, gap=2.5)
    fitted = fit(Features(values), labels_of(given), Settings(model="linear", positive=["1"], sensitivity=0.98))
    assert fitted.predictions.predicted[truth == 1].mean() > 0.965
    assert fitted.predictions.predicted[truth == 0].mean() < 0.3


def test_a_diverged_loss_ends_in_advice():
    values, given, _ = clusters(60)
    with pytest.raises(InputError, match=r"diverged .* --learning-rate"):
        probabilities(values, labels_of(given), model="mlp", learning_rate=1e30)


def test_adam_is_torchs_own():
    ours, theirs = (torch.nn.Parameter(torch.arange(6.0).view(2, 3)) for _ in range(2))
    optimiser = Optimiser([([ours], 1.0)], Recipe(1, 2, learning_rate=0.1, weight_decay=0.05))
    reference = torch.optim.AdamW([theirs], lr=0.1, weight_decay=0.05)
    for _ in range(5):
        (ours.sin().sum() + theirs.sin().sum()).backward()
        optimiser.step(1.0)
        reference.step()
        reference.zero_grad()
    torch.testing.assert_close(ours, theirs)


def test_the_noam_schedule_is_the_printed_one():
    recipe = Recipe(1, 2, learning_rate=2000**-0.5, schedule="noam", warm_up=2000)
    for step in (1, 500, 2000, 9000):
        assert recipe.learning_rate * recipe.rate(step - 1, 10_000) == pytest.approx(min(step**-0.5, step * 2000**-1.5))
