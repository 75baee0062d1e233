"""What is kept of a run: its scores on the test split, or why it failed."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from dubio import metrics
from dubio.base.arrays import BoolArray, FloatArray
from dubio.base.files import read_json, write_json
from dubio.metrics.agreement import likeliest

# Where ROC curves are read, so that seeds can be averaged. They lie closer where the curves are steep.
FALSE_POSITIVE_RATES = np.linspace(0, 1, 61) ** 2


@dataclass(frozen=True)
class Outcome:
    """The result of one run.

    Attributes
    ----------
    realised_rate
        The share of training labels whose class the noise changed.
    roc
        The sensitivity at each of `FALSE_POSITIVE_RATES`.
    maps
        The probabilities of the material's `mapped` items, for the runs that draw them.
    seconds
        How long it took; heads that train together share their time equally.
    """

    realised_rate: float
    scores: Mapping[str, float] = field(default_factory=dict)
    roc: Sequence[float] = ()
    maps: Sequence[Sequence[float]] = ()
    error: str = ""
    seconds: float = 0.0

    def save(self, path: Path) -> None:
        """Write it as JSON."""
        write_json(path, asdict(self))

    @classmethod
    def load(cls, path: Path) -> Self:
        """The outcome in a file."""
        return cls(**read_json(path))


def score(probabilities: FloatArray, truth: FloatArray, positive: BoolArray) -> tuple[dict[str, float], list[float]]:
    """The scores that these labels allow, and the ROC curve.

    The curve is that of the `positive` classes together. If there are none, it is the mean of each class's against
    the rest.
    """
    expected = likeliest(truth)
    sides = positive[None] if positive.any() else np.eye(len(positive), dtype=bool)
    findings = [(side, (expected @ side).clip(0, 1)) for side in sides]
    curves = [metrics.roc_curve(probabilities @ side, found) for side, found in findings if 0 < found.mean() < 1]
    scores = {
        "accuracy": metrics.accuracy(probabilities, truth),
        "balanced_accuracy": metrics.balanced_accuracy(probabilities, truth),
        "mcc": metrics.mcc(probabilities, truth),
        "hellinger": float(metrics.hellinger(probabilities, truth).mean()),
        "calibration_error": metrics.calibration_error(probabilities, truth),
        "auc": float(np.mean([curve.area for curve in curves])) if curves else math.nan,
    }
    if positive.any():
        called, found = positive[probabilities.argmax(axis=1)], findings[0][1]
        scores["specificity"], scores["sensitivity"] = metrics.sensitivity(called, np.c_[1 - found, found]).tolist()
    readings = [np.interp(FALSE_POSITIVE_RATES, curve.false_positive_rate, curve.sensitivity) for curve in curves]
    roc = np.mean(readings, axis=0).round(5).tolist() if curves else []
    return {name: value for name, value in scores.items() if math.isfinite(value)}, roc
