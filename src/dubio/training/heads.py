"""Choosing a head and its penalty by cross-validation on the training labels, noisy as they are."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch

from dubio.base.arrays import FloatArray, IntArray
from dubio.base.errors import choose
from dubio.base.seeds import generator
from dubio.inputs import Features
from dubio.labels import Labels, assign_folds
from dubio.labels.splits import divisible
from dubio.methods.registry import METHODS
from dubio.models.registry import Blueprint
from dubio.training.learner import Learner
from dubio.training.run import averaged
from dubio.training.settings import Settings

MakeLearner = Callable[[Features, Blueprint, Settings], Learner]

_HIDDEN_UNITS = 64
_HIDDEN_PENALTIES = (5e-4, 2.5e-3, 1e-2)
_RIDGES = torch.logspace(-3, 1.5, 10)
_TRIAL_ITEMS = 4000
_TRIAL_FOLDS = 3
# A hidden layer must agree with the held-out labels more often than a linear head, by this many standard errors.
_CLEAR_WIN = 1.5


@dataclass(frozen=True)
class _Candidate:
    """A head; a linear one's penalty is a multiple of ridge regression's, and so follows the amount of data."""

    hidden: int
    penalty: float


def head_learner(
    components: Features, labels: Labels, settings: Settings, kind: str | None = None, make: MakeLearner = Learner
) -> Learner:
    """A learner for the head that suits these principal components; of one `kind`, "linear" or "mlp", if given."""
    factors = choose(METHODS, settings.method, "method").penalty_factors
    families = {
        "linear": [_Candidate(0, factor) for factor in factors],
        "mlp": [_Candidate(_HIDDEN_UNITS, penalty) for penalty in _HIDDEN_PENALTIES],
    }
    entrants = [choose(families, kind, "model for features")] if kind else list(families.values())
    if not divisible(labels):
        labels = replace(labels, patients=None, copies=None)  # To choose a penalty, which scores nothing.
    winner = entrants[0][0] if sum(map(len, entrants)) == 1 else _trial(entrants, components, labels, settings, make)
    return _learner([winner], components, labels, settings, make)


def _learner(
    family: list[_Candidate], components: Features, labels: Labels, settings: Settings, make: MakeLearner
) -> Learner:
    rows = np.flatnonzero(labels.within("train"))
    values, hidden = torch.from_numpy(components.values[rows]), family[0].hidden
    ridge = 1.0 if hidden else _best_ridge(values, labels.take(rows), settings.seed)
    options = {
        "classes": len(labels.classes),
        "scales": (values.square().mean(dim=0) + ridge).rsqrt().tolist(),
        "hidden": hidden,
        "penalties": [candidate.penalty * ridge for candidate in family],
    }
    return make(components, Blueprint("head", options), settings)


def _best_ridge(values: torch.Tensor, labels: Labels, seed: int) -> float:
    """The penalty with the least held-out error in ridge regression, which has a closed form for all at once."""
    folds = torch.from_numpy(assign_folds(labels, labels.labelled, 5, seed))
    targets = torch.from_numpy(labels.distributions - labels.distributions.mean(axis=0)).float()
    roots = torch.from_numpy(labels.weights / labels.weights.mean()).float().sqrt()[:, None]
    values, targets = (values - values.mean(dim=0)) * roots, targets * roots
    parts = [(values[folds == fold], targets[folds == fold]) for fold in folds.unique()]
    grams, moments = [x.T @ x for x, _ in parts], [x.T @ y for x, y in parts]
    all_grams, all_moments = torch.stack(grams).sum(dim=0), torch.stack(moments).sum(dim=0)
    errors = torch.zeros(len(_RIDGES))
    for (held, _), gram, moment in zip(parts, grams, moments, strict=True):
        energies, vectors = torch.linalg.eigh(all_grams - gram)
        shrinkage = energies.clamp(min=0) + _RIDGES[:, None] * (len(values) - len(held))
        weights = vectors @ ((vectors.T @ (all_moments - moment)) / shrinkage[..., None])
        errors += (weights * (gram @ weights - 2 * moment)).sum(dim=(1, 2))
    return float(_RIDGES[errors.argmin()])


def _trial(
    entrants: list[list[_Candidate]], components: Features, labels: Labels, settings: Settings, make: MakeLearner
) -> _Candidate:
    """The best of the first family, unless the best of the second is clearly better."""
    rows = generator(settings.seed, "trial").permutation(np.flatnonzero(labels.within("train")))[:_TRIAL_ITEMS]
    components, labels = Features(components.values[rows]), replace(labels.take(rows), split=None)
    if not divisible(labels):
        return entrants[0][0]
    folds = assign_folds(labels, labels.labelled, _TRIAL_FOLDS, settings.seed)
    best = []
    for family in entrants:
        scores = _agreement(_learner(family, components, labels, settings, make), len(family), labels, folds)
        # Among equals, the strongest penalty.
        index = len(family) - 1 - int(scores.mean(axis=1)[::-1].argmax())
        best.append((family[index], scores[index]))
    gain = best[-1][1] - best[0][1]
    return best[-1][0] if gain.mean() > _CLEAR_WIN * gain.std() / np.sqrt(len(gain)) else best[0][0]


def _agreement(learner: Learner, candidates: int, labels: Labels, folds: IntArray) -> FloatArray:
    """(candidates, items): the weighted share of each label that lies on the class predicted without it."""
    member_folds = np.repeat(np.arange(folds.max() + 1), candidates)
    scores = np.zeros((candidates, len(labels)))
    for member, learned in enumerate(learner.learn(labels, folds != member_folds[:, None])):
        held = np.flatnonzero(folds == member_folds[member])
        predicted = averaged(learned.networks, learner.samples, held).argmax(axis=1)
        scores[member % candidates, held] = labels.distributions[held, predicted]
    class_weights = labels.distributions.sum(axis=0).clip(min=1) ** -learner.settings.balance
    return np.asarray(scores * labels.weights * (labels.distributions @ class_weights))
