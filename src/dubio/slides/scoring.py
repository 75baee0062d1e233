"""Scores that are particular to slides: the overlap of regions, and grades of whole slides."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dubio.labels import Labels, one_hot
from dubio.metrics import Bootstrap, Estimate, Evaluation, evaluate
from dubio.metrics.bootstrap import ratio
from dubio.metrics.scores import estimates_json
from dubio.results import Predictions
from dubio.slides.labelling import Annotated
from dubio.tables.names import name_key


@dataclass(frozen=True, eq=False)
class TileScores:
    """How well tiles were predicted. The first class is the background, and the others are lesions.

    Attributes
    ----------
    evaluation
        The usual scores, with all lesions merged as the positive class.
    dice, dice_by_class
        The overlap of the predicted tiles with the outlined area: of all lesions merged, and of each.
    """

    evaluation: Evaluation
    dice: Estimate
    dice_by_class: Mapping[str, Estimate]

    def as_json(self) -> dict[str, Any]:
        """The content of `metrics.json`. Its sensitivity, specificity and Dice are of any lesion against none."""
        content, merged = self.evaluation.as_json(), self.evaluation.merged
        assert merged is not None
        own = {"sensitivity": merged.sensitivity, "specificity": merged.specificity, "lesion_auc": merged.auc}
        added = estimates_json(own | {"dice": self.dice})
        intervals = content["intervals"] | added["intervals"]
        return content | added | {"intervals": intervals, "dice_by_class": estimates_json(self.dice_by_class)}


def score_tiles(labels: Labels, predictions: Predictions, seed: int = 0, **options: Any) -> TileScores:
    """Score labelled tiles, with intervals by patient. `options` are those of `dubio.metrics.evaluate`."""
    bootstrap = Bootstrap.of(labels.groups, seed)
    predicted = one_hot(predictions.predicted, len(labels.classes))

    def dice(classes: slice) -> Estimate:
        outlined, found = labels.distributions[:, classes].sum(axis=1), predicted[:, classes].sum(axis=1)
        return bootstrap.estimate(ratio(2 * bootstrap.totals(outlined * found), bootstrap.totals(outlined + found)))

    return TileScores(
        evaluate(labels, predictions, positive=labels.classes[1:], seed=seed, **options),
        dice(slice(1, None)),
        {name: dice(slice(index, index + 1)) for index, name in enumerate(labels.classes) if index},
    )


def given_grade(slide: Annotated, classes: Sequence[str]) -> str:
    """A slide's label if that is a class; failing that its largest outlined lesion, or the background."""
    known = {name_key(name): name for name in classes}
    if name_key(slide.entry.label) in known:
        return known[name_key(slide.entry.label)]
    areas = {known[name_key(name)]: region.area for name, region in slide.outlines.regions.items()}
    areas[classes[0]] = 0
    return max(areas, key=lambda name: areas[name])


def score_grades(slides: Labels, given: Sequence[str], predicted: Sequence[str], seed: int = 0) -> Evaluation:
    """Score each slide's predicted grade against its given one. `slides` has their classes and patients."""
    expected, found = (np.equal.outer(np.array(names), slides.classes).astype(float) for names in (given, predicted))
    predictions = Predictions(slides.items, slides.classes, found, np.ones(len(slides), bool))
    return evaluate(replace(slides, distributions=expected), predictions, positive=slides.classes[1:], seed=seed)
