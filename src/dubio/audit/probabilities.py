"""Another model's out-of-fold probabilities for the items of a label table."""

from collections.abc import Sequence

import numpy as np

from dubio.base.errors import InputError, listing
from dubio.inputs.features import ArraySource, is_array, read_columns, read_rows
from dubio.labels import Sheet, class_order, normalised
from dubio.results import Predictions
from dubio.tables import read_table

_ROUNDING = 0.03


def read_probabilities(source: ArraySource, sheet: Sheet, order: Sequence[str] = ()) -> Predictions:
    """From an array whose columns are the classes, sorted or in `order`; or from a table of `p_<class>` columns."""
    classes = sheet.labels.classes
    if is_array(source):
        values, columns = read_rows(source, sheet, "probabilities"), order or class_order(classes)
        if values.shape[1] != len(columns):
            raise InputError(
                f"The probabilities have {values.shape[1]} columns, but {sheet.table.source} has "
                f"{len(columns)} classes ({listing(columns)}). Give one column for each, in that order."
            )
        values = values[:, [columns.index(name) for name in classes]]
    else:
        table = read_table(source, ["item", "path"])  # type: ignore[arg-type]
        names = tuple(name for name in table.columns if name.startswith("p_"))
        if len(names) < 2:
            raise InputError(f"{table.source} needs a column p_<class> for each of {listing(classes)}.")
        values, classes = read_columns(table, names, sheet), tuple(name[2:] for name in names)
    for item in np.flatnonzero((values < 0).any(axis=1) | (abs(values.sum(axis=1) - 1) > _ROUNDING))[:1]:
        raise sheet.table.error(
            item,
            f"its probabilities sum to {values[item].sum():.3g} and go down to {values[item].min():.3g}. They must be "
            "from 0 up and sum to 1; if they are logits, take their softmax.",
        )
    return Predictions(sheet.labels.items, classes, normalised(values.astype(float)), np.ones(len(values), bool))
