"""A network's own past predictions as a second opinion on the labels, and how far that opinion can be trusted."""

import math

import torch
from torch import Tensor, nn

from dubio.methods.method import Batch, Task
from dubio.methods.state import RunningAverage

_MOMENTUM = 0.7
_SURE_SHARE = 1 / 4
# Between these ratios of a network's skill on all samples to that on its surest, it goes from ignored to trusted.
_UNTRUSTED, _TRUSTED = 0.55, 0.75
_BEYOND_LUCK = 3.0
# The disagreement on the surest samples, as a share of that on all. Classes that merely overlap stay under the first
# value, and the crowd's labels of CIFAR-10N, of which 9% are wrong, reach the second.
_NO_FLOOR, _CLEAR_FLOOR = 0.1, 0.3
_DISCOUNT = 4.0


class SecondOpinion(nn.Module):
    """Running beliefs about each sample, weighed up against the labels after each epoch.

    Wrong labels and a network that has yet to learn both show as disagreement. Wrong labels are as common among the
    samples that it is surest of as among the rest, whereas its own mistakes are not.

    Attributes
    ----------
    trust
        (members, 1): from 0, while the disagreement is the network's own fault, to 1 where it is the labels'.
    noise
        (members, 1): the share of the surest samples on which it disagrees with the label.
    """

    trust: Tensor
    noise: Tensor

    def __init__(self, members: int, task: Task) -> None:
        super().__init__()
        self.task = task
        self.beliefs = RunningAverage(members, len(task.labels), len(task.labels.classes), _MOMENTUM)
        self.register_buffer("trust", torch.zeros(members, 1))
        self.register_buffer("noise", torch.zeros(members, 1))

    def forward(self, batch: Batch, logits: Tensor) -> Tensor:
        """(members, batch) weights: 1 for a label that it believes, and less the noisier the labels are."""
        beliefs = self.beliefs(batch.indices, logits.float().softmax(dim=-1))
        support = (beliefs * batch.targets).sum(dim=-1) / (beliefs.amax(dim=-1) * batch.targets.amax(dim=-1))
        return support.clamp(max=1) ** (_DISCOUNT * self.noise)  # type: ignore[no-any-return]

    def weigh_up(self) -> None:
        """Set `trust` and `noise` from the beliefs."""
        rows, labels = self.task.rows, self.task.labels
        given = torch.from_numpy(labels.given[rows]).to(self.trust.device)
        sureness, believed = self.beliefs.values[:, rows].max(dim=-1)
        chance = given.bincount(minlength=len(labels.classes))[believed] / len(rows)
        agrees = (believed == given).float()
        surest = sureness.topk(math.ceil(_SURE_SHARE * len(rows))).indices
        overall, at_best = _skill(agrees, chance), _skill(agrees.gather(1, surest), chance.gather(1, surest))
        ratio = overall / at_best.clamp(min=1e-3) * (overall > _BEYOND_LUCK / math.sqrt(len(rows)))
        self.noise.copy_(1 - agrees.gather(1, surest).mean(dim=1, keepdim=True))
        # One disagreement among the surest is put down to chance.
        floor = (self.noise - 1 / surest.shape[1]) / (1 - agrees.mean(dim=1, keepdim=True)).clamp(min=1e-6)
        # Trust is not taken back: both signs fade just when wrong labels begin to be learned.
        self.trust.clamp_(min=_ramp(ratio, _UNTRUSTED, _TRUSTED) * _ramp(floor, _NO_FLOOR, _CLEAR_FLOOR))


def _ramp(value: Tensor, start: float, end: float) -> Tensor:
    return ((value - start) / (end - start)).clamp(0, 1)


def _skill(agrees: Tensor, chance: Tensor) -> Tensor:
    """Cohen's κ."""
    return (agrees - chance).mean(dim=1, keepdim=True) / (1 - chance).mean(dim=1, keepdim=True).clamp(min=1e-6)
