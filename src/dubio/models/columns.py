"""From a table's columns, with their gaps and categories, to the numbers that a model takes."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
from scipy.special import ndtri
from torch import Tensor, nn

from dubio.base.arrays import BoolArray, FloatArray

_KNOTS = 16
_FURTHEST_DEVIATIONS = 10.0
# A category needs this many training rows to be learned, and a column gets at most so many.
_FEWEST_ROWS, _MOST_CATEGORIES = 3, 100


class ColumnEncoder(nn.Module):
    """Imputes, scales and one-hot encodes, as fitted on one model's training rows.

    Its output has three blocks: the numbers, standardised; indicators of categories and of gaps; and normal scores,
    which are the numbers' ranks on a Gaussian scale, and so straighten a skewed measurement.
    A gap among numbers gets the median. A category that was rare or absent in training has no indicator.

    Parameters
    ----------
    numbers, indicators, ranked
        The sizes of the blocks.
    """

    number_columns: Tensor
    medians: Tensor
    indicator_columns: Tensor
    categories: Tensor
    means: Tensor
    scales: Tensor
    ranked_numbers: Tensor
    knots: Tensor
    rises: Tensor

    def __init__(self, numbers: int, indicators: int, ranked: int) -> None:
        super().__init__()
        self.sizes = [numbers, indicators, ranked]
        for name, size in (("number_columns", numbers), ("indicator_columns", indicators), ("ranked_numbers", ranked)):
            self.register_buffer(name, torch.zeros(size, dtype=torch.int64))
        self.register_buffer("medians", torch.zeros(numbers))
        self.register_buffer("categories", torch.zeros(indicators))  # NaN stands for a gap.
        self.register_buffer("means", torch.zeros(sum(self.sizes)))
        self.register_buffer("scales", torch.ones(sum(self.sizes)))
        self.register_buffer("knots", torch.zeros(ranked, _KNOTS))
        self.register_buffer("rises", torch.zeros(ranked, _KNOTS - 1))

    @classmethod
    def fit(cls, values: FloatArray, category_counts: Sequence[int]) -> Self:
        """For (n, columns) training values, in which a text column holds each category's position."""
        gaps, is_text = np.isnan(values), np.array(category_counts) > 0
        numeric = np.flatnonzero(~is_text)
        medians = np.nanmedian(np.where(gaps.all(axis=0), 0, values)[:, numeric], axis=0)
        filled = np.where(gaps[:, numeric], medians, values[:, numeric])
        ranked = np.flatnonzero(((filled > filled.min(axis=0)) & (filled < filled.max(axis=0))).any(axis=0))
        indicated = [(at, np.nan) for at in np.flatnonzero(gaps.sum(axis=0) >= _FEWEST_ROWS)]
        indicated += [(at, category) for at in np.flatnonzero(is_text) for category in _common(values[:, at])]
        if not len(numeric) and not indicated:
            indicated = [(np.intp(0), np.nan)]  # No model takes an input of no width.

        encoder = cls(len(numeric), len(indicated), len(ranked))
        curves = np.array([_normal_scores(filled[:, at]) for at in ranked]).reshape(-1, 2, _KNOTS)
        columns, categories = np.array(indicated, float).reshape(-1, 2).T
        fitted = {"number_columns": numeric, "medians": medians, "indicator_columns": columns, "categories": categories}
        fitted |= {"ranked_numbers": ranked, "knots": curves[:, 0], "rises": np.diff(curves[:, 1])}
        for name, array in fitted.items():
            encoder.get_buffer(name).copy_(torch.from_numpy(array))

        unscaled = torch.cat([encoder._unscaled(part) for part in torch.from_numpy(values).split(8192)]).double()
        deviations, means = torch.std_mean(unscaled, dim=0, correction=0)
        encoder.means.copy_(means)
        encoder.scales.copy_((1 / deviations).where(deviations > 1e-6 * means.abs(), 0))
        return encoder

    def blocks(self, *, ranks: bool) -> BoolArray:
        """Which outputs describe each column once: by its normal scores where it has any, or by its values."""
        chosen = np.repeat([True, True, ranks], self.sizes)
        chosen[self.ranked_numbers.numpy()] = not ranks
        return chosen

    def examples(self, rows: int, columns: int, random: torch.Generator) -> Tensor:
        """Random input on the scale of the training rows, with categories and gaps."""
        values, numbers = torch.randint(-1, 3, (rows, columns), generator=random).float(), self.sizes[0]
        spread = self.scales[:numbers].reciprocal().nan_to_num(posinf=0)
        values[:, self.number_columns] = self.means[:numbers] + spread * torch.randn(rows, numbers, generator=random)
        values[0, ::2] = torch.nan
        return values

    def forward(self, values: Tensor) -> Tensor:
        """The blocks side by side, in standard deviations, capped so that one wild value cannot decide a prediction."""
        standard = (self._unscaled(values) - self.means) * self.scales
        return standard.clamp(-_FURTHEST_DEVIATIONS, _FURTHEST_DEVIATIONS)

    def _unscaled(self, values: Tensor) -> Tensor:
        numbers, cells = values.index_select(1, self.number_columns), values.index_select(1, self.indicator_columns)
        numbers = numbers.where(~numbers.isnan(), self.medians)
        indicators = (cells == self.categories) | (cells.isnan() & self.categories.isnan())
        past = numbers.index_select(1, self.ranked_numbers).unsqueeze(2) - self.knots[:, :-1]
        widths = (self.knots[:, 1:] - self.knots[:, :-1]).clamp(min=1e-30)
        scores = ((past / widths).clamp(0, 1) * self.rises).sum(dim=2)
        return torch.cat([numbers, indicators.to(numbers.dtype), scores], dim=1)


def _common(codes: FloatArray) -> FloatArray:
    """The categories that get an indicator. Of just two, one says all."""
    categories, counts = np.unique(codes[codes >= 0], return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[: 1 if len(counts) == 2 else _MOST_CATEGORIES]
    return np.asarray(categories[commonest[counts[commonest] >= _FEWEST_ROWS]])


def _normal_scores(column: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The knots of a piecewise linear map to normal scores, and the scores there."""
    distinct, counts = np.unique(column, return_counts=True)
    scores = ndtri((counts.cumsum() - counts / 2) / len(column))
    chosen = np.abs(scores - np.linspace(scores[0], scores[-1], _KNOTS)[:, None]).argmin(axis=1)
    return distinct[chosen], scores[chosen]
