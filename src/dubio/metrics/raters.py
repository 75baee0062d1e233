"""Is the model as good as a rater? Both are scored against the majority of the other raters."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from dubio.base.arrays import FloatArray, IntArray
from dubio.labels import Votes
from dubio.metrics.agreement import likeliest
from dubio.metrics.bootstrap import Bootstrap, Estimate
from dubio.metrics.interrater import answers_by_rater
from dubio.metrics.scores import Cases, estimates_json

MOST_RATERS = 100


@dataclass(frozen=True)
class Match:
    """A rater's and the model's agreement with the other raters, on the same `answers` and the same resamples."""

    answers: int
    rater: Estimate
    model: Estimate
    difference: Estimate

    def as_json(self) -> dict[str, Any]:
        """Plain values. The difference is the model's agreement less the rater's."""
        estimates = {"rater": self.rater, "model": self.model, "difference": self.difference}
        return {"answers": self.answers, **estimates_json(estimates)}


@dataclass(frozen=True)
class RaterComparison:
    """The model against all the raters' answers `pooled`, and against `each` of the 100 who gave most."""

    pooled: Match
    each: Mapping[str, Match]

    def as_json(self) -> dict[str, Any]:
        """Plain values."""
        return self.pooled.as_json() | {"each": {name: match.as_json() for name, match in self.each.items()}}


def compare_with_raters(cases: Cases, votes: Votes, seed: int, resamples: int) -> RaterComparison | None:
    """The comparison, or None if no item has two raters.

    The reference is a plain majority. One that weighed the raters would be fitted to the answers that it judges.
    """
    item, rater, own = answers_by_rater(votes, len(cases.classes))
    own = own / own.sum(axis=1, keepdims=True).clip(min=1)  # A rater who answered three times has one voice.
    panel = np.stack([np.bincount(item, column) for column in own.T], axis=1)
    others = (panel[item] - own).round(9)
    judged = others.any(axis=1) & own.any(axis=1)
    if not judged.any():
        return None

    item, rater, reference = item[judged], rater[judged], likeliest(others[judged])
    rater_hits = (likeliest(own[judged]) * reference).sum(axis=1)
    model_hits = reference[np.arange(len(item)), cases.predicted[item]]

    def match(rows: IntArray) -> Match:
        bootstrap = Bootstrap.of(cases.units[item[rows]], seed, resamples)
        return _match(bootstrap, rater_hits[rows], model_hits[rows])

    answers = np.bincount(rater)
    busiest = np.sort(np.argsort(-answers, kind="stable")[: min(MOST_RATERS, np.count_nonzero(answers))])
    each = {votes.annotators[at]: match(np.flatnonzero(rater == at)) for at in busiest}
    return RaterComparison(match(np.arange(len(item))), each)


def _match(bootstrap: Bootstrap, rater_hits: FloatArray, model_hits: FloatArray) -> Match:
    answers = bootstrap.by_unit(np.ones(len(rater_hits)))
    return Match(
        answers=len(rater_hits),
        rater=bootstrap.share(bootstrap.by_unit(rater_hits), answers),
        model=bootstrap.share(bootstrap.by_unit(model_hits), answers),
        difference=bootstrap.mean(model_hits - rater_hits),
    )
