"""Columns that give the label away, and what a reader must know about a table's columns."""

import numpy as np

from dubio.base.arrays import Array, IntArray
from dubio.base.errors import listing
from dubio.base.seeds import generator
from dubio.inputs import Features, Samples
from dubio.inputs.selection import REPEATED_IDENTIFIER
from dubio.labels import Labels
from dubio.labels.splits import assign_folds

# Cohen's κ for 96% agreement on two equal classes. The best honest columns of classic tables stay under 0.9.
_LEAST_KAPPA = 0.92
# How much information, in nats, the labels must hold beyond what trying each column uses up.
_MARGIN = 10
_MANY_CATEGORIES = 50
_FOLDS, _SMALLEST_LEAF = 5, 3
_SCREENED_PER_CLASS, _MOST_SUSPECTS = 150, 20


def column_warnings(samples: Samples | None, labels: Labels) -> list[str]:
    """Sentences that name the columns that give the label away, have very many categories, or were left out."""
    if not isinstance(samples, Features) or not samples.preprocessing.names:
        return []
    sentences = [
        f"{'Whether the column ' + name + ' is empty' if by_gaps else 'The column ' + name} gives the label away: "
        f"alone, it predicts {share:.0%} of held-out labels. If it is recorded after the label is known, or derived "
        f"from it, the scores and the audit mean little: remove it, or leave it out with --ignore."
        for name, (share, by_gaps) in find_leaks(samples, labels).items()
    ]
    categories = samples.preprocessing.categories
    if many := [f"{name} ({len(each):,})" for name, each in categories.items() if len(each) > _MANY_CATEGORIES]:
        sentences.append(
            f"Read as text with many categories: {listing(many)}. A measurement must be one number a cell."
        )
    left_out = samples.preprocessing.left_out
    if reasons := dict.fromkeys(left_out.values()):
        groups = (f"{listing((name for name in left_out if left_out[name] == why), 20)} ({why})" for why in reasons)
        sentence = f"Left out of the features: {'; '.join(groups)}."
        if REPEATED_IDENTIFIER in reasons and labels.patients is None:
            sentence += (
                " If one that repeats names patients, give it as --patient-column, or the scores will be too good."
            )
        sentences.append(sentence)
    return sentences


def find_leaks(features: Features, labels: Labels) -> dict[str, tuple[float, bool]]:
    """The columns that each predict held-out labels almost perfectly. Test labels are not looked at.

    With each name come the share of the labels that it gets right, and whether its gaps suffice for that.
    """
    among = labels.within("train") | labels.within("valid")
    given, form = labels.given[among], features.preprocessing
    shares = np.unique(given, return_counts=True)[1] / len(given)
    if len(np.unique(labels.groups[among])) * -(shares @ np.log(shares)) < np.log(form.count) + _MARGIN:
        return {}
    leaks = {}
    for at in _screen(features.values, np.flatnonzero(among), given):
        column, name = features.values[among, at], form.names[at]
        folds = assign_folds(labels, among, _FOLDS, seed=0)[among]
        for by_gaps, evidence in ((True, np.isnan(column)), (False, column)):
            share, kappa = _held_out_agreement(evidence, given, folds, 1 if name in form.categories else _SMALLEST_LEAF)
            if kappa >= _LEAST_KAPPA:
                leaks[name] = share, by_gaps
                break
    return leaks


def _screen(values: Array, rows: IntArray, given: IntArray) -> IntArray:
    """The few columns worth a model: sorted by one of them, the rows seldom change class."""
    shuffled = generator(0, "leaks").permutation(len(rows))
    by_class = [np.flatnonzero(given[shuffled] == each)[:_SCREENED_PER_CLASS] for each in np.unique(given)]
    # In random order, so that ties say nothing of the class.
    chosen = shuffled[np.sort(np.concatenate(by_class))]
    in_order = given[chosen][np.argsort(values[rows[chosen]].T, axis=1, kind="stable")]
    changes = (in_order[:, 1:] != in_order[:, :-1]).mean(axis=1)
    by_chance = 1 - np.square(np.bincount(given[chosen]) / len(chosen)).sum()
    fewest = np.argsort(changes, kind="stable")[:_MOST_SUSPECTS]
    return np.sort(fewest[changes[fewest] < by_chance / 2])


def _held_out_agreement(column: Array, given: IntArray, folds: IntArray, leaf: int) -> tuple[float, float]:
    """The accuracy and Cohen's κ of a decision tree on one column."""
    # scikit-learn takes a second to import, and most tables have no suspect.
    from sklearn.metrics import cohen_kappa_score
    from sklearn.model_selection import PredefinedSplit, cross_val_predict
    from sklearn.tree import DecisionTreeClassifier

    tree = DecisionTreeClassifier(min_samples_leaf=leaf, random_state=0)
    predicted = cross_val_predict(tree, column[:, None], given, cv=PredefinedSplit(folds))
    return float((predicted == given).mean()), float(cohen_kappa_score(given, predicted))
