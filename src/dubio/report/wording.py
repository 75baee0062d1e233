"""Numbers as they stand in sentences and tables. What could not be measured is a dash."""

import math
from collections.abc import Callable

MISSING = "–"


def percent(share: float, digits: int = 1) -> str:
    """A share as a percentage.

    Examples
    --------
    >>> percent(0.1234), percent(0.1234, 0), percent(float("nan"))
    ('12.3%', '12%', '–')
    """
    return f"{share:z.{digits}%}".replace("-", "−") if math.isfinite(share) else MISSING


def decimal(value: float, digits: int = 2) -> str:
    """A number to a fixed count of decimal places."""
    return f"{value:z,.{digits}f}".replace("-", "−") if math.isfinite(value) else MISSING


def span(low: float, high: float, form: Callable[[float], str] = decimal) -> str:
    """An interval, or nothing where it is unknown.

    Examples
    --------
    >>> span(0.8, 0.9, percent)
    '80.0% to 90.0%'
    """
    return f"{form(low)} to {form(high)}" if math.isfinite(low) and math.isfinite(high) else ""


def counted(count: float, noun: str, plural: str = "") -> str:
    """A count with its noun.

    Examples
    --------
    >>> counted(1, "patient"), counted(1200, "class", "classes")
    ('1 patient', '1,200 classes')
    """
    return f"{count:,.0f} {noun if round(count) == 1 else plural or noun + 's'}"


def chance(probability: float) -> str:
    """A probability that is never rounded to a certainty.

    Examples
    --------
    >>> chance(0.9999), chance(0.5), chance(0.001)
    ('>99%', '50%', '<1%')
    """
    return ">99%" if probability > 0.99 else "<1%" if probability < 0.01 else percent(probability, 0)


def duration(seconds: float) -> str:
    """A length of time, in the unit that suits it.

    Examples
    --------
    >>> duration(0.2), duration(200), duration(4e5)
    ('1 second', '3 minutes', '5 days')
    """
    for unit, length in {"day": 86400, "hour": 3600, "minute": 60}.items():
        if seconds >= 2 * length:
            return counted(seconds / length, unit)
    return counted(max(seconds, 1), "second")
