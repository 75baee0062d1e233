"""Names of classes, patients and columns, which are typed in more than one way."""

import re
import unicodedata

_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0+")
_DECIMAL = re.compile(r"\d{1,15}([.,]\d+)?")
_INVISIBLE = dict.fromkeys([0, 0x200B, 0xFEFF])
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}


def tidy_name(name: str) -> str:
    """A name with single spaces, and without the `.0` that a whole number gains in a column with gaps."""
    if name.isascii() and name.isalnum():
        return name
    whole = _WHOLE_NUMBER.fullmatch(name)
    return whole[1] if whole else " ".join(unicodedata.normalize("NFC", name).translate(_INVISIBLE).split())


def name_key(name: str) -> str:
    """What two spellings of one name have in common.

    Examples
    --------
    >>> name_key("Solid. ") == name_key("ｓｏｌｉｄ") and name_key("1.0") == name_key("1")
    True
    """
    name = tidy_name(name if name.isascii() else name.translate(_FULL_WIDTH))
    name = name.removesuffix(".") or name
    # One-letter codes differ by case: in ECG beat labels, A and a are two classes.
    return name if len(name) == 1 else name.casefold()


def column_key(column: str) -> str:
    """What the ways to write one column's name have in common."""
    return "_".join(column.translate(_INVISIBLE).casefold().replace("-", " ").split())


def plain_name(column: str) -> str:
    """A column's name as lower-case words with underscores between.

    Examples
    --------
    >>> plain_name("Sample No."), plain_name("visitID")
    ('sample_no', 'visit_id')
    """
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=I[Dd]$)", "_", column)).strip("_").casefold()


def category_key(cell: str) -> str:
    """What the spellings of one category have in common. Read as a number, the code 01 comes back as 1.0."""
    return f"{float(cell.replace(',', '.')):.15g}" if _DECIMAL.fullmatch(cell) else name_key(cell).casefold()
