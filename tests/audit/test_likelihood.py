import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import softmax

from dubio.audit.evidence import Evidence
from dubio.audit.likelihood import Likelihood
from tests.planted import clusters, labels_of

VALUES, GIVEN, _ = clusters(1500, classes=3, noise=0.2, gap=2.5)
NOISE = 0.7 * np.eye(3) + 0.1


def likelihood_of(logits):
    labels = labels_of(GIVEN)
    return Likelihood(Evidence.of(logits.astype(float), labels, labels.labelled), weight=1, clustering_weight=50)


def test_scoring_finds_the_maximum_that_a_search_without_gradients_does():
    likelihood = likelihood_of(VALUES[:, :3] + [1, 0, 0])
    agreeing = NOISE[:, likelihood.evidence.predicted]
    outcome = np.where(likelihood.evidence.disagrees, 1 - agreeing, agreeing)
    searched = minimize(lambda point: -likelihood._evaluate(outcome, point)[0], [0.5, 0.5], method="Nelder-Mead")
    assert likelihood.maximise(outcome, np.zeros(2))[0] == pytest.approx(-searched.fun, abs=0.05)


def test_the_clustering_asks_for_sharper_logits_only_where_a_model_has_learned_the_noise():
    exact = 2.5 * VALUES[:, :3]
    learned = np.log(softmax(exact, axis=1) @ NOISE)
    gains = [
        np.diff([likelihood_of(each).of_logits(np.array([scale, 0])) for scale in (0, 1.5)])
        for each in (exact, learned)
    ]
    assert gains[0] < 0 < 20 < gains[1]
