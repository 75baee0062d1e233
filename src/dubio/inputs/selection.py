"""Which of a table's columns are no features: those about labels, dubio's own, identifiers and free text."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from dubio.base.arrays import FloatArray, IntArray
from dubio.tables import Table
from dubio.tables.header import PATIENT_NAMES
from dubio.tables.names import plain_name

IDENTIFIER, FREE_TEXT, OWN = "an identifier", "free text", "reserved by dubio"
REPEATED_IDENTIFIER = "an identifier that repeats"

_OWN_COLUMN = re.compile(
    r"error_probability|copy_group|check_order|checked_label|label_weight|reviewed_by|ask_again|simulated"
    r"|original_(label|item|path|annotator|patient|split)|(model_p|given_p|votes_p|abstain_[pn])_.+"
)
# Any table might have one of these, but only an output has two, or one beside these marks.
_COMMON_NAMES = {"given", "suggested", "flagged", "predicted", "ambiguous", "refer", "votes"}
_OUTPUT_MARKS = {"error_probability", "ask_again", "input_row"}

# `column_1` and `Unnamed: 0` are a saved DataFrame's index, which in a table sorted by class gives the label away.
_NAMES_A_ROW = re.compile(
    "|".join(PATIENT_NAMES)
    + r"|column_1|unnamed_0|row_?names?|(u|uu|p)?id|ssn|seqn"
    + r"|(.+_)?(patient|first|last|full|family|sur)_?name"
)
_NAMES_A_NUMBER = re.compile(
    r"(.+_)?(id|identifier|mrn)|id_.+|name|(.+_)?(record|sample|specimen|study|accession|hospital|chart|serial|row|code"
    r"|nhs|phone|encounter|patient)_?(id|no|nr|nbr|num|number)"
)
# With fewer distinct values, all can differ by chance, and an id is more likely a site's or a type's.
_FEW, _MANY = 8, 20
_WORDS_OF_PROSE = 3


def own_columns(table: Table, classes: Collection[str]) -> list[str]:
    """The columns that dubio writes, or reads as evidence about labels."""
    names = {column: plain_name(column) for column in table.columns}
    present = set(names.values())
    is_output = bool(present & _OUTPUT_MARKS) or len(present & _COMMON_NAMES) > 1
    own = set(_COMMON_NAMES) if is_output else set()
    if is_output or "label" in table:
        own |= {f"{prefix}_{plain_name(name)}" for prefix in "pn" for name in classes}
    if {"predicted", "refer"} <= present:
        own |= {name for name in present if name.startswith("p_")}
    return [column for column, name in names.items() if name in own or _OWN_COLUMN.fullmatch(name)]


def has_identifier_name(column: str) -> bool:
    """Whether a column is called something like `id`, `MRN` or `Sample no`."""
    return any(form.fullmatch(plain_name(column)) for form in (_NAMES_A_ROW, _NAMES_A_NUMBER))


def numbers_identify(column: str, numbers: FloatArray, patients: IntArray | None) -> bool:
    """Whether numbers are a running number, or whole ones under a name like `record_id`."""
    name = plain_name(column)
    if _NAMES_A_ROW.fullmatch(name):
        return True
    if (numbers > np.floor(numbers)).any():
        return False
    distinct, owners = _count(numbers, patients)
    if _named_as_identifier(name, distinct, owners):
        return True
    # Measurements that lay so close together would have ties.
    return distinct == owners >= _MANY and bool(np.nanmax(numbers) - np.nanmin(numbers) < 2 * distinct)


def text_fault(column: str, categories: Sequence[str], codes: FloatArray, patients: IntArray | None) -> str | None:
    """Why text is no feature, if it is none. `codes` are positions among the categories, with NaN for a gap."""
    name = plain_name(column)
    distinct, owners = _count(codes, patients)
    unique = distinct > 0.9 * owners and distinct >= _FEW
    mostly_unique = distinct > max(owners / 2, _MANY)
    single = np.flatnonzero(np.bincount(codes[~np.isnan(codes)].astype(int)) == 1).tolist()
    prose = sum(len(categories[at].split()) >= _WORDS_OF_PROSE for at in single) > max(distinct / 2, 2)
    if prose and (len(codes) >= _MANY or unique):
        return FREE_TEXT
    named = _NAMES_A_ROW.fullmatch(name) or _named_as_identifier(name, distinct, owners)
    return IDENTIFIER if unique or mostly_unique or named else None


def _named_as_identifier(name: str, distinct: int, owners: int) -> bool:
    return (distinct > _MANY or distinct == owners > 2) and bool(_NAMES_A_NUMBER.fullmatch(name))


def _count(values: FloatArray, patients: IntArray | None) -> tuple[int, int]:
    """The number of distinct values, and of their owners: patients where each has one value, and else rows."""
    filled = ~np.isnan(values)
    codes, distinct = pd.factorize(values[filled])
    if patients is not None:
        owners = len(pd.unique(patients[filled]))
        if len(pd.unique(patients[filled] * len(distinct) + codes)) == owners:
            return len(distinct), owners
    return len(distinct), len(codes)
