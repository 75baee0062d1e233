"""The one cross-fitting function: a model, and for each label a prediction by a model that never saw it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from dubio.audit.calibration import Calibration
from dubio.labels import Labels, assign_folds, hold_out, one_hot
from dubio.labels.splits import divisible
from dubio.models.network import Network
from dubio.results import Epoch, Predictions
from dubio.training.learner import Learner
from dubio.training.run import averaged, tempered

_VALID_SHARE = 0.1
_CALIBRATION_FOLDS = 5


@dataclass(frozen=True, eq=False)
class CrossFit:
    """The result of `cross_fit`.

    Attributes
    ----------
    labels
        Those given, with any validation split that had to be made.
    networks
        The model for new samples.
    predictions
        Calibrated, and blind to the item's own label wherever `out_of_fold`. The other rows are uniform.
    """

    labels: Labels
    networks: Sequence[Network]
    temperature: float
    predictions: Predictions
    history: Sequence[Epoch]


def cross_fit(learner: Learner, labels: Labels, folds: int, scratch: Path | None = None) -> CrossFit:
    """Train on the training split, in folds by patient, and calibrate on what each model has not seen.

    Heads get one more model, on all the folds, for new samples. Dearer networks are not trained again: the folds'
    models predict together. With no folds, or one patient, there is one model, calibrated on the validation split.
    """
    seed, calibrates = learner.settings.seed, learner.settings.calibrate and learner.method_class.calibrates
    folds = (folds or _CALIBRATION_FOLDS * learner.cheap) if divisible(labels) else 0
    if (calibrates or learner.settings.sensitivity is not None) and not folds and not labels.within("valid").any():
        labels = hold_out(labels, "valid", _VALID_SHARE, seed)
    training = labels.within("train")
    fold_of = assign_folds(labels, training, folds, seed) if folds else np.full(len(labels), -1)
    held = fold_of == np.arange(fold_of.max() + 1)[:, None]
    has_final = learner.cheap or not folds
    models = learner.learn(labels, np.vstack([training & ~held, *[training] * has_final]), scratch)
    networks = [network for model in (models[-1:] if has_final else models) for network in model.networks]

    unseen = labels.labelled & ~training
    log_p = np.zeros(labels.distributions.shape)
    for judges, judged in [*zip([model.networks for model in models], held, strict=False), (networks, unseen)]:
        if judged.any():
            log_p[judged] = averaged(judges, learner.samples, np.flatnonzero(judged))
    blind = unseen | (fold_of >= 0)
    usable, temperature = blind & ~labels.within("test"), 1.0
    if calibrates and usable.any():
        hardened = replace(labels, distributions=one_hot(labels.given, len(labels.classes)))
        temperature = Calibration.fit(log_p, hardened if learner.method_class.hard else labels, usable).temperature
    predictions = Predictions(labels.items, labels.classes, tempered(log_p, temperature), blind)
    return CrossFit(labels, networks, temperature, predictions, models[-1].history)
