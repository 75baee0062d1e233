"""Which row is the header, and which column names the patients."""

import re
from collections.abc import Collection, Iterable

from dubio.tables.names import column_key, plain_name

HEADER_WITHIN_ROWS = 30

_NUMBERED = "_?(id|identifier|no|nr|nbr|num|number|code)"
# A case is a patient in some tables, and in others a link that only some rows have.
CASE_NAME = "case_?(id|no|nr|number)"
# The surest first: two patients can have one name.
PATIENT_NAMES = (
    f"(patient(_?s)?|pat|pt){_NUMBERED}|patient_?ids",
    f"(participant|subject)s?({_NUMBERED})?|u?subj_?id",
    f"patients?|(patient_)?mrn({_NUMBERED})?|(medical_record|nhs){_NUMBERED}",
    CASE_NAME,
    "(patient(_?s)?|pat|pt|participant|subject)_?(full_)?names?",
)
# Not P_01 or N_2.png, which are cells.
_CLASS_COLUMN = re.compile(r"[pn]_[^\d.]+")


def find_header(rows: Iterable[list[str]], markers: Collection[str]) -> tuple[tuple[int, int], int]:
    """The first row with the most known names, or else the most cells: its score and its position."""

    def score(row: list[str]) -> tuple[int, int]:
        cells = [column_key(cell) for cell in row if cell.strip()]
        known = sum(cell in markers or bool(_CLASS_COLUMN.fullmatch(cell)) for cell in cells)
        return min(known, 2), min(len(cells), 2)

    scores = [score(row) for row in rows] or [(0, 0)]
    return max(scores), scores.index(max(scores))


def patient_columns(names: Collection[str]) -> list[str]:
    """The names that are usual for a column of patients, the surest first.

    Examples
    --------
    >>> patient_columns(["Patient Name", "Patient age", "MRN"])
    ['MRN', 'Patient Name']
    """
    return [name for form in PATIENT_NAMES for name in names if re.fullmatch(form, plain_name(name))]
