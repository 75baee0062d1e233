"""Scores with their intervals, as text and as cells."""

from collections.abc import Callable
from dataclasses import dataclass

from dubio.metrics import Estimate
from dubio.report.blocks import Stat
from dubio.report.wording import decimal, percent, span

Form = Callable[[float], str]


def thousandths(value: float) -> str:
    """A number to three decimal places."""
    return decimal(value, 3)


@dataclass(frozen=True)
class Measure:
    """How one of the overall scores is named, written and explained."""

    name: str
    form: Form
    meaning: str


MEASURES = {
    "accuracy": Measure("Accuracy", percent, "Share of samples on which the model and the label agree."),
    "balanced_accuracy": Measure("Balanced accuracy", percent, "The same, with every class counting equally."),
    "mcc": Measure("MCC", thousandths, "Matthews correlation: 0 is chance and 1 is perfect."),
    "weighted_kappa": Measure("Weighted κ", thousandths, "Agreement beyond chance; far misses cost most (quadratic)."),
    "auc": Measure("AUC", thousandths, "Area under the ROC curve, mean over classes: 0.5 is chance."),
    "hellinger": Measure("Hellinger distance", thousandths, "From probabilities to labels, 0 to 1. Lower is better."),
    "brier": Measure("Brier score", thousandths, "Squared error of the probabilities, 0 to 2. Lower is better."),
    "calibration_error": Measure(
        "Calibration error", percent, "Gap between confidence and agreement. Lower is better."
    ),
}


def interval(estimate: Estimate, form: Form) -> str:
    """The interval, or nothing where resampling showed no spread, which would read as certainty."""
    return span(estimate.low, estimate.high, form) if estimate.high - estimate.low > 1e-9 else ""


def stat(estimate: Estimate, form: Form = percent, name: str = "") -> Stat:
    """A tile or a cell."""
    return Stat(form(estimate.value), interval(estimate, form), name)


def phrase(estimate: Estimate, form: Form = percent) -> str:
    """A score as it stands in a sentence.

    Examples
    --------
    >>> phrase(Estimate(0.9, 0.85, 0.94))
    '90.0% (95% interval 85.0% to 94.0%)'
    """
    return (
        f"{form(estimate.value)} (95% interval {ends})" if (ends := interval(estimate, form)) else form(estimate.value)
    )
