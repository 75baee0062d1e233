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
from dubio.training.heads import choose_head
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


@pytest.mark.parametrize("noise", [0, 0.15])
def test_an_operating_point_holds_on_the_labels_as_given(noise):
    values, given, _ = clusters(4000, classes=2, noise=noise, gap=1.5)
    labels = labels_of(given, split=np.where(np.arange(4000) < 2000, "train", "test"))
    fitted = fit(Features(values), labels, Settings(model="linear", positive=["1"], sensitivity=0.9))
    assert 0.88 < fitted.predictions.predicted[2000:][given[2000:] == 1].mean() < 0.94


def wide(noise):
    """Features that are too many for a table's models, so that they get a head."""
    return clusters(900, classes=6, noise=noise, features=90, gap=4.5)


@pytest.mark.parametrize(("noise", "reference", "expected"), [(0, False, 0), (0.3, False, 1), (0.3, True, 0)])
def test_a_head_is_robust_only_as_far_as_noise_shows(noise, reference, expected):
    values, given, _ = wide(noise)
    choice = choose_head(Features(values), labels_of(given), Settings(reference=reference), "linear")
    assert choice.robustness == pytest.approx(expected, abs=0.01)


def test_the_default_head_beats_cross_entropy_on_noisy_labels():
    values, given, truth = wide(0.4)
    auto, plain = (probabilities(values, labels_of(given), method=name, model="linear") for name in ("auto", "ce"))
    assert (auto.argmax(axis=1) == truth).mean() > (plain.argmax(axis=1) == truth).mean() + 0.03


@pytest.mark.parametrize("features", [4, 260])
def test_probabilities_reflect_the_prevalence_unless_balance_is_asked_for(features):
    random = np.random.default_rng(0)
    sick = (np.arange(1000) < 100).astype(int)
    values = random.normal(size=(1000, features)) + np.eye(2, features)[sick]
    plain, balanced = (probabilities(values, labels_of(sick), model="linear", balance=each) for each in (None, 1))
    assert plain[:, 1].mean() == pytest.approx(0.1, abs=0.005)
    assert balanced[:, 1].mean() > 0.3


def test_a_reference_standard_cannot_go_with_a_method_that_discounts_labels():
    with pytest.raises(InputError, match="--reference discounts no label"):
        Settings("gce", reference=True)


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
