"""Early-learning regularisation (Liu et al. 2020): hold a network to what it believed before it memorised."""

import copy
import math
from collections.abc import Callable

import torch
from torch import Tensor, nn

from dubio import losses
from dubio.methods.method import Batch, Method, Step, Task
from dubio.methods.state import RunningAverage
from dubio.models.network import Network

_MOMENTUM = 0.7
_STRENGTH = 3.0
_WEIGHT_MOMENTUM = 0.997


class EarlyLearning(Method):
    """ELR: cross entropy + λ log(1 − ⟨t, p⟩), where t is the running average of the sample's own predictions."""

    def __init__(self, build: Callable[[], Network], task: Task) -> None:
        super().__init__(build, task)
        self.beliefs = _beliefs(self.network, task)

    def forward(self, batch: Batch) -> Step:
        """The two terms."""
        logits = self.logits(batch)
        beliefs = self.beliefs(batch.indices, logits.float().softmax(dim=-1))
        return self.step(logits, **_terms(logits, batch.targets, beliefs))


class EarlyLearningPlus(Method):
    """ELR+: two networks, each held to what the other's weight average believes, and trained with mixup."""

    alters_samples = True
    steps: Tensor

    def __init__(self, build: Callable[[], Network], task: Task) -> None:
        super().__init__(build, task)
        self.partner = build()
        self.averages = nn.ModuleList(copy.deepcopy(each).requires_grad_(False) for each in self.predictors())
        self.beliefs = nn.ModuleList(_beliefs(each, task) for each in self.predictors())
        self.register_buffer("steps", torch.zeros(()))

    def predictors(self) -> list[Network]:
        """Both networks."""
        return [self.network, self.partner]

    def forward(self, batch: Batch) -> Step:
        """The mean of both networks' terms."""
        first, second = (self._one_network(index, batch) for index in range(2))
        return Step({name: (first.terms[name] + second.terms[name]) / 2 for name in first.terms}, first.logits)

    @torch.no_grad()
    def after_step(self) -> None:
        """Move each weight average along; at first quickly, so that it forgets the random start."""
        self.steps += 1
        momentum = (self.steps / (self.steps + 9)).clamp(max=_WEIGHT_MOMENTUM)
        for average, network in zip(self.averages, self.predictors(), strict=True):
            for old, new in zip(average.parameters(), network.parameters(), strict=True):
                old.lerp_(new, 1 - momentum)

    def _one_network(self, index: int, batch: Batch) -> Step:
        network, draws = self.predictors()[index], batch.draws[index]
        inputs = network.augment(batch.inputs, draws).float()
        beliefs = self.beliefs[index](batch.indices, self.averages[1 - index](inputs).float().softmax(dim=-1))

        # Each sample is mixed with its neighbour in the shuffled batch, by Beta(1, 1) with the larger share first.
        own = 0.5 + draws[:, -1] / 2
        logits = network(inputs.roll(1, 0).lerp(inputs, own.view(-1, *[1] * (inputs.ndim - 1))))
        targets, beliefs = (each.roll(1, -2).lerp(each, own[:, None]) for each in (batch.targets, beliefs))
        # A member must not learn a label that is held out from it by way of the mixture.
        allowed = (batch.weights > 0).roll(1, -1)
        terms = {name: term * allowed for name, term in _terms(logits, targets, beliefs).items()}
        penalty = network.penalty()
        return Step(terms if penalty is None else {**terms, "penalty": penalty}, logits)


def _beliefs(network: Network, task: Task) -> RunningAverage:
    return RunningAverage(network.members, len(task.labels), len(task.labels.classes), _MOMENTUM)


def _terms(logits: Tensor, targets: Tensor, beliefs: Tensor) -> dict[str, Tensor]:
    # 1 − ⟨t, p⟩ is Σ p (1 − t), which loses nothing to cancellation. Unbounded, it would reward runaway logits.
    distance = (logits.float().log_softmax(dim=-1) + (-beliefs).log1p().clamp(min=math.log(1e-4))).logsumexp(dim=-1)
    return {"cross entropy": losses.cross_entropy(logits, targets), "early learning": _STRENGTH * distance}
