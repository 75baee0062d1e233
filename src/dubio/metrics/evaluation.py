"""A model's predictions scored against labels, in full."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dubio.base.arrays import BoolArray, FloatArray, IntArray, TextArray
from dubio.base.errors import InputError, listing
from dubio.labels import Labels, class_order
from dubio.metrics.probabilities import Referral, Reliability, referral_curve, reliability
from dubio.metrics.raters import RaterComparison, compare_with_raters
from dubio.metrics.scores import Cases, ClassScores, Scores, score
from dubio.results import Predictions
from dubio.tables.names import name_key

MOST_SUBGROUPS = 1000
_BLANK = "(empty)"


@dataclass(frozen=True, eq=False)
class Evaluation:
    """All that is known of how well some predictions match their labels.

    Attributes
    ----------
    scores
        Of all the labelled items.
    reliability, referral
        Agreement against confidence, and accuracy against the share referred to a person.
    share_referred
        The share that the predictions' own rule refers.
    by
        For each column asked for, the scores of the items with each of its values.
    positive, merged
        The classes that were merged into one, and that one's scores against the rest.
    raters
        The model beside the raters, where the labels are named raters' votes.
    by_patient
        Whether patients were known. If not, the intervals take each item to be independent.
    """

    scores: Scores
    reliability: Reliability
    referral: Referral
    share_referred: float
    by: Mapping[str, Mapping[str, Scores]]
    positive: tuple[str, ...]
    merged: ClassScores | None
    raters: RaterComparison | None
    by_patient: bool

    def as_json(self) -> dict[str, Any]:
        """The content of `metrics.json`."""
        content = self.scores.as_json()
        content["share_referred"] = self.share_referred
        content["accuracy_by_share_referred"] = {
            f"{referred:g}": float(accuracy)
            for referred, accuracy in zip(self.referral.referred[::10], self.referral.accuracy[::10], strict=True)
        }
        if self.merged:
            content["merged"] = {"classes": list(self.positive), **self.merged.as_json()}
        if self.by:
            content["by"] = {
                column: {value: scores.as_json() for value, scores in groups.items()}
                for column, groups in self.by.items()
            }
        if self.raters:
            content["raters"] = self.raters.as_json()
        return content


def evaluate(
    labels: Labels,
    predictions: Predictions,
    *,
    by: Mapping[str, TextArray] | None = None,
    positive: Sequence[str] = (),
    seed: int = 0,
    resamples: int = 1000,
) -> Evaluation:
    """Score predictions against the labels of the same items, skipping those without one.

    Parameters
    ----------
    labels, predictions
        Row for row. The labels are put in the predictions' class order.
    by
        For each column to break the results down by, its value for every item.
    positive
        Classes to merge into one, as in "any cancer against healthy".
    seed, resamples
        Of the intervals, which resample patients. With 0 resamples there are none.
    """
    if len(labels) != len(predictions.items):
        raise InputError(f"There are {len(labels):,} labels but {len(predictions.items):,} predictions.")
    if not labels.labelled.any():
        raise InputError("None of these items has a label to score the predictions against.")
    if labels.classes != predictions.classes:
        labels = labels.with_classes(predictions.classes, "the model")
    merging = positive_classes(labels.classes, positive)
    columns = {column: subgroups(column, values[labels.labelled]) for column, values in (by or {}).items()}
    if not labels.labelled.all():
        labels, predictions = labels.take(labels.labelled), predictions.take(labels.labelled)

    probabilities = np.asarray(predictions.probabilities, dtype=float)
    cases = Cases(
        labels.classes,
        probabilities,
        predictions.predicted,
        labels.distributions,
        labels.patient_codes,
        labels.ordered,
        labels.groups,
    )
    votes = labels.votes
    return Evaluation(
        scores=score(cases, seed, resamples),
        reliability=reliability(probabilities, labels.distributions),
        referral=referral_curve(probabilities, labels.distributions, cases.predicted),
        share_referred=float(predictions.decision.refers(probabilities).mean()),
        by={
            column: {value: score(cases.take(rows), seed, resamples) for value, rows in groups.items()}
            for column, groups in columns.items()
        },
        positive=tuple(name for name, merged in zip(labels.classes, merging, strict=True) if merged),
        merged=score(_merged(cases, merging), seed, resamples).classes["positive"] if merging.any() else None,
        raters=compare_with_raters(cases, votes, seed, resamples) if votes and votes.named else None,
        by_patient=labels.patients is not None,
    )


def positive_classes(classes: Sequence[str], positive: Sequence[str]) -> BoolArray:
    """Which classes are named in `positive`. They must all exist, and leave one over."""
    positive = [positive] if isinstance(positive, str) else positive
    keys = [name_key(name) for name in classes]
    if unknown := [name for name in positive if name_key(name) not in keys]:
        raise InputError(f"--positive names {listing(unknown)}, but the classes are {listing(classes, 20)}.")
    merging = np.isin(keys, [name_key(name) for name in positive])
    if merging.all():
        raise InputError("--positive names every class. Leave out those that count as negative.")
    return merging


def subgroups(column: str, values: TextArray) -> dict[str, IntArray]:
    """The positions that hold each of a column's values, in the values' order."""
    names = pd.Series(values).fillna("").astype(str)
    if (count := names.nunique()) > MOST_SUBGROUPS:
        raise InputError(
            f"{column} has {count:,} different values, and results can be broken down by at most "
            f"{MOST_SUBGROUPS:,}. Group them in a new column."
        )
    rows = {str(name): np.asarray(at) for name, at in names.groupby(names).indices.items()}
    in_order = class_order(name for name in rows if name)
    return {name or _BLANK: rows[name] for name in [*in_order, ""] if name in rows}


def _merged(cases: Cases, merging: BoolArray) -> Cases:
    def pooled(rows: FloatArray) -> FloatArray:
        return np.stack([rows[:, ~merging].sum(axis=1), rows[:, merging].sum(axis=1)], axis=1)

    predicted = merging[cases.predicted].astype(int)
    return Cases(("negative", "positive"), pooled(cases.probabilities), predicted, pooled(cases.expected), cases.units)
