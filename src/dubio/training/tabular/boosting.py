"""LightGBM's boosted trees, grown in all folds at once until the held-out loss stops falling."""

from collections.abc import Sequence

import numpy as np
import torch

from dubio.base.arrays import FloatArray
from dubio.base.errors import InputError
from dubio.models.trees import Trees
from dubio.training.tabular.folds import Fold, held_out_loss

try:
    import lightgbm
except (ImportError, OSError) as error:
    raise InputError(
        f"LightGBM, which grows the boosted trees, cannot be loaded ({error}). It needs OpenMP: run "
        "`brew install libomp` on macOS, or `apt install libgomp1` on Debian and Ubuntu. --model linear does without."
    ) from error

# Small, slow and randomised trees, as suits few rows and weak signals.
_PARAMETERS = {
    "learning_rate": 0.07,
    "max_depth": 6,
    "min_data_in_leaf": 15,
    "min_data_in_bin": 1,
    "max_bin": 63,
    "lambda_l2": 5.0,
    "feature_fraction_bynode": 0.5,
    "bagging_fraction": 0.6,
    "bagging_freq": 1,
    "feature_pre_filter": False,
    "force_col_wise": True,
    "deterministic": True,
    "verbosity": -1,
}
# Under this many rows for each, threads cost more than they save.
_ROWS_A_THREAD = 10_000
_ROUNDS_A_STEP, _MOST_STEPS, _PATIENCE = 10, 40, 2


class Boosting:
    """Each fold's booster, and the number of rounds that is best for them all.

    Attributes
    ----------
    logits
        Each fold's for its held-out rows, after that many rounds.
    """

    def __init__(self, folds: Sequence[Fold], seed: int) -> None:
        self._folds, self._boosters = folds, [_start(fold, seed) for fold in folds]
        latest: list[FloatArray] = [np.zeros(fold.held_targets.shape) for fold in folds]
        self.logits: list[FloatArray] = latest
        least, self._rounds = np.inf, 0
        for step in range(_MOST_STEPS):
            latest = [before + self._grow(at) for at, before in enumerate(latest)]
            if (loss := held_out_loss(folds, latest)) < least:
                least, self._rounds, self.logits = loss, (step + 1) * _ROUNDS_A_STEP, latest
            elif step + 1 - self._rounds // _ROUNDS_A_STEP >= _PATIENCE:
                break

    def trees(self, fold: int) -> Trees:
        """One fold's."""
        return Trees.from_lightgbm(self._boosters[fold].dump_model(self._rounds))

    def _grow(self, at: int) -> FloatArray:
        """Add a step's trees to a fold, and return what they add to its held-out logits."""
        booster, fold = self._boosters[at], self._folds[at]
        before = booster.current_iteration()
        for _ in range(_ROUNDS_A_STEP):
            booster.update()
        gain, grown = np.zeros(fold.held_targets.shape), booster.current_iteration() - before
        if len(gain) and grown:
            sums = booster.predict(
                _inputs(fold, fold.held_values), before, grown, raw_score=True, num_threads=_threads(fold)
            )
            gain[:, -booster.num_model_per_iteration() :] = np.asarray(sums).reshape(len(gain), -1)
        return gain


def _start(fold: Fold, seed: int) -> lightgbm.Booster:
    """A soft label becomes a weighted row for each class that it names."""
    (rows, named), classes = np.nonzero(fold.targets), fold.targets.shape[1]
    objective = {"objective": "binary"} if classes == 2 else {"objective": "multiclass", "num_class": classes}
    # Six leaves for 500 rows, and 26 for 50,000.
    leaves = int(np.clip(0.7 * len(fold.values) ** (1 / 3) + 1, 4, 48))
    parameters = _PARAMETERS | objective | {"num_leaves": leaves, "num_threads": _threads(fold), "seed": seed % 2**31}
    data = lightgbm.Dataset(
        _inputs(fold, fold.values[rows]), named, weight=fold.targets[rows, named], params=parameters
    )
    return lightgbm.Booster(parameters, data)


def _threads(fold: Fold) -> int:
    return min(torch.get_num_threads(), 1 + len(fold.values) // _ROWS_A_THREAD)


def _inputs(fold: Fold, values: FloatArray) -> FloatArray:
    """Normal scores, which come last, tell a tree nothing new."""
    return values[:, : sum(fold.encoder.sizes[:2])]
