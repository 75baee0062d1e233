"""The model for a table of a patient's facts: its columns encoded, then a weighted sum of several models' logits."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from dubio.models.columns import ColumnEncoder
from dubio.models.head import Head
from dubio.models.network import Network
from dubio.models.trees import Trees


class TabularNetwork(Network):
    """A linear model on a `ColumnEncoder`'s output, plus boosted trees and a head where it has them.

    Parameters
    ----------
    encoder, trees
        The sizes of the `ColumnEncoder` and of the `Trees`.
    head
        The arguments of a `Head`.
    shares
        How much of the result comes from "linear", "trees" and "head".
    """

    prediction_batch = 1024

    def __init__(
        self,
        classes: int,
        encoder: Sequence[int],
        shares: Mapping[str, float],
        trees: Sequence[int] | None = None,
        head: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__()
        self.classes, self.shares = classes, shares
        self.encoder = ColumnEncoder(*encoder)
        self.linear = nn.Linear(sum(encoder), classes)
        self.trees = Trees(*trees) if trees else None
        self.head = Head(**head) if head else None

    def forward(self, values: Tensor) -> Tensor:
        """Logits for (batch, columns) values."""
        encoded = self.encoder(values)
        logits: Tensor = self.shares.get("linear", 0) * self.linear(encoded)
        if self.trees is not None:
            # With two classes there is one output, the second's log odds.
            sums = self.trees(encoded)
            sums = sums if self.classes > 2 else torch.cat([torch.zeros_like(sums), sums], dim=1)
            logits = logits + self.shares["trees"] * sums
        if self.head is not None:
            logits = logits + self.shares["head"] * self.head(encoded)[0]
        return logits.unsqueeze(0)
