"""Scores of predictions against labels, hard or soft, with intervals that resample patients."""

from dubio.metrics.agreement import (
    accuracy,
    balanced_accuracy,
    confusion_matrix,
    mcc,
    sensitivity,
    specificity,
    weighted_kappa,
)
from dubio.metrics.bootstrap import Bootstrap, Estimate
from dubio.metrics.evaluation import Evaluation, evaluate, positive_classes, subgroups
from dubio.metrics.interrater import RaterAgreement, rater_agreement
from dubio.metrics.probabilities import brier, calibration_error, hellinger, referral_curve, reliability
from dubio.metrics.ranking import auc, roc_curve
from dubio.metrics.scores import Scores

__all__ = [
    "Bootstrap",
    "Estimate",
    "Evaluation",
    "RaterAgreement",
    "Scores",
    "accuracy",
    "auc",
    "balanced_accuracy",
    "brier",
    "calibration_error",
    "confusion_matrix",
    "evaluate",
    "hellinger",
    "mcc",
    "positive_classes",
    "rater_agreement",
    "referral_curve",
    "reliability",
    "roc_curve",
    "sensitivity",
    "specificity",
    "subgroups",
    "weighted_kappa",
]
