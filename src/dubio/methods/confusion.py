"""Methods that model how true classes turn into labels, and train the network behind that model."""

import copy
import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from dubio import losses
from dubio.labels import Labels
from dubio.methods.method import Batch, Method, Stage, Step, Task
from dubio.models.network import Network, ParameterGroup
from dubio.models.recipe import Recipe

_TRACE_WEIGHT = 0.01
_START_DIAGONAL = 0.9
_MATRIX_RATE = 0.02


class AnnotatorConfusion(Method):
    """CM (Tanno et al. 2019): cross entropy of p·A against each vote, with a matrix A learned for each annotator.

    A penalty on the matrices' traces makes them, rather than the network, explain the disagreement.
    Labels that name no annotator count as one annotator's.
    """

    voters: Tensor
    votes: Tensor
    shares: Tensor

    def __init__(self, build: Callable[[], Network], task: Task) -> None:
        super().__init__(build, task)
        classes = len(task.labels.classes)
        for name, values in zip(("voters", "votes", "shares"), _padded_votes(task.labels), strict=True):
            self.register_buffer(name, values, persistent=False)
        start = torch.eye(classes) * math.log(_START_DIAGONAL * (classes - 1) / (1 - _START_DIAGONAL))
        self.confusions = nn.Parameter(start.repeat(self.network.members, int(self.voters.max()) + 1, 1, 1))
        self._matrix_rate = 1.0

    def stages(self, recipe: Recipe) -> list[Stage]:
        """One stage."""
        self._matrix_rate = _MATRIX_RATE / recipe.learning_rate
        return super().stages(recipe)

    def parameter_groups(self) -> list[ParameterGroup]:
        """The matrices have far to go, so their rate is their own and not the network's."""
        return [*self.network.parameter_groups(), ([self.confusions], self._matrix_rate)]

    def forward(self, batch: Batch) -> Step:
        """The votes' cross entropy, and the mean trace."""
        logits = self.logits(batch)
        log_confusions = self.confusions.log_softmax(dim=-1)
        # (members, batch, votes, true classes): the chance of each vote under each truth.
        log_chances = log_confusions.mT[:, self.voters[batch.indices], self.votes[batch.indices]]
        log_votes = (logits.float().log_softmax(dim=-1).unsqueeze(2) + log_chances).logsumexp(dim=-1)
        trace = log_confusions.diagonal(dim1=-2, dim2=-1).exp().sum(dim=-1).mean(dim=-1)
        votes = -(self.shares[batch.indices] * log_votes).sum(dim=-1)
        return self.step(logits, votes=votes, trace=_TRACE_WEIGHT * trace)


class ForwardCorrection(Method):
    """Patrini et al. 2017: a first network's surest samples give the noise matrix, and a second trains behind it."""

    transitions: Tensor

    def __init__(self, build: Callable[[], Network], task: Task) -> None:
        super().__init__(build, task)
        self._start = copy.deepcopy(self.network.state_dict())
        self.register_buffer("transitions", torch.eye(len(task.labels.classes)).repeat(self.network.members, 1, 1))

    def stages(self, recipe: Recipe) -> list[Stage]:
        """Plain cross entropy, then the corrected loss."""
        return [Stage("estimating the noise", recipe), Stage("training", recipe)]

    def begin(self, stage: Stage) -> None:
        """Before the second stage, read the matrix off the first network and start afresh."""
        if stage.name != "training":
            return
        rows = self.task.rows
        chances = np.exp(self.network.predict(self.task.samples, rows))
        for member, own in enumerate(np.broadcast_to(self.task.trains[:, rows], (self.network.members, len(rows)))):
            p = chances[min(member, len(chances) - 1), own]
            # The paper's 97th percentile would fall outside a class that is rarer than 3%.
            ranks = np.minimum(0.03 * len(p), self.task.labels.distributions[rows[own]].sum(axis=0) / 4).astype(int)
            anchors = np.argsort(-p, axis=0)[ranks, np.arange(p.shape[1])]
            self.transitions[member] = torch.from_numpy(p[anchors])
        self.network.load_state_dict(self._start)

    def forward(self, batch: Batch) -> Step:
        """Cross entropy of p·A."""
        logits = self.logits(batch)
        log_p = logits.float().log_softmax(dim=-1)
        corrected = (log_p.unsqueeze(-1) + self.transitions.log().unsqueeze(1)).logsumexp(dim=-2)
        return self.step(logits, loss=losses.cross_entropy(corrected, batch.targets))


def _padded_votes(labels: Labels) -> tuple[Tensor, Tensor, Tensor]:
    """(items, most votes) annotators, classes and shares of the item; a share of 0 pads."""
    if labels.votes is not None and labels.votes.named:
        item, voter, vote, amount = labels.votes.item, labels.votes.annotator, labels.votes.label, labels.votes.amount
    else:
        item, vote = np.nonzero(labels.distributions)
        voter, amount = np.zeros_like(item), labels.distributions[item, vote]
    order = np.argsort(item, kind="stable")
    slot = np.arange(len(item)) - np.searchsorted(item[order], item[order])
    padded = np.zeros((3, len(labels), slot.max() + 1))
    padded[:, item[order], slot] = voter[order], vote[order], amount[order]
    voters, votes, amounts = torch.from_numpy(padded)
    return voters.long(), votes.long(), nn.functional.normalize(amounts, p=1).float()
