"""A network, a method and the data, ready to be trained on any part of the labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from torch import Tensor

from dubio.base.arrays import BoolArray
from dubio.base.errors import choose
from dubio.base.progress import say
from dubio.inputs import Samples
from dubio.labels import Labels
from dubio.methods.auto import auto_with
from dubio.methods.method import Method, Task
from dubio.methods.registry import METHODS
from dubio.models.network import Network
from dubio.models.recipe import Recipe
from dubio.models.registry import Blueprint
from dubio.results import Epoch
from dubio.training.devices import find_device, seeded, uses_bfloat16
from dubio.training.loop import Loop
from dubio.training.ranks import Ranks
from dubio.training.settings import Settings


@dataclass(frozen=True)
class Learned:
    """One model, as the networks whose predictions are averaged, and its training curves.

    Attributes
    ----------
    blueprint
        That of the networks, where training decided it and so it is not the learner's.
    """

    networks: Sequence[Network]
    history: Sequence[Epoch]
    blueprint: Blueprint | None = None


@dataclass(frozen=True, eq=False)
class Learner:
    """What to train and how.

    Attributes
    ----------
    samples
        As the network takes them.
    start
        Weights to start from, for those of the network's tensors that it names.
    method
        Stands in for the one that the settings name.
    """

    samples: Samples
    blueprint: Blueprint
    settings: Settings
    start: Mapping[str, Tensor] = field(default_factory=dict)
    method: type[Method] | None = None

    @property
    def method_class(self) -> type[Method]:
        """The method in use."""
        if self.settings.reference and self.settings.method == "auto":
            return auto_with(0.0)
        return self.method or choose(METHODS, self.settings.method, "method")

    def with_robustness(self, robustness: float) -> Self:
        """The same learner, but that the method `auto` is only so robust."""
        return replace(self, method=auto_with(round(robustness, 2))) if self.settings.method == "auto" else self

    @property
    def cheap(self) -> bool:
        """Whether a model for each fold, and one more for new samples, take only a moment."""
        return self.blueprint.name in ("head", "tabular")

    def learn(self, labels: Labels, trains: BoolArray, scratch: Path | None = None) -> list[Learned]:
        """A model for each row of the (models, items) `trains`, which says whose labels it may learn from."""
        if self.cheap:
            penalties = list(self.blueprint.options["penalties"])
            options = {**self.blueprint.options, "penalties": penalties * (len(trains) // len(penalties))}
            return self._train(replace(self.blueprint, options=options), labels, trains, scratch, 0, "Training")
        say(
            f"Training on {trains.any(axis=0).sum():,} samples"
            + (f", in {len(trains)} folds." if len(trains) > 1 else ".")
        )
        titles = [f"Training {number + 1} of {len(trains)}" for number in range(len(trains))]
        return [
            self._train(self.blueprint, labels, own[None], scratch, number, title if len(trains) > 1 else "Training")[0]
            for number, (own, title) in enumerate(zip(trains, titles, strict=True))
        ]

    def _train(
        self, blueprint: Blueprint, labels: Labels, trains: BoolArray, scratch: Path | None, number: int, title: str
    ) -> list[Learned]:
        def build() -> Network:
            network = blueprint.build()
            network.load_state_dict(self.start, strict=False)
            network.in_bfloat16 = network.heavy and uses_bfloat16(device, settings.precision)
            network.compiled = settings.compile and not self.cheap
            return network

        settings, device = self.settings, find_device(self.settings.device)
        task = Task(self.samples, labels, trains, settings.seed, settings.balance or 0)
        with seeded(device, settings.seed, "start", number):
            method = self.method_class(build, task)
            recipe = with_changes(method.network.recipe(settings.method, len(task.rows)), settings)
            checkpoint = scratch and scratch / f"checkpoint-{blueprint.name}-{number}.safetensors"
            ranks = Ranks() if self.cheap else Ranks.current()
            history = Loop(method, device, checkpoint, title, ranks).run(method.stages(recipe))
            members = zip(*(network.separate() for network in method.predictors()), strict=True)
            return [Learned(networks, history) for networks in members]


def with_changes(recipe: Recipe, settings: Settings) -> Recipe:
    """A network's recipe, with what the user chose instead."""
    return replace(
        recipe,
        epochs=settings.epochs or recipe.epochs,
        min_steps=0 if settings.epochs else recipe.min_steps,
        batch_size=settings.batch_size or recipe.batch_size,
        learning_rate=settings.learning_rate or recipe.learning_rate,
    )
