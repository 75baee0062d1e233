"""What a way to train offers to the loop, and what the loop hands it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from torch import Tensor, nn

from dubio.base.arrays import BoolArray, FloatArray, IntArray
from dubio.inputs import Samples
from dubio.labels import Labels
from dubio.models.network import Network, ParameterGroup
from dubio.models.recipe import Recipe


@dataclass(frozen=True, eq=False)
class Task:
    """What to learn from.

    Attributes
    ----------
    trains
        (members, items): whose labels each member may learn from. A single row serves all members.
    balance
        How far rare classes are weighted up: 0 not at all, 1 until every class weighs the same.
    """

    samples: Samples
    labels: Labels
    trains: BoolArray
    seed: int = 0
    balance: float = 0.0

    @cached_property
    def rows(self) -> IntArray:
        """The items that any member learns from."""
        return np.flatnonzero(self.trains.any(axis=0))

    @cached_property
    def weights(self) -> FloatArray:
        """(members, items) weights in the loss: 0 where a member may not look, and 1 on average over `rows`."""
        trusted = self.trains * self.labels.weights
        weights = trusted * (
            class_weights(trusted @ self.labels.distributions, self.balance) @ self.labels.distributions.T
        )
        return np.asarray(weights * len(self.rows) / weights.sum(axis=1, keepdims=True).clip(min=1e-12))


def class_weights(totals: FloatArray, balance: float) -> FloatArray:
    """Each class's weight, from the classes' total sizes along the last axis."""
    # The floor keeps a class of two or three samples from outweighing all the others.
    return np.asarray(np.maximum(totals, totals.max(axis=-1, keepdims=True) / 400 + 1e-12) ** -balance)


@dataclass(frozen=True)
class Stage:
    """A run of epochs with one recipe, on the task's samples and labelled rows unless it names others.

    A stage with rows of its own is not about labels: every row weighs 1.
    """

    name: str
    recipe: Recipe
    samples: Samples | None = None
    rows: IntArray | None = None


@dataclass(frozen=True)
class Batch:
    """One step's data, on the device.

    Attributes
    ----------
    inputs
        As loaded, before any augmentation.
    targets
        (batch, classes) distributions.
    weights
        (members, batch). The loop applies them; a method needs them only where it mixes samples.
    indices
        The items, for per-sample state and votes.
    rows
        The same on the host, so that what is decided there need not wait for the device.
    draws
        (2, batch, DRAWS) uniform numbers for two views, which depend only on the seed, epoch and item.
    progress
        The share of the stage that is done.
    """

    stage: str
    inputs: Tensor
    targets: Tensor
    weights: Tensor
    indices: Tensor
    rows: IntArray
    draws: Tensor
    progress: float

    @property
    def given(self) -> Tensor:
        """Each label's most likely class."""
        return self.targets.max(dim=-1).indices  # Over a few classes, `argmax` is several times slower.


@dataclass(frozen=True)
class Step:
    """A method's answer to a batch.

    Attributes
    ----------
    terms
        The parts of the loss by name: (members, batch) for each sample, or (members,) for each member.
    logits
        (members, batch, classes), for the training curves, in stages that classify.
    """

    terms: dict[str, Tensor]
    logits: Tensor | None = None


class Method(nn.Module):
    """Networks, and a way to train them. All that is in its `state_dict` is in a checkpoint.

    Attributes
    ----------
    penalty_factors
        The L2 penalties to try for a linear head, as multiples of the one that suits ridge regression.
    calibrates
        Whether held-out labels, wrong as some are, may rescale its confidence.
    hard
        Whether it knows only each label's most likely class, as the classic baselines do.
    alters_samples
        Whether it makes views or mixtures of its own, even for a network that is not otherwise augmented.
    """

    penalty_factors: ClassVar[tuple[float, ...]] = (0.02, 0.07, 0.25, 1.0)
    calibrates: ClassVar[bool] = True
    hard: ClassVar[bool] = False
    alters_samples: ClassVar[bool] = False

    def __init__(self, build: Callable[[], Network], task: Task) -> None:
        super().__init__()
        self.task = task
        self.network = build()

    def stages(self, recipe: Recipe) -> list[Stage]:
        """The stages in order, given the network's recipe with the user's changes."""
        return [Stage("training", recipe)]

    def begin(self, stage: Stage) -> None:
        """Prepare for a stage. A run that resumes within it skips this, so keep the result in buffers."""

    def forward(self, batch: Batch) -> Step:
        """The loss terms for a batch."""
        raise NotImplementedError

    def after_step(self) -> None:
        """Follow the optimiser's update."""

    def after_epoch(self) -> None:
        """Take stock, once every rank has the same per-sample state."""

    def predictors(self) -> list[Network]:
        """The networks whose predictions are averaged."""
        return [self.network]

    def parameter_groups(self) -> list[ParameterGroup]:
        """The networks' groups, then any parameters of the method's own. A network speaks for those inside it."""
        networks = [child for child in self.children() if isinstance(child, Network)]
        groups = [group for network in networks for group in network.parameter_groups()]
        grouped = {id(parameter) for parameters, _ in groups for parameter in parameters}
        return [*groups, ([each for each in self.parameters() if id(each) not in grouped], 1.0)]

    def logits(self, batch: Batch) -> Tensor:
        """The network's logits for an augmented batch."""
        return self.network(self.network.augment(batch.inputs, batch.draws[0]))

    def step(self, logits: Tensor, **terms: Tensor) -> Step:
        """A step of these terms and the network's own penalty."""
        penalty = self.network.penalty()
        return Step(terms if penalty is None else {**terms, "penalty": penalty}, logits)
