import numpy as np
import pytest
import torch

from dubio.methods.method import Task
from dubio.methods.second_opinion import SecondOpinion
from tests.planted import flipped, labels_of

COUNT = 4000


def weighed_up(skill, noise):
    """The opinion of a network whose logits favour the true class by `skill`, on labels with that much noise."""
    random = np.random.default_rng(0)
    truth = random.integers(10, size=COUNT)
    opinion = SecondOpinion(1, Task(None, labels_of(flipped(truth, noise, 10, random)), np.ones((1, COUNT), bool)))
    logits = torch.tensor(random.normal(size=(COUNT, 10)) + skill * np.eye(10)[truth])
    opinion.beliefs.values[0] = logits.softmax(dim=-1)
    opinion.weigh_up()
    return opinion.trust.item(), opinion.noise.item()


@pytest.mark.parametrize("noise", [0.1, 0.4])
def test_a_skilled_network_is_trusted_and_reads_off_the_noise(noise):
    assert weighed_up(4, noise) == pytest.approx((1, noise), abs=0.04)


@pytest.mark.parametrize("skill", [2.5, 4])
def test_on_right_labels_even_a_skilled_network_stays_with_cross_entropy(skill):
    assert weighed_up(skill, 0)[0] == 0


@pytest.mark.parametrize("skill", [0, 1])
def test_a_weak_network_is_not_trusted_though_it_disagrees_as_often(skill):
    assert weighed_up(skill, 0)[0] < 0.3
