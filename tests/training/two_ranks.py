"""What each rank runs for test_ranks.py: ELR on a head, and then the train command."""

import sys
import warnings
from pathlib import Path

import numpy as np
import torch

import dubio
from dubio.inputs import Features
from dubio.methods.elr import EarlyLearning
from dubio.methods.method import Task
from dubio.models.head import Head
from dubio.models.recipe import Recipe
from dubio.training import ranks
from dubio.training.checkpoint import save_tensors
from dubio.training.loop import Loop
from tests.planted import clusters, labels_of


def elr_state(group):
    values, given, _ = clusters(101, noise=0.2)
    task = Task(Features(values), labels_of(given), np.ones((1, 101), bool))
    method = EarlyLearning(lambda: Head(3, [1.0] * 8), task)
    Loop(method, torch.device("cpu"), ranks=group).run(method.stages(Recipe(3, 16, 0.05)))
    return method.state_dict()


if __name__ == "__main__":
    warnings.filterwarnings("error", ".*broadcast_buffers")
    folder = Path(sys.argv[1])
    with ranks.joined() as group:
        save_tensors(folder / f"rank{group.rank}.safetensors", {"elr": elr_state(group)})
        for _ in range(2):
            dubio.train(folder / "labels.csv", folder / "run", method="elr", folds=2, epochs=12, batch_size=8)
    assert not any("gloo" in name.read_text() for name in Path("/proc/self/task").glob("*/comm"))
