"""The guard against collapse: how far to doubt each tile's label, estimated before the classifier trains.

Left to itself, the noise-rectifying loss calls every tile healthy, which costs nothing. Three things that can
be measured without a clean label say how much of the outlined tissue really is:

1. The margin. Outlines are drawn wide, and the tissue's look changes fastest at the lesion's true edge.
2. The edge. A tile centred on that edge is half lesion, so a fair model gives it one half. If the model gives
   more, the outlines still hold healthy tissue between the lesions.
3. The mixture. Tissue outside the outlines is a clean sample of healthy tissue, which shows how much of the
   outlined tissue is just like it (the best-bin estimate of Garg et al., 2021).

The first two apply only to outlines that the tissue does not bear out as tight. Every score is from a ridge
regression that has left out the tile it scores.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from dubio.base.arrays import BoolArray, FloatArray, IntArray

_RIDGE = 300.0
_LEAST_TILES = 30
_MOST_DROPPED = 0.8
_SOFTNESS = 0.05
# The rise across an outline, as a share of the whole contrast, is 1 if it is exact. This allows for chance.
_TIGHT = 0.88
# Candidate margins, in tiles.
_MARGINS = np.concatenate([np.arange(0, 2, 1 / 16), np.geomspace(2, 64, 24)])


@dataclass(frozen=True, eq=False)
class Outlined:
    """What is known of n training tiles.

    Attributes
    ----------
    features
        (n, d), from a frozen encoder.
    shares, grades
        The share of each tile that lesion outlines cover, and the class of most of that.
    depths
        How far inside the outlines its centre is, in tiles: negative outside, and NaN on slides without an edge.
    slides
        A code for its slide.
    """

    features: FloatArray
    shares: FloatArray
    grades: IntArray
    depths: FloatArray
    slides: IntArray

    def take(self, rows: BoolArray) -> Self:
        """Some of the tiles."""
        return type(self)(*(values[rows] for values in vars(self).values()))


@dataclass(frozen=True, eq=False)
class Roughness:
    """How rough outlines are.

    Attributes
    ----------
    margin_tiles
        How far they reach past the lesions.
    doubts
        For each tile, how sure it is that even what lies deeper than the margin is healthy, from 0 to 1.
    """

    margin_tiles: float
    doubts: FloatArray


def estimate_roughness(tiles: Outlined) -> Roughness:
    """The margin of the outlines, and a doubt for each tile."""
    edged = tiles.take(~np.isnan(tiles.depths))
    margin = by_edge = 0.0
    if min((edged.depths > 0).sum(), (edged.depths < 0).sum()) >= _LEAST_TILES:
        # Within slides, so that a difference in stain between them is not taken for one in the tissue.
        predict = _LeaveOneOut(_within(edged.features, edged.slides))
        if not _is_tight(edged, predict):
            margin = _margin(edged, predict)
            by_edge = _dropped_by_edge(edged, margin)

    inner = _eroded(tiles, margin)
    scores = _LeaveOneOut(tiles.features)(inner)
    dropped = np.zeros(len(inner))
    for grade in np.unique(tiles.grades[inner > 0]):
        members = tiles.grades == grade
        dropped[members] = max(by_edge, _healthy_share(scores[members & (inner > 0.5)], scores[tiles.shares == 0]))
    return Roughness(margin, 1 - _keep(_ranks(scores, inner, tiles.grades), dropped))


def past_margin(shares: FloatArray, depths: FloatArray, margin: float) -> FloatArray:
    """How much of each tile's outlined part lies deeper than the margin.

    Examples
    --------
    >>> past_margin(np.ones(4), np.array([0.5, 1.0, 2.0, np.nan]), margin=1)
    array([0. , 0.5, 1. , 1. ])
    """
    if not margin:
        return np.ones(len(shares))
    return np.asarray(np.fmin(shares, _ramp(depths, margin)) / shares.clip(min=1e-9))


class _LeaveOneOut:
    """Ridge regression's prediction for each row from all the others, in closed form, for any targets."""

    def __init__(self, features: FloatArray) -> None:
        self.x = (features - features.mean(axis=0)).astype(np.float32)
        self.x /= self.x.std() + 1e-12
        gram = (self.x.T @ self.x).astype(float)
        self.inverse = np.linalg.inv(gram + _RIDGE * np.eye(len(gram))).astype(np.float32)
        self.leverage = (np.einsum("nd,nd->n", self.x @ self.inverse, self.x) + 1 / len(self.x)).clip(max=1 - 1e-6)

    def __call__(self, targets: FloatArray) -> FloatArray:
        centred = (targets - targets.mean()).astype(np.float32)
        fitted = self.x @ (self.inverse @ (self.x.T @ centred))
        return np.asarray(targets.mean() + (fitted - self.leverage * centred) / (1 - self.leverage))


def _ramp(depths: FloatArray, margin: float) -> FloatArray:
    """The share of a tile that lies deeper than the margin, if the edge is straight."""
    return (depths - margin + 0.5).clip(0, 1)


def _eroded(tiles: Outlined, margin: float) -> FloatArray:
    return tiles.shares * past_margin(tiles.shares, tiles.depths, margin)


def _is_tight(tiles: Outlined, predict: _LeaveOneOut) -> bool:
    """Whether tiles that an outline cuts look like lesion in proportion to their share, the outer ones too."""
    scores = predict(_within(tiles.shares, tiles.slides))

    def rise(rows: BoolArray) -> float:
        return _slope(_within(tiles.shares[rows], tiles.slides[rows]), scores[rows])

    cut = (tiles.shares > 0.02) & (tiles.shares < 0.98)
    outer = (tiles.depths > -0.75) & (tiles.shares < 0.5)
    return (rise(cut) + rise(outer)) / 2 >= _TIGHT * rise(~cut)


def _margin(tiles: Outlined, predict: _LeaveOneOut) -> float:
    """The depth at which the tissue's look changes; 0 unless that explains the features better than the outlines."""
    margins = _MARGINS[np.quantile(tiles.depths[tiles.depths > 0], 0.8) >= _MARGINS]
    explained, steepness = np.zeros((2, len(margins)))
    for index, margin in enumerate(margins):
        targets = _within(_ramp(tiles.depths, margin), tiles.slides)
        scores = predict(targets)
        explained[index] = 1 - np.mean((scores - targets) ** 2) / (targets.var() + 1e-12)
        near = abs(tiles.depths - margin) < 0.5
        steepness[index] = _slope(tiles.depths[near], scores[near])
    best = margins[explained.argmax()]
    # Healthy tissue left deeper inside pulls the best fit outwards. The steepest step nearby is the truer edge.
    nearby = (margins >= best) & (margins <= best + 0.5)
    return float(margins[nearby][steepness[nearby].argmax()]) if best else 0.0


def _dropped_by_edge(tiles: Outlined, margin: float) -> float:
    """The least share of the eroded outlines to give up, lowest scores first, for the edge to score one half."""
    on_edge = abs(tiles.depths - margin) < 0.25
    if on_edge.sum() < _LEAST_TILES:
        return 0.0
    predict = _LeaveOneOut(tiles.features)
    inner = _eroded(tiles, margin)
    ranks = _ranks(predict(inner), inner, tiles.grades)
    for dropped in np.arange(0, _MOST_DROPPED, 0.01):
        if np.median(predict(inner * _keep(ranks, dropped))[on_edge]) <= 0.5:
            return float(dropped)
    return _MOST_DROPPED


def _healthy_share(inside: FloatArray, healthy: FloatArray) -> float:
    """The share of the scores `inside` that come from the distribution of the `healthy` ones."""
    if min(len(inside), len(healthy)) < _LEAST_TILES:
        return 0.0
    # Below a cut that only healthy tissue reaches, the ratio of the two shares is the answer.
    of_healthy = np.linspace(0.05, 0.95, 19)
    of_inside = np.searchsorted(np.sort(inside), np.quantile(healthy, of_healthy)) / len(inside)
    chance = 1 / np.sqrt(len(inside)) + 1 / np.sqrt(len(healthy))
    best = np.argmin((of_inside + chance) / of_healthy)
    # Some true lesion always scores as low as healthy tissue. What chance could explain is not acted on.
    return float(np.clip((of_inside[best] - chance / 2) / of_healthy[best], 0, _MOST_DROPPED))


def _ranks(scores: FloatArray, shares: FloatArray, grades: IntArray) -> FloatArray:
    """The share of its grade's area that scores no higher than each tile. No grade is given up for another."""
    ranks = np.zeros(len(scores))
    for grade in np.unique(grades[shares > 0]):
        members = np.flatnonzero(grades == grade)
        members = members[np.argsort(scores[members])]
        ranks[members] = np.cumsum(shares[members]) / shares[members].sum()
    return ranks


def _keep(ranks: FloatArray, dropped: FloatArray | float) -> FloatArray:
    """A soft step from 0 to 1 at the rank `dropped`."""
    return np.asarray(expit((ranks - dropped + 1e-6) / np.clip(dropped / 2, 1e-9, _SOFTNESS)))


def _slope(x: FloatArray, y: FloatArray) -> float:
    """That of the least-squares line, or 0 if there are too few points to tell."""
    if len(x) < _LEAST_TILES:
        return 0.0
    x = x - x.mean()
    return float(x @ y / (x @ x + 1e-12))


def _within(values: FloatArray, groups: IntArray) -> FloatArray:
    """Values less the mean of their group."""
    centred = values.astype(np.float32)
    order = np.argsort(groups, kind="stable")
    for members in np.split(order, np.unique(groups[order], return_index=True)[1])[1:]:
        centred[members] -= centred[members].mean(axis=0)
    return centred
