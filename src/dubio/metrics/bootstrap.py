"""95% intervals by resampling patients.

Every score is a function of sums over items. So the sums are taken once for each patient, and all the
resamples together are one matrix product.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, stdtrit

from dubio.base.arrays import Array, FloatArray, IntArray
from dubio.base.seeds import generator

_TAIL = 0.025
# More patients than this are dealt at random into this many bundles. A sum varies just as much over resampled
# bundles as over resampled patients, to within 2%, which is also the error of stopping at 1,000 resamples.
_MOST_UNITS = 2000


@dataclass(frozen=True)
class Estimate:
    """A score with its 95% interval. What the data cannot give is NaN."""

    value: float
    low: float = np.nan
    high: float = np.nan


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """One set of resamples. Scores that share it are paired, so their differences get intervals too.

    Attributes
    ----------
    unit
        For each item, the patient or bundle of patients that it is drawn with.
    draws
        (1 + resamples, units): how often each is drawn. The first row is all 1, which is the data as they are.

    Examples
    --------
    >>> bootstrap = Bootstrap.of(patients=np.arange(100) // 2)
    >>> bootstrap.mean(np.arange(100)).value
    49.5
    """

    unit: IntArray
    draws: FloatArray

    @classmethod
    def of(cls, patients: IntArray, seed: int = 0, resamples: int = 1000) -> Self:
        """Resamples of items that have these patient codes."""
        random = generator(seed, "bootstrap")
        codes, patient = np.unique(patients, return_inverse=True)
        units = min(len(codes), _MOST_UNITS)
        drawn = random.integers(units, size=(resamples, units)) + units * np.arange(resamples)[:, None]
        counts = np.bincount(drawn.ravel(), minlength=resamples * units).reshape(resamples, units)
        return cls(random.permutation(len(codes))[patient] % units, np.vstack([np.ones(units), counts]))

    def by_unit(self, values: Array, bins: IntArray | None = None, width: int = 1) -> FloatArray:
        """Each unit's sum of the items' values; with `bins`, a row of `width` sums, one for each bin."""
        units = self.draws.shape[1]
        if bins is None:
            return np.bincount(self.unit, values, units).astype(float)
        return np.bincount(self.unit * width + bins, values, units * width).reshape(units, width).astype(float)

    def totals(self, values: Array, bins: IntArray | None = None, width: int = 1) -> FloatArray:
        """The same sums for each row of `draws`."""
        return self.draws @ self.by_unit(values, bins, width)

    def mean(self, values: Array) -> Estimate:
        """The mean of the items' values."""
        return self.estimate(self.totals(values) / self.totals(np.ones(len(values))))

    def share(self, hits: FloatArray, trials: FloatArray) -> Estimate:
        """The share of trials that are hits, from the sums of both `by_unit`."""
        units = int(np.count_nonzero(trials))
        share = self.estimate(ratio(self.draws @ hits, self.draws @ trials), units)
        if units > 1 and share.value in (0, 1):
            # No resample of a perfect record has a miss in it. The exact binomial bound allows for one.
            bound = _TAIL ** (1 / units)
            return Estimate(1, bound, 1) if share.value else Estimate(0, 0, 1 - bound)
        return share

    def estimate(self, scores: FloatArray, units: int | None = None) -> Estimate:
        """The interval of a score that was computed for each row of `draws`, and rests on that many units."""
        units = self.draws.shape[1] if units is None else units
        value, resampled = float(scores[0]), scores[1:][np.isfinite(scores[1:])]
        if units < 2 or not len(resampled):
            return Estimate(value)
        # Plain percentiles are too narrow for few patients: Hesterberg's expansion gives them Student's width.
        tail = ndtr(np.sqrt(units / (units - 1)) * stdtrit(units - 1, _TAIL))
        low, high = np.quantile(resampled, [tail, 1 - tail]).tolist()
        return Estimate(value, min(low, value), max(high, value))


def ratio(top: ArrayLike, bottom: ArrayLike) -> FloatArray:
    """A quotient that is NaN where the divisor is 0."""
    return np.asarray(np.divide(top, np.where(np.greater(bottom, 0), bottom, np.nan)))


def mean_of_known(values: FloatArray) -> FloatArray:
    """The mean over the last axis of what is not NaN."""
    return ratio(np.nansum(values, axis=-1), np.isfinite(values).sum(axis=-1))
