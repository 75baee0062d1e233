"""Answers such as NA, which nearly always mean no label and now and then are a class."""

import re
from collections.abc import Collection, Sequence

from dubio.tables import Table
from dubio.tables.gaps import WRITTEN_GAPS, gaps_among
from dubio.tables.names import name_key

_ABBREVIATION = re.compile("[A-Z]{2,3}")


def missing_answers(
    table: Table, columns: Sequence[str], names: Sequence[str], classes: Collection[str], abstain: Collection[str]
) -> list[str]:
    """Which of the `names` in these columns mean no label, given the keys of known `classes` and of abstentions."""
    gaps = gaps_among(names)
    answers = [name for name in names if name_key(name) not in abstain]
    missing = [name for name in answers if name.casefold() in gaps and name_key(name) not in classes]
    others = [name for name in answers if name not in missing]
    alone = len({*map(name_key, others), *classes}) == 1
    among_abbreviations = bool(others) and all(map(_ABBREVIATION.fullmatch, others))
    for name in missing:
        if alone or (name.isalpha() and name not in WRITTEN_GAPS) or (name == "NA" and among_abbreviations):
            cells = zip(*map(table.text, columns), strict=True)
            raise table.error(
                next(row for row, each in enumerate(cells) if name_key(name) in map(name_key, each)),
                f"{name!r} could be a class, or mean no label. If it is a class, list all the classes with --order. "
                f"If not, empty those cells or give --abstain={name}.",
            )
    return missing
