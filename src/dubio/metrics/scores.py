"""All the scores of one set of items, with their intervals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dubio.base.arrays import FloatArray, IntArray
from dubio.metrics.agreement import Margins, confusion_matrix, grade_costs, likeliest
from dubio.metrics.bootstrap import Bootstrap, Estimate, mean_of_known
from dubio.metrics.probabilities import CONFIDENCE_BINS, binned_confidence, brier, hellinger
from dubio.metrics.ranking import Roc, resampled_auc


@dataclass(frozen=True, eq=False)
class Cases:
    """What is scored: for each item its (classes,) probabilities, predicted class, label and patient code.

    Intervals resample the `clusters`, which join patients who share a copy. Without them, they resample patients.
    """

    classes: Sequence[str]
    probabilities: FloatArray
    predicted: IntArray
    expected: FloatArray
    patients: IntArray
    ordered: bool = False
    clusters: IntArray | None = None

    def take(self, rows: IntArray) -> "Cases":
        """Some of the items."""
        arrays = self.probabilities[rows], self.predicted[rows], self.expected[rows], self.patients[rows]
        return Cases(self.classes, *arrays, self.ordered, self.units[rows])

    @property
    def units(self) -> IntArray:
        """A code for each item, shared by those that are resampled together."""
        return self.patients if self.clusters is None else self.clusters


@dataclass(frozen=True, eq=False)
class ClassScores:
    """One class against the rest. `precision` is the positive predictive value."""

    count: float
    sensitivity: Estimate
    specificity: Estimate
    precision: Estimate
    auc: Estimate
    roc: Roc

    def as_json(self) -> dict[str, Any]:
        """The numbers, without the curve."""
        names = ("sensitivity", "specificity", "precision", "auc")
        return {"count": self.count, **estimates_json({name: getattr(self, name) for name in names})}


@dataclass(frozen=True, eq=False)
class Scores:
    """The scores of one set of items.

    Attributes
    ----------
    samples, patients
        How many were scored.
    overall
        accuracy, balanced_accuracy, mcc, auc (the mean over classes), hellinger, brier, calibration_error and,
        for ordered classes, weighted_kappa.
    classes
        Each class's own scores.
    confusion
        Counts, with a row for each class of the labels and a column for each predicted class.
    """

    samples: int
    patients: int
    overall: Mapping[str, Estimate]
    classes: Mapping[str, ClassScores]
    confusion: FloatArray

    def as_json(self) -> dict[str, Any]:
        """Plain values, in the form of `metrics.json`."""
        return estimates_json(self.overall) | {
            "samples": self.samples,
            "patients": self.patients,
            "classes": {name: scores.as_json() for name, scores in self.classes.items()},
            "confusion": self.confusion.tolist(),
        }


def estimates_json(estimates: Mapping[str, Estimate]) -> dict[str, Any]:
    """Each value under its name, or None, and under `intervals` the [low, high] of those that have one."""
    values = {name: each.value if np.isfinite(each.value) else None for name, each in estimates.items()}
    intervals = {name: [each.low, each.high] for name, each in estimates.items() if np.isfinite(each.low)}
    return {**values, "intervals": intervals}


def score(cases: Cases, seed: int, resamples: int) -> Scores:
    """Every score of the cases."""
    bootstrap = Bootstrap.of(cases.units, seed, resamples)
    count, width = cases.expected.shape
    truth = likeliest(cases.expected)
    units = Margins(
        hits=bootstrap.by_unit(truth[np.arange(count), cases.predicted], cases.predicted, width),
        expected=np.stack([bootstrap.by_unit(column) for column in truth.T], axis=1),
        predicted=bootstrap.by_unit(np.ones(count), cases.predicted, width),
    )
    drawn = Margins(bootstrap.draws @ units.hits, bootstrap.draws @ units.expected, bootstrap.draws @ units.predicted)
    classes, areas = _by_class(cases, truth, units, bootstrap)
    bins, confidence, agreement = binned_confidence(cases.probabilities, cases.expected)
    gaps = bootstrap.totals(agreement - confidence, bins, CONFIDENCE_BINS)
    overall = {
        "accuracy": bootstrap.share(units.hits.sum(axis=1), units.total),
        "balanced_accuracy": bootstrap.estimate(drawn.balanced_accuracy),
        "mcc": bootstrap.estimate(drawn.mcc),
        "auc": bootstrap.estimate(mean_of_known(areas)),
        "hellinger": bootstrap.mean(hellinger(cases.probabilities, cases.expected)),
        "brier": bootstrap.mean(brier(cases.probabilities, cases.expected)),
        "calibration_error": bootstrap.estimate(np.abs(gaps).sum(axis=1) / drawn.total),
    }
    if cases.ordered:
        squared_steps = (truth * grade_costs(width)[cases.predicted]).sum(axis=1)
        overall["weighted_kappa"] = bootstrap.estimate(drawn.kappa(bootstrap.totals(squared_steps)))
    return Scores(count, len(np.unique(cases.patients)), overall, classes, confusion_matrix(cases.predicted, truth))


def _by_class(
    cases: Cases, truth: FloatArray, units: Margins, bootstrap: Bootstrap
) -> tuple[dict[str, ClassScores], FloatArray]:
    """Each class's scores, and the (draws, classes) areas under their curves."""
    others, rejections = units.others, units.rejections
    classes, areas = {}, []
    for at, name in enumerate(cases.classes):
        curve, area = resampled_auc(cases.probabilities[:, at], truth[:, at], bootstrap)
        areas.append(area)
        fewest = min(np.count_nonzero(units.expected[:, at]), np.count_nonzero(others[:, at]))
        classes[name] = ClassScores(
            count=float(units.expected[:, at].sum()),
            sensitivity=bootstrap.share(units.hits[:, at], units.expected[:, at]),
            specificity=bootstrap.share(rejections[:, at], others[:, at]),
            precision=bootstrap.share(units.hits[:, at], units.predicted[:, at]),
            auc=bootstrap.estimate(area, int(fewest)),
            roc=curve.thinned(),
        )
    return classes, np.stack(areas, axis=1)
