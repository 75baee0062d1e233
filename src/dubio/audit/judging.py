"""Bayes' rule over a blind prediction and the given label."""

import numpy as np

from dubio.audit.calibration import Calibration
from dubio.audit.duplicates import find_duplicates
from dubio.audit.verdicts import Audit
from dubio.base.arrays import FloatArray
from dubio.labels import Labels, normalised
from dubio.results import Predictions

# How often a model that has never recognised a class is believed against that class's labels.
_BELIEF_WITHOUT_SKILL = 0.4


def judge(labels: Labels, predictions: Predictions) -> Audit:
    """A verdict on every label. Test labels are judged too, but have no say in any other verdict."""
    if not predictions.out_of_fold[labels.labelled].all():
        raise ValueError("A label may be judged only by a model that never trained on it.")
    usable = labels.labelled & ~labels.within("test")
    usable = usable if usable.any() else labels.labelled
    log_p = np.log(predictions.probabilities.astype(float).clip(min=1e-300))
    calibration = Calibration.fit(log_p, labels, usable)
    prior, y = calibration.truth(log_p), labels.distributions
    posterior = normalised(prior * calibration.mislabelling.of_labels(y))

    # A class that is too rare to learn is always contradicted, which says nothing against its labels.
    recognised = np.bincount(labels.given[usable & (predictions.predicted == labels.given)], minlength=y.shape[1])
    belief = (1 - (1 - _BELIEF_WITHOUT_SKILL) * np.exp(-recognised / 2))[labels.given, None]
    posterior = np.where(labels.labelled[:, None], belief * posterior + (1 - belief) * y, prior)
    return Audit(
        labels,
        predictions,
        posterior,
        error_probability=_unsupported(posterior, y) * labels.labelled,
        ambiguous=(prior.max(axis=1) < 2 / 3) | (y.max(axis=1) < 2 / 3),
        duplicates=find_duplicates(labels),
    )


def _unsupported(posterior: FloatArray, labels: FloatArray) -> FloatArray:
    """The chance that the truth is not what the label says. An expert torn between two classes says both."""
    support = labels / labels.max(axis=1, keepdims=True).clip(min=1e-12)
    return np.asarray((posterior * (1 - support)).sum(axis=1).clip(0, 1))
