"""Whether probabilities that were given as out of fold look as if the model had trained on the labels."""

import numpy as np

from dubio.labels import Labels
from dubio.results import Predictions

_LEAST_AGREEMENT = 0.99
# A model is in doubt where no class reaches this. Held out, it gets a tenth or more of such samples wrong.
_SURE, _ERRORS_IN_DOUBT, _FEWEST_IN_DOUBT = 0.8, 0.02, 15
_FEWEST_LABELS = 100


def in_sample_warnings(labels: Labels, predictions: Predictions) -> list[str]:
    """A sentence if the model agrees with nearly every label, even where it is in doubt or with no doubt at all."""
    probabilities = predictions.probabilities[labels.labelled]
    agrees = probabilities.argmax(axis=1) == labels.given[labels.labelled]
    confidence = probabilities.max(axis=1)
    in_doubt = confidence < _SURE
    lucky = in_doubt.sum() >= _FEWEST_IN_DOUBT and np.mean(~agrees[in_doubt]) <= _ERRORS_IN_DOUBT
    flawless = len(agrees) >= _FEWEST_LABELS and agrees.all() and np.ptp(confidence) > 0
    memorised = len(agrees) >= _FEWEST_LABELS and (confidence == 1).all()
    if agrees.mean() < _LEAST_AGREEMENT or not (lucky or flawless or memorised):
        return []
    return [
        f"These probabilities look in-sample: they agree with {agrees.mean():.1%} of the labels. A model that trained "
        "on a label repeats it, right or wrong, and then the scores and the audit below mean nothing. Give out-of-fold "
        "probabilities, as scikit-learn's cross_val_predict makes them."
    ]
