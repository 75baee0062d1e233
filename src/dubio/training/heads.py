"""Choosing a head, its penalty and its robustness by cross-validation on the training labels, noisy as they are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from dubio.audit.noise_model import NoiseModel
from dubio.base.arrays import FloatArray, IntArray
from dubio.base.errors import choose
from dubio.base.seeds import generator
from dubio.inputs import Features
from dubio.labels import Labels, assign_folds
from dubio.labels.splits import divisible
from dubio.methods.auto import ROBUST_PENALTY_FACTOR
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
class HeadChoice:
    """Heads of one width that differ in their penalty; in the end, just one.

    Attributes
    ----------
    penalties
        For a linear head, multiples of ridge regression's, which follows the amount of data.
    robustness
        For the method `auto`: how far the labels are shown to be noisy.
    """

    hidden: int
    penalties: Sequence[float]
    robustness: float = 0.0

    def learner(self, components: Features, labels: Labels, settings: Settings, make: MakeLearner = Learner) -> Learner:
        """The learner of these heads."""
        rows = np.flatnonzero(labels.within("train"))
        values = torch.from_numpy(components.values[rows])
        ridge = 1.0 if self.hidden else _best_ridge(values, _divisible(labels).take(rows), settings.seed)
        options = {
            "classes": len(labels.classes),
            "scales": (values.square().mean(dim=0) + ridge).rsqrt().tolist(),
            "hidden": self.hidden,
            "penalties": [penalty * ridge for penalty in self.penalties],
        }
        return make(components, Blueprint("head", options), settings).with_robustness(self.robustness)


def head_learner(
    components: Features, labels: Labels, settings: Settings, kind: str | None = None, make: MakeLearner = Learner
) -> Learner:
    """A learner for the head that suits these principal components; of one `kind`, "linear" or "mlp", if given."""
    return choose_head(components, labels, settings, kind, make).learner(components, labels, settings, make)


def choose_head(
    components: Features, labels: Labels, settings: Settings, kind: str | None = None, make: MakeLearner = Learner
) -> HeadChoice:
    """The best linear head, unless the best with a hidden layer is clearly better."""
    families = {
        "linear": HeadChoice(0, choose(METHODS, settings.method, "method").penalty_factors),
        "mlp": HeadChoice(_HIDDEN_UNITS, _HIDDEN_PENALTIES),
    }
    entrants = {kind: choose(families, kind, "model for features")} if kind else dict(families)
    first, labels = next(iter(entrants.values())), _divisible(labels)
    rows = generator(settings.seed, "trial").permutation(np.flatnonzero(labels.within("train")))[:_TRIAL_ITEMS]
    trial = _Trial(Features(components.values[rows]), replace(labels.take(rows), split=None), settings, make)
    if not divisible(trial.labels):
        return replace(first, penalties=first.penalties[:1])
    if settings.method == "auto":
        linear = trial.pilot(families["linear"])
        adapted = {"linear": linear, "mlp": replace(families["mlp"], robustness=linear.robustness)}
        entrants = {name: adapted[name] for name in entrants}
    return trial.winner(list(entrants.values()))


@dataclass(frozen=True, eq=False)
class _Trial:
    """Cross-validation on some of the training items."""

    components: Features
    labels: Labels
    settings: Settings
    make: MakeLearner

    def pilot(self, linear: HeadChoice) -> HeadChoice:
        """Plain logistic regression, moved towards the robust head as far as its held-out predictions show noise."""
        log_p, labels = self._held_out(linear), self.labels
        best = int(np.einsum("cik,ik,i->c", log_p, labels.distributions, labels.weights).argmax())
        robustness = NoiseModel.fit(log_p[best], labels, labels.labelled, reference=self.settings.reference).certainty
        penalty = linear.penalties[best] ** (1 - robustness) * ROBUST_PENALTY_FACTOR**robustness
        return HeadChoice(0, [penalty], robustness)

    def winner(self, entrants: Sequence[HeadChoice]) -> HeadChoice:
        """The best of the first entrant's heads, unless the best of the second's is clearly better."""
        if sum(len(each.penalties) for each in entrants) == 1:
            return entrants[0]
        best = []
        for entrant in entrants:
            scores = self._agreement(self._held_out(entrant).argmax(axis=2))
            # Among equals, the strongest penalty.
            index = len(scores) - 1 - int(scores.mean(axis=1)[::-1].argmax())
            best.append((replace(entrant, penalties=[entrant.penalties[index]]), scores[index]))
        gain = best[-1][1] - best[0][1]
        return best[-1][0] if gain.mean() > _CLEAR_WIN * gain.std() / np.sqrt(len(gain)) else best[0][0]

    def _held_out(self, heads: HeadChoice) -> FloatArray:
        """(penalties, items, classes) log probabilities, each from a head that did not train on the item."""
        labels, count = self.labels, len(heads.penalties)
        learner = heads.learner(self.components, labels, self.settings, self.make)
        folds = assign_folds(labels, labels.labelled, _TRIAL_FOLDS, self.settings.seed)
        member_folds = np.repeat(np.arange(folds.max() + 1), count)
        log_p = np.zeros((count, *labels.distributions.shape))
        for member, learned in enumerate(learner.learn(labels, folds != member_folds[:, None])):
            held = np.flatnonzero(folds == member_folds[member])
            log_p[member % count, held] = averaged(learned.networks, learner.samples, held)
        return log_p

    def _agreement(self, predicted: IntArray) -> FloatArray:
        """The weighted share of each label that lies on the predicted class. A rare class counts for more."""
        scores = self.labels.distributions
        class_weights = scores.sum(axis=0).clip(min=1) ** -0.5
        return np.asarray(scores[np.arange(len(scores)), predicted] * self.labels.weights * (scores @ class_weights))


def _divisible(labels: Labels) -> Labels:
    """The labels, with a single patient's divided after all. That is only to choose a penalty, which scores nothing."""
    return labels if divisible(labels) else replace(labels, patients=None, copies=None)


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
