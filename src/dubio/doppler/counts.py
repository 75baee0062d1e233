"""Counts, and rates over the time that had usable signal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import gammaincinv


@dataclass(frozen=True)
class Rate:
    """Events in some hours.

    Examples
    --------
    >>> rate = Rate(10, hours=2)
    >>> rate.per_hour, [round(end, 2) for end in rate.interval]
    (5.0, [2.4, 9.2])
    """

    count: int
    hours: float

    @property
    def per_hour(self) -> float:
        """The rate, or NaN where no time was usable."""
        return self.count / self.hours if self.hours > 0 else np.nan

    @property
    def interval(self) -> tuple[float, float]:
        """Garwood's exact 95% interval, for events that come independently."""
        if not self.hours > 0:
            return np.nan, np.nan
        low = gammaincinv(self.count, 0.025) if self.count else 0.0
        return float(low / self.hours), float(gammaincinv(self.count + 1, 0.975) / self.hours)


def count_hits(hits: pd.DataFrame, hours: float, classes: Mapping[str, Sequence[str]]) -> dict[str, Rate]:
    """The rates of `emboli` and `artifacts` by the criteria, and of `<column>_<class>` for each column's classes."""
    chosen = {"emboli": hits["kind"] == "embolus", "artifacts": hits["kind"] == "artifact"}
    chosen |= {f"{column}_{name}": hits[column] == name for column, names in classes.items() for name in names}
    return {name: Rate(int(rows.sum()), hours) for name, rows in chosen.items()}


def rate_columns(rates: dict[str, Rate]) -> dict[str, float]:
    """Each count with its rate and the ends of its interval, as cells of `recordings.csv`."""
    cells: dict[str, float] = {}
    for name, rate in rates.items():
        low, high = rate.interval
        per_hour = {"per_hour": rate.per_hour, "per_hour_low": low, "per_hour_high": high}
        cells |= {name: rate.count, **{f"{name}_{suffix}": round(value, 3) for suffix, value in per_hour.items()}}
    return cells
