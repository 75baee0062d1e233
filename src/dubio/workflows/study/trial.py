"""A small rehearsal of a study, and how long it says that the whole would take."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from dubio.labels import Labels
from dubio.training.settings import Settings
from dubio.workflows.study.design import Cell, NoiseSection, Study
from dubio.workflows.study.scoring import Outcome

if TYPE_CHECKING:
    from dubio.models.network import Network
    from dubio.workflows.study.training import Trainer

_TRAIN_ITEMS, _TEST_ITEMS = 384, 128


def rehearsal(study: Study) -> Study:
    """One seed. Unless the data are features, also one level of noise and few items."""
    small = replace(study, seeds=study.seed_list[:1], title=f"Trial of {study.title or 'a study'}")
    data = study.source
    if data.features is not None:
        return small
    level = study.noise.levels[-1]
    matrix = None if level.matrix is None else study.noise.matrix
    return replace(
        small,
        data=replace(
            data,
            train_items=min(data.train_items or _TRAIN_ITEMS, _TRAIN_ITEMS),
            test_items=min(data.test_items or _TEST_ITEMS, _TEST_ITEMS),
        ),
        noise=NoiseSection([level.kind], [level.rate] * (not matrix), matrix, level.soft),
        slides=replace(study.slides, maps=min(study.slides.maps, 1)) if data.slides else study.slides,
    )


def warm_up(trainer: "Trainer") -> None:
    """Build each network once, so that the imports which that takes are not timed with a run."""
    labels = trainer.material.split(trainer.study, trainer.study.seed_list[0]).labels
    for cell in {cell.model: cell for cell in trainer.study.cells if not trainer.is_head(cell)}.values():
        if not (learner := trainer.learner(cell, labels, trainer.prepared[cell.model])).cheap:
            learner.blueprint.build()


def expected_seconds(study: Study, trainer: "Trainer", outcomes: Sequence[Outcome], preparing_seconds: float) -> float:
    """The whole study's time in one process, scaled up from a trainer's rehearsal of it."""
    small, material = trainer.study, trainer.material
    trial, whole = (material.split(each, study.seed_list[0]) for each in (small, study))

    def scale(cell: Cell) -> float:
        if study.source.features is not None:
            return 1.0
        learner = trainer.learner(cell, trial.labels, trainer.prepared[cell.model])
        brief = learner.settings if learner.cheap else replace(learner.settings, epochs=1)
        network = learner.blueprint.build()
        return _work(network, learner.settings, whole.labels) / _work(network, brief, trial.labels)

    pairs = zip(small.cells, outcomes, strict=True)
    runs = sum(outcome.seconds * scale(cell) for cell, outcome in pairs if not outcome.error)
    preparing = preparing_seconds * whole.labels.labelled.sum() / trial.labels.labelled.sum()
    return float(preparing + runs * len(study.cells) / len(small.cells))


def _work(network: "Network", settings: Settings, labels: Labels) -> float:
    """How many items a run steps on. Predicting one costs about a third as much."""
    from dubio.training.learner import with_changes

    items = int(labels.within("train").sum())
    recipe = with_changes(network.recipe(settings.method, items), settings)
    steps = max(recipe.epochs * items, recipe.min_steps * min(recipe.batch_size, items))
    return float(steps + labels.within("test").sum() / 3)
