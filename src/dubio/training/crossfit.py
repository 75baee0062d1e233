"""The one cross-fitting function: a model, and for each label a prediction by a model that never saw it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from dubio.audit.calibration import Calibration
from dubio.audit.noise_model import NoiseModel
from dubio.base.arrays import BoolArray, FloatArray
from dubio.labels import Labels, assign_folds, hold_out, one_hot
from dubio.labels.splits import divisible
from dubio.methods.method import class_weights
from dubio.models.network import Network
from dubio.models.registry import Blueprint
from dubio.results import Epoch, Predictions
from dubio.training.learner import Learner
from dubio.training.run import averaged

_VALID_SHARE = 0.1
_CALIBRATION_FOLDS = 5


@dataclass(frozen=True, eq=False)
class CrossFit:
    """The result of `cross_fit`.

    Attributes
    ----------
    labels
        Those given, with any validation split that had to be made.
    networks, blueprint
        The model for new samples.
    noise
        What the held-out predictions show of the labels' noise, if they were used to calibrate.
    predictions
        Calibrated, and blind to the item's own label wherever `out_of_fold`. The other rows are uniform.
    """

    labels: Labels
    networks: Sequence[Network]
    blueprint: Blueprint
    calibration: Calibration
    noise: NoiseModel | None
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
    usable, calibration, noise = blind & ~labels.within("test"), Calibration(), None
    if calibrates and usable.any():
        noise = NoiseModel.fit(log_p, labels, usable, reference=learner.settings.reference)
        calibration = _calibration(learner, log_p, labels, usable, noise)
    predictions = Predictions(labels.items, labels.classes, calibration.apply(log_p), blind)
    blueprint = models[-1].blueprint or learner.blueprint
    return CrossFit(labels, networks, blueprint, calibration, noise, predictions, models[-1].history)


def _calibration(
    learner: Learner, log_p: FloatArray, labels: Labels, usable: BoolArray, noise: NoiseModel
) -> Calibration:
    """Towards the true classes, and then towards the rare ones as far as the user asked for balance."""
    if learner.method_class.hard:
        labels = replace(labels, distributions=one_hot(labels.given, len(labels.classes)))
    tilt = np.log(class_weights(labels.distributions[usable].sum(axis=0), learner.settings.balance or 0))
    return Calibration.fit(log_p - tilt, labels, usable, noise).keeping(tilt)
