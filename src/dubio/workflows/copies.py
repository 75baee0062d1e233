"""Marking the copies among a table's samples: those that the samples show, and those that the tables state."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from dubio.base.arrays import IntArray
from dubio.inputs import ArraySource, Samples
from dubio.inputs.features import read_rows
from dubio.labels import Labels, Sheet
from dubio.labels.copies import COPY_GROUP, each_alone, join_groups
from dubio.tables import Table

# A misfiled sample turns up under a few names. What more patients share is a blank tile or a placeholder.
_MOST_PATIENTS = 10


def with_copies(sheet: Sheet, samples: Samples | None = None, features: ArraySource | None = None) -> Sheet:
    """The sheet with its labels' `copies`. `features` is their .npy file, or their table in the sheet's order."""
    found = None if samples is None else samples.copies
    groupings = [] if found is None else [_without_placeholders(found, sheet.labels)]
    # An audit's column came from files as they were then. Now that they are compared again, it could only be stale.
    is_stale = samples is not None and samples.preprocessing.kind == "images" and "error_probability" in sheet.table
    for table in (None if is_stale else sheet.table, features):
        if isinstance(table, Table) and COPY_GROUP in table:
            groupings.append(each_alone(table.names(COPY_GROUP)[0]))
    if isinstance(features, str | os.PathLike) and (saved := copies_file(Path(features))).is_file():
        groupings.append(read_rows(saved, sheet, "copy groups")[:, 0].astype(int))
    return replace(sheet, labels=replace(sheet.labels, copies=join_groups(*groupings) if groupings else None))


def copies_file(features: Path) -> Path:
    """Where the copy groups of an .npy file of features are kept, row for row."""
    return features.with_suffix(".copies.npy")


def _without_placeholders(copies: IntArray, labels: Labels) -> IntArray:
    """The copies, less those that would join so many patients that no fair split is left."""
    if labels.patients is None:
        return copies
    owners = pd.DataFrame({"copy": copies, "patient": labels.patient_codes}).drop_duplicates()
    return each_alone(np.where(np.bincount(owners["copy"])[copies] > _MOST_PATIENTS, -1, copies))
