"""Boosted trees as tensors, so that a run stores and exports them like any other weights."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn


class Trees(nn.Module):
    """The sum of complete binary trees, with one tree for each output in every round.

    Nodes are in heap order: those under node i are 2i + 1, for values up to the threshold, and 2i + 2.
    """

    features: Tensor
    thresholds: Tensor
    leaves: Tensor

    def __init__(self, rounds: int, outputs: int, depth: int) -> None:
        super().__init__()
        self.sizes = [rounds, outputs, depth]
        self.register_buffer("features", torch.zeros(rounds * outputs, 2**depth - 1, dtype=torch.int32))
        self.register_buffer("thresholds", torch.zeros(rounds * outputs, 2**depth - 1))
        self.register_buffer("leaves", torch.zeros(rounds * outputs, 2**depth))

    @classmethod
    def from_lightgbm(cls, dumped: Mapping[str, Any]) -> Self:
        """From `Booster.dump_model()`, for trees that were trained on numbers without gaps."""
        roots, outputs = [tree["tree_structure"] for tree in dumped["tree_info"]], dumped["num_tree_per_iteration"]
        depth = max(1, *map(_depth, roots))
        trees = cls(len(roots) // outputs, outputs, depth)
        features, leaves, thresholds = trees.features.numpy(), trees.leaves.numpy(), np.zeros(trees.features.shape)

        def fill(tree: int, node: Mapping[str, Any], level: int, place: int) -> None:
            if "leaf_value" in node:
                leaves[tree].reshape(2**level, -1)[place] = node["leaf_value"]
                return
            at = tree, 2**level - 1 + place
            features[at], thresholds[at] = node["split_feature"], node["threshold"]
            fill(tree, node["left_child"], level + 1, 2 * place)
            fill(tree, node["right_child"], level + 1, 2 * place + 1)

        for tree, root in enumerate(roots):
            fill(tree, root, 0, 0)
        # Rounded down, a threshold parts float32 values just as it did in float64.
        rounded = thresholds.astype(np.float32)
        trees.thresholds.copy_(
            torch.from_numpy(np.where(rounded > thresholds, np.nextafter(rounded, -np.inf), rounded))
        )
        return trees

    def forward(self, values: Tensor) -> Tensor:
        """(batch, outputs) sums of the leaves that each row reaches."""
        rounds, outputs, depth = self.sizes
        rows, features = values.T, self.features.long()
        node = torch.zeros(rounds * outputs, values.shape[0], dtype=torch.int64, device=values.device)
        for _ in range(depth):
            node = 2 * node + 1 + (rows.gather(0, features.gather(1, node)) > self.thresholds.gather(1, node)).long()
        reached: Tensor = self.leaves.gather(1, node - (2**depth - 1)).unflatten(0, (rounds, outputs))
        return reached.sum(dim=0).T


def _depth(node: Mapping[str, Any]) -> int:
    children: Sequence[Mapping[str, Any]] = [node[side] for side in ("left_child", "right_child") if side in node]
    return max((1 + _depth(child) for child in children), default=0)
