"""Another model's out-of-fold probabilities for the items of a label table."""

from collections.abc import Sequence

import numpy as np

from dubio.base.arrays import FloatArray
from dubio.base.errors import InputError, listing
from dubio.inputs.features import ArraySource, is_array, read_columns, read_rows
from dubio.labels import Sheet, class_order, normalised
from dubio.results import Predictions
from dubio.tables import read_table

_LEAST_SLACK, _MOST_SLACK = 0.03, 0.5


def read_probabilities(source: ArraySource, sheet: Sheet, order: Sequence[str] = ()) -> Predictions:
    """From an array whose columns are the classes, sorted or in `order`; or from a table of `p_<class>` columns.

    Where the labels are grades, an array's columns may also be in their order, which the labels then show.
    """
    classes = sheet.labels.classes
    if is_array(source):
        values, columns = read_rows(source, sheet, "probabilities"), order or class_order(classes)
        if values.shape[1] != len(columns):
            raise InputError(
                f"The probabilities have {values.shape[1]} columns, but {sheet.table.source} has "
                f"{len(columns)} classes ({listing(columns)}). Give one column for each, in that order. If one is for "
                "a class that no label has, list all the classes with --order (order= in Python)."
            )
        if sheet.labels.ordered and _support(values, classes, sheet) > _support(values, columns, sheet):
            columns = classes
        values = values[:, [columns.index(name) for name in classes]]
    else:
        table = read_table(source, ["item", "path"])  # type: ignore[arg-type]
        names = tuple(name for name in table.columns if name.startswith("p_"))
        if len(names) < 2:
            raise InputError(f"{table.source} needs a column p_<class> for each of {listing(classes)}.")
        values, classes = read_columns(table, names, sheet), tuple(name[2:] for name in names)
    for item in np.flatnonzero((values < 0).any(axis=1) | (abs(values.sum(axis=1) - 1) > _slack(values)))[:1]:
        raise sheet.table.error(
            item,
            f"its probabilities sum to {values[item].sum():.3g} and go down to {values[item].min():.3g}. They must be "
            "from 0 up and sum to 1; if they are logits, take their softmax.",
        )
    return Predictions(sheet.labels.items, classes, normalised(values.astype(float)), np.ones(len(values), bool))


def _support(values: FloatArray, columns: Sequence[str], sheet: Sheet) -> float:
    """How much of the probability falls on the labels, were these the classes of the columns."""
    return float(np.vdot(values[:, [columns.index(name) for name in sheet.labels.classes]], sheet.labels.distributions))


def _slack(values: FloatArray) -> float:
    """How far from 1 a row's sum may be: half of the last decimal place for each class."""
    steps = (step for step in (0.1, 0.01, 0.001) if np.allclose(values, (values / step).round() * step, atol=1e-6))
    return float(np.clip(values.shape[1] * next(steps, 0) / 2, _LEAST_SLACK, _MOST_SLACK)) + 1e-5
