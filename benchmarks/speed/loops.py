"""Training beside a plain float32 PyTorch loop with a DataLoader, on the same network, data and batch size.

Each side's time is that of its steps after a first epoch, so that neither pays for reading or for starting up. The
plain loop gets its spectrograms ready-made and does no augmentation; dubio does both as it trains.
"""

import math
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import timm
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import dubio
from benchmarks.speed.measure import Cost, Places, row
from dubio.inputs.arrays import ImageArray
from dubio.inputs.signals import SignalPreprocessing, Signals
from dubio.methods.registry import METHODS
from dubio.training.devices import find_device
from dubio.training.fitting import finetuned_plan, signal_plan
from dubio.training.settings import Settings

BATCH, CLASSES, EPOCHS = 32, 3, 5
DEVICE = find_device()
SAMPLES = BATCH * (30 if DEVICE.type == "cuda" else 4)


def plain_cnn() -> nn.Module:
    """The paper's 2D CNN."""
    blocks = [
        nn.Sequential(nn.Conv2d(a, b, 3, padding=1), nn.BatchNorm2d(b), nn.LeakyReLU(), nn.MaxPool2d(2))
        for a, b in pairwise((3, 64, 128, 256, 512))
    ]
    return nn.Sequential(*blocks, nn.Flatten(), nn.Linear(512 * 14 * 6, CLASSES))


class PlainTransformer(nn.Module):
    """The paper's 1D CNN-transformer."""

    def __init__(self) -> None:
        super().__init__()
        shared = [nn.Conv1d(128, 128, 3), nn.LeakyReLU(), nn.MaxPool1d(2)] * 4
        first = [nn.Conv1d(2, 128, 3), nn.LeakyReLU(), nn.Conv1d(128, 128, 3, padding=1), nn.LeakyReLU()]
        self.convolutions, self.token = nn.Sequential(*first, *shared), nn.Parameter(torch.randn(1, 1, 128))
        self.layers = nn.TransformerEncoder(nn.TransformerEncoderLayer(128, 8, 64, 0.1, batch_first=True), 8)
        self.head = nn.Sequential(nn.LayerNorm(128), nn.Linear(128, 10), nn.LayerNorm(10), nn.Linear(10, CLASSES))
        angles = torch.arange(86)[:, None] * 1e4 ** -(torch.arange(0, 128, 2) / 128)
        self.register_buffer("positions", torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1))

    def forward(self, signals):
        """The logits."""
        tokens = torch.cat([self.token.expand(len(signals), 1, -1), self.convolutions(signals).mT], dim=1)
        return self.head(self.layers(tokens * math.sqrt(128) + self.positions)[:, 0])


def _now() -> float:
    if DEVICE.type == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()


def _plain_epoch(network: nn.Module, shape: tuple[int, ...]) -> Cost:
    data = TensorDataset(torch.randn(SAMPLES, *shape), torch.randint(CLASSES, (SAMPLES,)))
    optimiser, ends = torch.optim.Adam(network.to(DEVICE).parameters(), 1e-4), []
    for _ in range(EPOCHS):
        for inputs, targets in DataLoader(data, BATCH, shuffle=True):
            optimiser.zero_grad()
            nn.functional.cross_entropy(network(inputs.to(DEVICE)), targets.to(DEVICE)).backward()
            optimiser.step()
        ends.append(_now())
    return Cost(min(np.diff(ends)))


def _our_epoch(plan, make_samples, model: str, compiled: bool) -> Cost:
    labels, ends = dubio.read_labels(pd.DataFrame({"label": np.arange(SAMPLES) % CLASSES})).labels, []

    class Timed(METHODS["ce"]):
        def after_epoch(self) -> None:
            ends.append(_now())

    settings = Settings("ce", model, epochs=EPOCHS, batch_size=BATCH, compile=compiled)
    learner = plan(make_samples(), labels, settings).learner
    replace(learner, method=Timed).learn(labels, labels.labelled[None])
    return Cost(min(np.diff(ends)))


def _signals() -> Signals:
    clips = list(np.random.default_rng(0).standard_normal((SAMPLES, 2, 1400), np.float32))
    return Signals([Path()] * SAMPLES, clips, SignalPreprocessing(2, 1400, 5600))


def _images() -> ImageArray:
    return ImageArray(np.random.default_rng(0).integers(0, 256, (SAMPLES, 224, 224, 3), np.uint8))


CASES = {
    "Training `cnn2d`": (
        partial(_our_epoch, signal_plan, _signals, "cnn2d"),
        lambda: _plain_epoch(plain_cnn(), (3, 224, 96)),
    ),
    "Training `transformer`": (
        partial(_our_epoch, signal_plan, _signals, "transformer"),
        lambda: _plain_epoch(PlainTransformer(), (2, 1400)),
    ),
    "Fine-tuning ResNet-18 at 224²": (
        partial(_our_epoch, finetuned_plan, _images, "timm/resnet18.tv_in1k"),
        lambda: _plain_epoch(timm.create_model("resnet18", num_classes=CLASSES), (3, 224, 224)),
    ),
}


def rows(places: Places) -> Iterator[str]:
    """An epoch of each in a process of its own. If there is a card they run there, and dubio's compiled too."""

    def epoch(case: str, side: str) -> Cost:
        return Cost(float(subprocess.check_output([sys.executable, "-m", __name__, case, side])))

    for case in CASES:
        theirs = epoch(case, "plain")
        yield row(f"{case}, an epoch of {SAMPLES}", epoch(case, "dubio"), "a plain loop", theirs)
        if DEVICE.type == "cuda":
            yield row("The same with `--compile`", epoch(case, "compiled"), "a plain loop", theirs)


if __name__ == "__main__":
    ours, plain = CASES[sys.argv[1]]
    print((plain() if sys.argv[2] == "plain" else ours(compiled=sys.argv[2] == "compiled")).seconds)
