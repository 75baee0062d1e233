"""From labels with votes to their consensus."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from dubio.base.arrays import BoolArray, FloatArray, IntArray
from dubio.base.errors import InputError
from dubio.labels.consensus.annotators import Annotators, judge_annotators
from dubio.labels.consensus.ballots import Ballots
from dubio.labels.consensus.panel import Panel, fit_panel
from dubio.labels.labels import Labels, Votes

_MOST_CLASSES_IN_COLUMNS = 20


@dataclass(frozen=True, eq=False)
class Consensus:
    """What the votes add up to.

    Attributes
    ----------
    labels
        The items, with the chance of each true class as their distributions.
    annotators
        How far each can be trusted.
    votes
        Each item's number.
    ask_again
        For each item, how much one more opinion is expected to help: the fall in its Brier score.
    """

    labels: Labels
    annotators: Annotators
    votes: IntArray
    ask_again: FloatArray

    def item_frame(self) -> pd.DataFrame:
        """The columns of `consensus.csv`. An item without votes has no label."""
        labels = self.labels
        shown = np.where(labels.labelled[:, None], labels.distributions, np.nan)
        return pd.DataFrame(
            {
                "item": labels.items,
                "label": np.array([*labels.classes, None], dtype=object)[labels.given],
                **{f"p_{name}": column for name, column in zip(labels.classes, shown.T, strict=True)},
                "votes": self.votes,
                "ask_again": self.ask_again,
            }
        )

    def annotator_frame(self) -> pd.DataFrame:
        """The columns of `annotators.csv`. Of many classes, the matrices' diagonals alone are given."""
        accuracy, confusion, classes = self.annotators.accuracy, self.annotators.confusion, self.labels.classes
        columns = {
            "annotator": np.array(votes_of(self.labels).annotators, dtype=object),
            "votes": self.annotators.votes,
        }
        frame = columns | dict(
            zip(["accuracy", "accuracy_low", "accuracy_high"], [accuracy.value, *accuracy.interval], strict=True)
        )
        ends = {"": confusion.value, **dict(zip(["_low", "_high"], confusion.interval, strict=True))}
        for true, answer in np.argwhere(np.eye(len(classes)) + (len(classes) <= _MOST_CLASSES_IN_COLUMNS)):
            for suffix, values in ends.items():
                frame[f"true_{classes[true]}_said_{classes[answer]}{suffix}"] = values[:, true, answer]
        return pd.DataFrame(frame)


def find_consensus(labels: Labels, opinion: FloatArray | None = None) -> Consensus:
    """Combine the votes on every item.

    Parameters
    ----------
    labels
        With votes.
    opinion
        (n, classes) probabilities from a model that never trained on the item, or zeros where there is none.
        It never touches a test item, and a test item's votes never touch the other items.
    """
    ballots = _ballots_of(labels)
    if len(labels.classes) < 2:
        raise InputError(f"Every vote is for {labels.classes[0]}, so there is nothing to decide.")
    if not ballots.take(labels.labelled).overlap and opinion is None:
        raise InputError(
            "No item has votes from two annotators, so nothing shows who is right. "
            "Have some items rated twice, or add --features."
        )
    truth = labels.distributions.copy()
    tested = labels.within("test")
    panel = _combine(ballots, labels.labelled & ~tested, opinion, into=truth)
    if panel is None or tested.any():
        panel = fit_panel(ballots.take(labels.labelled))
        truth[tested] = panel.probabilities(ballots.take(tested))

    annotators = judge_annotators(ballots, truth, None if labels.patients is None else labels.groups)
    before = truth + np.outer(~labels.labelled, panel.prevalence)
    ask_again = panel.worth_of_another_vote(before, annotators.votes.astype(float))
    return Consensus(replace(labels, distributions=truth), annotators, ballots.votes, ask_again)


def with_consensus(labels: Labels, opinion: FloatArray | None = None) -> Labels:
    """The labels to train on: named annotators' votes give way to their consensus.

    Test items keep the plain shares of their votes, and play no part. Labels without named annotators, or without
    any second opinion, come back as they are.
    """
    if labels.votes is None or not labels.votes.named or len(labels.classes) < 2:
        return labels
    truth = labels.distributions.copy()
    if len(labels.votes.annotators) > 1:
        _combine(_ballots_of(labels), labels.labelled & ~labels.within("test"), opinion, into=truth)
    return replace(labels, distributions=truth)


def votes_of(labels: Labels) -> Votes:
    """The labels' votes, which they must have."""
    if labels.votes is None:
        raise InputError(
            "These labels hold no votes to combine. Give a row for each answer, with item, label and, if known, "
            "annotator columns; or name a column for each rater with --raters; or give counts in n_<class> columns."
        )
    return labels.votes


def _ballots_of(labels: Labels) -> Ballots:
    return Ballots.of(votes_of(labels), len(labels), len(labels.classes), ordered=labels.ordered)


def _combine(ballots: Ballots, rows: BoolArray, opinion: FloatArray | None, into: FloatArray) -> Panel | None:
    """Fit a panel to some items and write their probabilities, if there is anything to check their votes by."""
    ballots, opinion = ballots.take(rows), None if opinion is None else opinion[rows]
    if not rows.any() or (opinion is None and not ballots.overlap):
        return None
    panel = fit_panel(ballots, opinion)
    into[rows] = panel.probabilities(ballots, opinion)
    return panel
