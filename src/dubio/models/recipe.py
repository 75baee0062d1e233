"""How a network likes to be trained."""

import math
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Recipe:
    """An optimiser, its schedule, and how long to run them.

    Attributes
    ----------
    min_steps
        A small data set gets more epochs, until it has had this many steps.
    optimiser
        "muon" orthogonalises the updates of inner weight matrices, which about halves the epochs that a
        network from scratch needs; the other parameters get Adam.
    weight_decay
        Decoupled, and on weight matrices only.
    schedule
        After the warm-up, "linear" falls to 0, "noam" falls as 1/√step, and "constant" stays.
    warm_up
        The steps in which the rate climbs to `learning_rate`; below 1, a share of all steps.
    """

    epochs: int
    batch_size: int
    learning_rate: float
    min_steps: int = 0
    optimiser: Literal["adam", "muon"] = "adam"
    weight_decay: float = 0.0
    schedule: Literal["linear", "noam", "constant"] = "linear"
    warm_up: float = 0.0

    def rate(self, step: int, steps: int) -> float:
        """The share of the learning rate at a step, from 0, out of `steps`."""
        warm_up = max(1.0, self.warm_up if self.warm_up >= 1 else self.warm_up * steps)
        after = {
            "linear": (steps - step) / max(1.0, steps - warm_up + 1),
            "noam": math.sqrt(warm_up / (step + 1)),
            "constant": 1.0,
        }
        return min((step + 1) / warm_up, after[self.schedule])
