"""A study's scores, and the comparisons between them. Every comparison is paired by seed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from dubio.base.arrays import FloatArray
from dubio.report import decimal, span
from dubio.workflows.study.design import NO_NOISE, Study, level_name
from dubio.workflows.study.scoring import Outcome

AUTO = "auto"


@dataclass(frozen=True)
class Metric:
    """How a score is shown."""

    name: str
    percent: bool = False
    lower_is_better: bool = False

    @property
    def heading(self) -> str:
        """Its name and unit."""
        return f"{self.name} (%)" if self.percent else self.name

    def plain(self, value: float) -> str:
        """A value, without its unit."""
        return decimal(100 * value, 2) if self.percent else decimal(value, 3)

    def signed(self, value: float) -> str:
        """A difference, without its unit."""
        text = self.plain(value)
        return f"+{text}" if text[0].isdigit() else text

    def interval(self, mean: "Mean") -> str:
        """A difference's interval in brackets, or nothing if there is none."""
        text = span(mean.low, mean.high, self.signed)
        return text and f"({text})"


METRICS = {
    "accuracy": Metric("Accuracy", percent=True),
    "mcc": Metric("MCC"),
    "hellinger": Metric("Hellinger distance", lower_is_better=True),
    "sensitivity": Metric("Sensitivity", percent=True),
    "specificity": Metric("Specificity", percent=True),
    "auc": Metric("AUC"),
    "balanced_accuracy": Metric("Balanced accuracy", percent=True),
    "calibration_error": Metric("Calibration error", lower_is_better=True),
}


@dataclass(frozen=True)
class Mean:
    """A mean over seeds, with their standard deviation and the ends of Student's 95% interval."""

    value: float
    deviation: float
    low: float
    high: float
    seeds: int

    @classmethod
    def of(cls, values: FloatArray) -> Self:
        """The mean of those values that are known.

        Examples
        --------
        >>> mean = Mean.of(np.array([1.0, 2.0, 3.0, np.nan]))
        >>> mean.value, mean.deviation, round(mean.high, 2)
        (2.0, 1.0, 4.48)
        """
        known = values[np.isfinite(values)]
        if len(known) < 2:
            return cls(float(known[0]) if len(known) else math.nan, math.nan, math.nan, math.nan, len(known))
        value, deviation = float(known.mean()), float(known.std(ddof=1))
        reach = float(stdtrit(len(known) - 1, 0.975)) * deviation / math.sqrt(len(known))
        # Scores move in steps, so a few seeds can agree by chance. That is no sign of certainty.
        reach = reach if deviation > 1e-12 else math.nan
        return cls(value, deviation, value - reach, value + reach, len(known))

    @property
    def clear(self) -> bool:
        """Whether the interval leaves out 0."""
        return self.low > 0 or self.high < 0


@dataclass(frozen=True, eq=False)
class Hindsight:
    """`auto` beside a user who knew each noise rate, and took the method that was best at it on the earlier seeds.

    Attributes
    ----------
    chosen
        That method, for each level of noise.
    auto, informed
        (levels, later seeds) accuracies.
    clean
        `auto` less `ce` with no added noise, on all the seeds, if the study has those runs.
    """

    model: str
    chosen: Sequence[str]
    auto: FloatArray
    informed: FloatArray
    clean: Mean | None

    @property
    def gap(self) -> Mean:
        """`auto` less the informed choice, averaged over the levels."""
        return Mean.of((self.auto - self.informed).mean(axis=0))


@dataclass(frozen=True, eq=False)
class Results:
    """An outcome for each of a study's cells, in their order."""

    study: Study
    outcomes: Sequence[Outcome]

    @cached_property
    def metrics(self) -> list[str]:
        """The scores that any run has."""
        return [name for name in METRICS if any(name in outcome.scores for outcome in self.outcomes)]

    @cached_property
    def levels(self) -> list[str]:
        """The names of the levels of noise."""
        return [level_name(noise) for noise in self.study.noise.levels]

    @property
    def earlier_seeds(self) -> int:
        """How many of the seeds choose a method for `hindsight`."""
        return (len(self.study.seed_list) + 1) // 2

    def frame(self) -> pd.DataFrame:
        """A row for each run."""
        rows = (
            {"model": cell.model, "method": cell.method, "noise": cell.noise.kind}
            | {"rate": math.nan if cell.noise.matrix else cell.noise.rate, "seed": cell.seed}
            | {"realised_rate": outcome.realised_rate, "status": "failed" if outcome.error else "done"}
            | {name: outcome.scores.get(name, math.nan) for name in self.metrics}
            | {"error": outcome.error}
            for cell, outcome in zip(self.study.cells, self.outcomes, strict=True)
        )
        return pd.DataFrame(rows)

    def values(self, metric: str, model: str) -> FloatArray:
        """(methods, levels, seeds) scores, and NaN where there is none."""
        return self.arranged([outcome.scores.get(metric, math.nan) for outcome in self.outcomes], model)

    def arranged(self, values: Sequence[float] | FloatArray, model: str) -> FloatArray:
        """A model's part of values that are in the outcomes' order, as (methods, levels, seeds, ...)."""
        study, array = self.study, np.asarray(values, dtype=float)
        shape = (len(study.seed_list), len(study.models), len(study.methods), len(self.levels), *array.shape[1:])
        return np.moveaxis(array.reshape(shape)[:, study.models.index(model)], 0, 2)

    def differences(self, metric: str, model: str) -> FloatArray:
        """Like `values`, less the baseline's on the same noise and seed."""
        values = self.values(metric, model)
        return np.asarray(values - values[self.study.methods.index(self.study.baseline_method)])

    def summary(self) -> pd.DataFrame:
        """A row for each model, score, method and level of noise."""
        rows = []
        for model in self.study.models:
            for metric in self.metrics:
                values, differences = self.values(metric, model), self.differences(metric, model)
                for at in np.ndindex(values.shape[:2]):
                    mean, difference = Mean.of(values[at]), Mean.of(differences[at])
                    rows.append(
                        {"model": model, "method": self.study.methods[at[0]], "noise": self.levels[at[1]]}
                        | {"metric": metric, "seeds": mean.seeds, "mean": mean.value, "sd": mean.deviation}
                        | {"baseline": self.study.baseline_method, "difference": difference.value}
                        | {"difference_low": difference.low, "difference_high": difference.high}
                    )
        return pd.DataFrame(rows)

    def hindsight(self, model: str) -> Hindsight | None:
        """The comparison, if the study has `auto`, a rival and two seeds."""
        methods, values = list(self.study.methods), self.values("accuracy", model)
        if AUTO not in methods or len(methods) < 2 or values.shape[2] < 2:
            return None
        earlier, later = np.split(values, [self.earlier_seeds], axis=2)
        merits = np.array([[Mean.of(seeds).value for seeds in levels] for levels in earlier])
        rivals = np.delete(np.arange(len(methods)), methods.index(AUTO))
        best = rivals[np.nan_to_num(merits[rivals], nan=-1).argmax(axis=0)]
        clean = None
        if "ce" in methods and self.study.noise.levels[0].kind == NO_NOISE:
            clean = Mean.of(values[methods.index(AUTO), 0] - values[methods.index("ce"), 0])
        informed = later[best, np.arange(len(best))]
        found = Hindsight(model, [methods[at] for at in best], later[methods.index(AUTO)], informed, clean)
        return found if found.gap.seeds else None
