"""Training a table's models in folds, and weighing them by how well they predict held-out labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from dubio.base.arrays import BoolArray, FloatArray
from dubio.base.errors import InputError, choose
from dubio.inputs import Features
from dubio.labels import Labels, assign_folds
from dubio.methods.method import Task
from dubio.models.head import Head
from dubio.models.registry import Blueprint
from dubio.models.tabular import TabularNetwork
from dubio.models.trees import Trees
from dubio.training.devices import find_device
from dubio.training.heads import HeadChoice, choose_head
from dubio.training.learner import Learned, Learner
from dubio.training.settings import Settings
from dubio.training.tabular.folds import Fold, encode, held_out_loss
from dubio.training.tabular.regression import fit_regressions, held_out_logits

TABULAR_MODELS = ("linear", "mlp", "trees")

# Past this many columns × classes, plain numbers are taken for an encoder's features, where trees are slow and weak.
# So they are past this many rows × columns × classes, for which the folds take about a minute.
_MOST_WEIGHTS, _MOST_PRODUCTS = 500, 15_000_000
_MOST_WEIGHTS_FOR_TREES = 5000
# Where trees leave less than this share of the regression's loss, the columns interact, and a hidden layer is tried.
_INTERACTING = 0.8
_INNER_FOLDS = 5


def is_tabular(features: Features, labels: Labels, settings: Settings) -> bool:
    """Whether features get a `TabularLearner`, and not a head on their principal components."""
    if settings.model is not None:
        choose(dict.fromkeys(TABULAR_MODELS), settings.model, "model for features")
    if settings.model == "trees" and settings.method != "auto":
        raise InputError(f"Trees are not trained with the method {settings.method}. Leave out --method or --model.")
    form = features.preprocessing
    small = form.count * len(labels.classes) <= min(_MOST_WEIGHTS, _MOST_PRODUCTS / len(features))
    narrow = small and settings.method == "auto" and settings.model != "mlp"
    return narrow or settings.model == "trees" or bool(form.categories) or bool(np.isnan(features.values).any())


@dataclass(frozen=True, eq=False)
class TabularLearner(Learner):
    """Stacks logistic regressions and boosted trees for the method `auto`, and trains a head for any other.

    Each model has an encoding of its own, so its blueprint is known only once it is trained.
    """

    samples: Features

    @classmethod
    def of(cls, features: Features, labels: Labels, settings: Settings) -> "TabularLearner":
        """The learner for these features."""
        return cls(features, Blueprint("tabular", {"classes": len(labels.classes)}), settings)

    def learn(self, labels: Labels, trains: BoolArray, scratch: Path | None = None) -> list[Learned]:
        """A model for each row of `trains`. What some of them hold out decides the penalties, rounds and shares."""
        find_device(self.settings.device)  # Only a head would use it, but a wrong name is an error for all.
        task = Task(self.samples, labels, np.atleast_2d(trains.any(axis=0)), balance=self.settings.balance or 0)
        every = np.vstack([trains, *([self._inner_folds(task)] if trains[:, task.rows].all() else [])])
        folds, settings = [Fold.of(task, own) for own in every], self.settings
        stacks = settings.method == "auto" and settings.model != "mlp"
        has_trees = self.samples.preprocessing.count * len(labels.classes) <= _MOST_WEIGHTS_FOR_TREES

        logits: dict[str, list[FloatArray]] = {}
        regressions, boosting, heads = {}, None, None
        if stacks and settings.model != "trees":
            regressions = {name: fit_regressions(folds, ranks=name == "ranks") for name in ("values", "ranks")}
            logits = {name: list(map(held_out_logits, folds, weights)) for name, weights in regressions.items()}
        if stacks and (settings.model == "trees" or (settings.model is None and has_trees)):
            from dubio.training.tabular.boosting import Boosting

            boosting = Boosting(folds, settings.seed)
            logits["trees"] = boosting.logits
        losses = {name: held_out_loss(folds, each) for name, each in logits.items()}
        if not stacks or (len(losses) == 3 and losses["trees"] < _INTERACTING * min(losses["values"], losses["ranks"])):
            heads = self._heads(labels, every, folds, "mlp" if stacks else settings.model)
            logits["head"] = [_logits(head, fold.held_values) for (_, head), fold in zip(heads, folds, strict=True)]

        shares = _stack(folds, logits)
        return [
            _assemble(
                folds[at],
                shares,
                {name: weights[at] for name, weights in regressions.items()},
                boosting.trees(at) if boosting else None,
                heads[at] if heads else None,
            )
            for at in range(len(trains))
        ]

    def _inner_folds(self, task: Task) -> BoolArray:
        """Folds for a single model to be tuned on. They score nothing, so they may divide one patient."""
        labels, training = replace(task.labels, patients=None, copies=None), task.trains[0]
        fold_of = assign_folds(labels, training, _INNER_FOLDS, self.settings.seed)
        return np.asarray(training & (fold_of != np.arange(fold_of.max() + 1)[:, None]))

    def _heads(
        self, labels: Labels, trains: BoolArray, folds: Sequence[Fold], kind: str | None
    ) -> list[tuple[Blueprint, Head]]:
        """A head for each fold. Which kind, and its penalty, are chosen once for all."""
        choice: HeadChoice | None = None
        heads = []
        for own, fold in zip(trains, folds, strict=True):
            encoded = Features(encode(fold.encoder, self.samples.values))
            choice = choice or choose_head(encoded, labels, self.settings, kind)
            learner = choice.learner(encoded, labels, self.settings)
            (head,) = learner.learn(labels, own[None])[0].networks
            assert isinstance(head, Head)
            heads.append((learner.blueprint, head.cpu()))
        return heads


@torch.no_grad()
def _logits(head: Head, values: FloatArray) -> FloatArray:
    return np.asarray(head(torch.from_numpy(values))[0].numpy())


def _stack(folds: Sequence[Fold], logits: Mapping[str, Sequence[FloatArray]]) -> dict[str, float]:
    """The shares, summing to 1, with the least held-out loss. A Dirichlet prior keeps a few rows from deciding."""
    members = np.stack([np.concatenate(each) for each in logits.values()])
    targets = np.concatenate([fold.held_targets for fold in folds])

    def loss(values: FloatArray) -> float:
        mixed = log_softmax(np.tensordot(softmax(values), members, 1), axis=1)
        return -float(np.vdot(targets, mixed) + log_softmax(values).sum())

    best = minimize(loss, np.zeros(len(members)), method="L-BFGS-B", options={"eps": 1e-5}).x
    return dict(zip(logits, softmax(best).tolist(), strict=True))


def _assemble(
    fold: Fold,
    shares: Mapping[str, float],
    regressions: Mapping[str, FloatArray],
    trees: Trees | None,
    head: tuple[Blueprint, Head] | None,
) -> Learned:
    """One fold's parts as a network. The regressions add up to one linear layer."""
    linear = sum(shares[name] for name in regressions)
    options = {
        "classes": fold.targets.shape[1],
        "encoder": fold.encoder.sizes,
        "shares": {"linear": linear} | {name: share for name, share in shares.items() if name not in regressions},
        "trees": trees.sizes if trees else None,
        "head": head[0].options if head else None,
    }
    with torch.random.fork_rng([]):
        network = TabularNetwork(**options).eval()
    weights = np.zeros((1 + fold.values.shape[1], network.classes))
    for name, own in regressions.items():
        weights += shares[name] / linear * own
    network.linear.load_state_dict({"bias": torch.from_numpy(weights[0]), "weight": torch.from_numpy(weights[1:].T)})
    network.encoder, network.trees, network.head = fold.encoder, trees, head[1] if head else None
    return Learned([network], (), Blueprint("tabular", options))
