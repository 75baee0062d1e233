"""What a method remembers about each sample."""

import torch
from torch import Tensor, nn


class RunningAverage(nn.Module):
    """A running average of class probabilities for each member and item, from 0.

    `seen` marks the items that this process has updated, for `Ranks.agree` to share.
    """

    values: Tensor
    seen: Tensor

    def __init__(self, members: int, items: int, classes: int, momentum: float) -> None:
        super().__init__()
        self.momentum = momentum
        self.register_buffer("values", torch.zeros(members, items, classes))
        self.register_buffer("seen", torch.zeros(items), persistent=False)

    @torch.no_grad()
    def forward(self, indices: Tensor, probabilities: Tensor) -> Tensor:
        """Move the items' averages towards (members, batch, classes) probabilities, and return them."""
        updated = self.values[:, indices].lerp(probabilities, 1 - self.momentum)
        self.values[:, indices] = updated
        self.seen.index_fill_(0, indices, 1)
        return updated
