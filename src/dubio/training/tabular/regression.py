"""Multinomial logistic regression, solved exactly, with its L2 penalty chosen by held-out log loss."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from dubio.base.arrays import FloatArray
from dubio.training.tabular.folds import Fold, held_out_loss

# Precisions of a Gaussian prior on the weights of standardised features: 1 / C in scikit-learn's terms.
_PENALTIES = np.geomspace(3000, 0.03, 11)
# A class that a fold lacks would otherwise have its intercept fall for ever.
_INTERCEPT_PENALTY = 0.01


def fit_regressions(folds: Sequence[Fold], *, ranks: bool) -> list[FloatArray]:
    """Each fold's (1 + encoded features, classes) intercepts and weights, on the values or on their `ranks`.

    The penalty falls, each fit starting from the last, until the held-out loss stops falling too.
    """
    best = [np.zeros((1 + fold.values.shape[1], fold.targets.shape[1])) for fold in folds]
    least = np.inf
    for penalty in _PENALTIES:
        weights = [_solve(fold, penalty, start, ranks) for fold, start in zip(folds, best, strict=True)]
        loss = held_out_loss(folds, map(held_out_logits, folds, weights))
        if loss > least:
            break
        best, least = weights, loss
    return best


def held_out_logits(fold: Fold, weights: FloatArray) -> FloatArray:
    """Those of a fold's regression."""
    return np.asarray(weights[0] + fold.held_values @ weights[1:])


def _solve(fold: Fold, penalty: float, start: FloatArray, ranks: bool) -> FloatArray:
    """scikit-learn's solver takes neither soft labels nor a class without samples."""
    used = np.array([True, *fold.encoder.blocks(ranks=ranks)])
    design = np.vstack([np.ones(len(fold.values)), fold.values[:, used[1:]].T])
    targets = np.ascontiguousarray(fold.targets.T)
    totals, penalties = targets.sum(axis=0), np.array([_INTERCEPT_PENALTY, *[penalty] * (len(design) - 1)])
    # In these units the loss curves about equally in every direction, which spares L-BFGS most of its steps.
    units = (penalties + len(totals) / (2 * len(targets))) ** -0.5

    def objective(flat: FloatArray) -> tuple[float, FloatArray]:
        weights = flat.reshape(len(targets), -1) * units
        logits = weights @ design
        logits -= logits.max(axis=0)
        odds = np.exp(logits)
        sums = odds.sum(axis=0)
        loss = totals @ np.log(sums) - np.vdot(targets, logits) + np.vdot(weights * penalties, weights) / 2
        gradient = (odds * (totals / sums) - targets) @ design.T + weights * penalties
        return float(loss), (gradient * units).ravel()

    found = minimize(objective, (start[used].T / units).ravel(), jac=True, method="L-BFGS-B", options={"ftol": 1e-6})
    weights = np.zeros_like(start)
    weights[used] = (found.x.reshape(len(targets), -1) * units).T
    return weights
