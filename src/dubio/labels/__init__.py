"""Labels: reading them in every form, splitting by patient, and simulating noise."""

from dubio.labels.columns import Columns
from dubio.labels.labels import Labels, Votes, class_order, normalised, one_hot
from dubio.labels.noise import Noise, add_noise
from dubio.labels.reader import LabelSource, Sheet, read_labels
from dubio.labels.splits import assign_folds, hold_out

__all__ = [
    "Columns",
    "LabelSource",
    "Labels",
    "Noise",
    "Sheet",
    "Votes",
    "add_noise",
    "assign_folds",
    "class_order",
    "hold_out",
    "normalised",
    "one_hot",
    "read_labels",
]
