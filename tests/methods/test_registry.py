"""What every method must do."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from dubio.inputs import Features
from dubio.labels import Votes
from dubio.methods.method import Task
from dubio.methods.registry import METHODS
from dubio.models.head import Head
from dubio.models.recipe import Recipe
from dubio.models.registry import Blueprint
from dubio.training import loop
from dubio.training.checkpoint import Checkpoint
from dubio.training.learner import Learner
from dubio.training.run import averaged
from dubio.training.settings import Settings
from tests.planted import clusters, flipped, labels_of

# TNF needs the neighbours of a slide's tile, and is tested with the slides.
NAMES = [name for name in METHODS if name != "tnf"]
VALUES, GIVEN, TRUTH = clusters(300, noise=0.2, gap=5)
EVERYONE = np.ones((1, 300), bool)


def predictions(method, given=GIVEN, trains=EVERYONE, hidden=0, scratch=None, **settings):
    blueprint = Blueprint("head", {"classes": 3, "scales": [0.5] * 8, "hidden": hidden, "penalties": [1e-3]})
    learner = Learner(Features(VALUES), blueprint, Settings(method, **settings))
    models = learner.learn(labels_of(given), trains, scratch)
    return [averaged(model.networks, learner.samples, np.arange(300)) for model in models]


@pytest.mark.parametrize("method", NAMES)
def test_it_learns_through_a_fifth_of_wrong_labels(method):
    assert (predictions(method)[0].argmax(axis=1) == TRUTH).mean() > 0.95


@pytest.mark.parametrize("method", NAMES)
def test_a_member_is_blind_to_the_labels_held_out_from_it(method):
    trains = np.stack([np.arange(300) >= 100, np.ones(300, bool)])
    changed = np.where(trains[0], GIVEN, (GIVEN + 1) % 3)
    before, after = (predictions(method, given, trains, epochs=3) for given in (GIVEN, changed))
    np.testing.assert_allclose(before[0], after[0], atol=1e-5)
    assert not np.allclose(before[1], after[1], atol=1e-2)


@pytest.mark.parametrize("method", NAMES)
def test_a_run_stopped_after_every_epoch_equals_an_unbroken_one(method, tmp_path, monkeypatch):
    unbroken, save, stops = predictions(method, hidden=8, epochs=3), Checkpoint.save, 0

    def save_and_stop(self, path):
        save(self, path)
        raise KeyboardInterrupt

    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(Checkpoint, "save", save_and_stop)
    for _ in range(20):
        try:
            resumed = predictions(method, hidden=8, epochs=3, scratch=tmp_path)
            break
        except KeyboardInterrupt:
            stops += 1
    assert stops >= 3
    np.testing.assert_array_equal(resumed, unbroken)


def trained(method, labels, epochs, rate):
    model = METHODS[method](lambda: Head(3, [0.5] * 8), Task(Features(VALUES), labels, EVERYONE))
    history = loop.Loop(model, torch.device("cpu")).run(model.stages(Recipe(epochs, 64, rate, schedule="constant")))
    return model, history


def test_elr_keeps_a_running_average_for_each_sample_and_logs_its_terms_apart():
    model, history = trained("elr", labels_of(GIVEN), epochs=2, rate=1e-12)
    belief = (1 - 0.7**2) / 3
    torch.testing.assert_close(model.beliefs.values, torch.full((1, 300, 3), belief))
    assert history[-1].terms["early learning"] == pytest.approx(3 * np.log(1 - belief), rel=1e-4)
    assert history[-1].terms["cross entropy"] == pytest.approx(np.log(3), rel=1e-4)


def test_cm_recovers_each_annotators_accuracy():
    random = np.random.default_rng(0)
    answers = np.concatenate([flipped(TRUTH, rate, 3, random) for rate in (0.05, 0.45)])
    votes = Votes(np.tile(np.arange(300), 2), np.repeat([0, 1], 300), answers, np.ones(600), ("careful", "careless"))
    model, _ = trained("cm", replace(labels_of(answers[:300]), votes=votes), epochs=60, rate=0.1)
    found = model.confusions.softmax(dim=-1).diagonal(dim1=-2, dim2=-1).mean(dim=-1)[0].tolist()
    assert found == pytest.approx((answers.reshape(2, 300) == TRUTH).mean(axis=1), abs=0.04)


@pytest.mark.parametrize("name", [name for name in METHODS if name != "tnf"])
def test_each_parameter_is_stepped_once(name):
    blueprint = Blueprint("fusion-compact", {"classes": 2, "channels": 2, "length": 200, "sample_rate": None})
    method = METHODS[name](blueprint.build, Task(None, labels_of([0, 1]), np.ones((1, 2), bool)))
    stepped = [id(each) for parameters, _ in method.parameter_groups() for each in parameters]
    assert sorted(stepped) == sorted(map(id, method.parameters()))
