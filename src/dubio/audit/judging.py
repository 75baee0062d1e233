"""From the noise model to a verdict on each label."""

import numpy as np

from dubio.audit.duplicates import find_duplicates
from dubio.audit.noise_model import NoiseModel
from dubio.audit.verdicts import Audit
from dubio.base.arrays import BoolArray, FloatArray
from dubio.labels import Labels
from dubio.results import Predictions

# The doubt that a model may cast on a class that it has never recognised, and the share that it keeps of any more.
_DOUBT_WITHOUT_SKILL, _KEPT_EXCESS = 0.4, 0.15


def judge(
    labels: Labels, predictions: Predictions, noise: NoiseModel | None = None, *, reference: bool = False
) -> Audit:
    """A verdict on every label. Test labels are judged too, but have no say in any other verdict.

    Parameters
    ----------
    noise
        The noise model of these labels, if it has been fitted already.
    reference
        Whether the labels are the reference standard, so that none can be wrong.
    """
    if not predictions.out_of_fold[labels.labelled].all():
        raise ValueError("A label may be judged only by a model that never trained on it.")
    usable, y = _usable(labels), labels.distributions
    if noise is None:
        log_p = np.log(predictions.probabilities.astype(float).clip(min=1e-300))
        noise = NoiseModel.fit(log_p, labels, usable, reference=reference)

    posterior = y if reference else _hold_back(noise.posterior(y), labels, usable & ~noise.evidence.disagrees)
    posterior = np.where(labels.labelled[:, None], posterior, noise.prior)
    return Audit(
        labels,
        predictions,
        posterior,
        error_probability=_unsupported(posterior, y) * labels.labelled * (not reference),
        allowed_range=noise.allowed_range,
        ambiguous=(noise.prior.max(axis=1) < 2 / 3) | (y.max(axis=1) < 2 / 3),
        duplicates=find_duplicates(labels),
        reference=reference,
    )


def _usable(labels: Labels) -> BoolArray:
    usable = labels.labelled & ~labels.within("test")
    return usable if usable.any() else labels.labelled


def _hold_back(posterior: FloatArray, labels: Labels, recognised: BoolArray) -> FloatArray:
    """The posterior, moved back towards the label where the model has seldom `recognised` the label's class.

    A class that is too rare to learn is always contradicted, which says nothing against its labels. They keep their
    order, but their doubt stays under one half.
    """
    counts = np.bincount(labels.given[recognised], minlength=len(labels.classes))
    without_skill, doubt = np.exp(-counts / 2)[labels.given], _unsupported(posterior, labels.distributions)
    excess = without_skill * (doubt - _DOUBT_WITHOUT_SKILL).clip(min=0) * (1 - _KEPT_EXCESS)
    return np.asarray(posterior + (excess / doubt.clip(min=1e-12))[:, None] * (labels.distributions - posterior))


def _unsupported(posterior: FloatArray, labels: FloatArray) -> FloatArray:
    """The chance that the truth is not what the label says. An expert torn between two classes says both."""
    support = labels / labels.max(axis=1, keepdims=True).clip(min=1e-12)
    return np.asarray((posterior * (1 - support)).sum(axis=1).clip(0, 1))
