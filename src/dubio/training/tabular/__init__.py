"""Training on a table of a patient's facts: logistic regression and boosted trees, stacked."""

from dubio.training.tabular.learner import TABULAR_MODELS, TabularLearner, is_tabular

__all__ = ["TABULAR_MODELS", "TabularLearner", "is_tabular"]
