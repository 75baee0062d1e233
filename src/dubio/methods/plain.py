"""Methods that are one loss and nothing more."""

from collections.abc import Callable

import torch
from torch import Tensor

from dubio import losses
from dubio.methods.method import Batch, Method, Step


def minimising(loss: Callable[[Tensor, Tensor], Tensor], *, hard: bool = False) -> type[Method]:
    """The method that minimises a loss; if `hard`, against each label's most likely class alone."""

    class Plain(Method):
        def forward(self, batch: Batch) -> Step:
            logits = self.logits(batch)
            return self.step(logits, loss=loss(logits, batch.given if hard else batch.targets))

    Plain.hard = hard
    return Plain


class GeneralizedJensenShannon(Method):
    """GJS (Englesson and Azizpour 2021): two views of a sample should agree with the label and with each other."""

    alters_samples = True

    def forward(self, batch: Batch) -> Step:
        """The divergence among the label and both views."""
        views = torch.cat([self.network.view(batch.inputs, draws) for draws in batch.draws])
        logits = torch.stack(self.network(views).chunk(2, dim=1))
        return self.step(logits[0], loss=losses.jensen_shannon_of_views(logits, batch.targets))
