"""Whether probabilities that were given as out of fold look as if the model had trained on the labels."""

import numpy as np

from dubio.labels import Labels
from dubio.results import Predictions

# Set on scikit-learn's small data sets. On noisy training labels, a forest makes under a tenth of the errors that its
# own doubt predicts, and boosting has neither errors nor doubt.
_LEAST_AGREEMENT, _SHORTFALL = 0.99, 10
_SURE, _CERTAIN, _FEWEST_LABELS = 0.8, 0.98, 100


def in_sample_warnings(labels: Labels, predictions: Predictions) -> list[str]:
    """A sentence if the model agrees with nearly every label, even where it is in doubt or with no doubt at all."""
    probabilities = predictions.probabilities[labels.labelled]
    agrees, confidence = probabilities.argmax(axis=1) == labels.given[labels.labelled], probabilities.max(axis=1)
    lucky = np.any(confidence < _SURE) and (1 - confidence).sum() >= _SHORTFALL * ((~agrees).sum() + 1)
    flawless = len(agrees) >= _FEWEST_LABELS and agrees.all() and confidence.mean() >= _CERTAIN
    if agrees.mean() < _LEAST_AGREEMENT or not (lucky or flawless):
        return []
    return [
        f"These probabilities look in-sample: they agree with {agrees.mean():.1%} of the labels. A model that trained "
        "on a label repeats it, right or wrong, and then the scores and the audit mean nothing. Unless the classes are "
        "that easy, give out-of-fold probabilities, as scikit-learn's cross_val_predict makes them."
    ]
