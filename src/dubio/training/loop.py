"""The one training loop, for every method and network."""

import math
import time
from collections import defaultdict
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from dubio.base.errors import InputError
from dubio.base.heap import reusing_memory
from dubio.base.progress import track
from dubio.base.seeds import generator
from dubio.methods.method import Method, Stage
from dubio.results import Epoch
from dubio.training.checkpoint import Checkpoint
from dubio.training.devices import advising, seeded
from dubio.training.feed import Feed
from dubio.training.optimiser import Optimiser
from dubio.training.ranks import Ranks

CHECKPOINT_SECONDS = 10.0

_RECORDS = 25
_WATCHED_ITEMS = 500


@dataclass(frozen=True)
class Loop:
    """Trains a method on a device, alone or with other ranks.

    Attributes
    ----------
    checkpoint
        Where rank 0 keeps its place. If the file exists, training carries on from it.
    """

    method: Method
    device: torch.device
    checkpoint: Path | None = None
    title: str = "Training"
    ranks: Ranks = field(default_factory=Ranks)

    def run(self, stages: list[Stage]) -> list[Epoch]:
        """Run the stages in order, and return the training curves."""
        stored = self.checkpoint.read_bytes() if self.checkpoint and self.checkpoint.exists() else b""
        place = Checkpoint.parse(self.ranks.told(stored))
        with advising(self.device), reusing_memory() if self.device.type == "cpu" else nullcontext():
            self.method.to(self.device)
            if place.method:
                self.method.load_state_dict(place.method)
            for number in range(place.stage, len(stages)):
                title = self.title if len(stages) == 1 else f"{self.title}: {stages[number].name}"
                place = self._run_stage(stages[number], place, title)
        self.method.eval()
        return place.history

    def _run_stage(self, stage: Stage, place: Checkpoint, title: str) -> Checkpoint:
        method, seed, history = self.method, self.method.task.seed, list(place.history)
        if not place.epochs:
            with seeded(self.device, seed, "begin", place.stage):
                method.begin(stage)
        optimiser = Optimiser(method.parameter_groups(), stage.recipe)
        if place.epochs:
            optimiser.load(place.optimiser)
        feed, wrapped = Feed(method.task, stage, self.device, self.ranks), self.ranks.wrapped(method)
        saved_at = time.monotonic()
        for epoch in track(range(place.epochs, feed.epochs), title):
            with seeded(self.device, seed, "epoch", place.stage, epoch, self.ranks.rank), torch.enable_grad():
                terms, agreement = self._run_epoch(wrapped, stage, feed, optimiser, epoch)
            self.ranks.agree(method)
            method.after_epoch()
            if (feed.epochs - 1 - epoch) % math.ceil(feed.epochs / _RECORDS) == 0:
                history.append(Epoch(stage.name, epoch + 1, terms, agreement and agreement | _held_out(method)))
            if time.monotonic() - saved_at >= CHECKPOINT_SECONDS:
                self._saved(Checkpoint(place.stage, epoch + 1, history, method.state_dict(), optimiser.state))
                saved_at = time.monotonic()
        return self._saved(Checkpoint(place.stage + 1, 0, history, method.state_dict()))

    def _run_epoch(
        self, wrapped: nn.Module, stage: Stage, feed: Feed, optimiser: Optimiser, epoch: int
    ) -> tuple[dict[str, float], dict[str, float]]:
        """The mean of each term, and the last member's agreement with the labels that it trains on."""
        wrapped.train()
        # Totals stay on the device until the epoch ends: reading one would make the host wait.
        totals: dict[str, list[Tensor]] = defaultdict(list)
        matches = torch.zeros(2, device=self.device)
        for step, batch in enumerate(feed.epoch(epoch), start=epoch * feed.steps_per_epoch):
            result = wrapped(batch)
            terms = {
                name: (term * batch.weights).mean(dim=-1) if term.ndim == 2 else term
                for name, term in result.terms.items()
            }
            torch.stack([term.sum() for term in terms.values()]).sum().backward()
            optimiser.step(stage.recipe.rate(step, feed.epochs * feed.steps_per_epoch))
            self.method.after_step()
            for name, term in terms.items():
                totals[name].append(term.detach())
            if result.logits is not None:
                same, own = result.logits[-1].argmax(dim=-1) == batch.given, batch.weights[-1] > 0
                matches += torch.stack([same & own, own]).sum(dim=1)
        means = {name: self.ranks.mean(torch.stack(values).mean()).item() for name, values in totals.items()}
        if not all(map(math.isfinite, means.values())):
            raise InputError(f"Training diverged in epoch {epoch + 1}. Try a lower --learning-rate.")
        agreeing, seen = self.ranks.mean(matches).tolist()
        return means, {"training": agreeing / seen} if seen else {}

    def _saved(self, place: Checkpoint) -> Checkpoint:
        if self.checkpoint:
            place.save(self.checkpoint)
        return place


def _held_out(method: Method) -> dict[str, float]:
    """The agreement with a sample of the labels that members do not train on. It is only shown, never acted on."""
    task = method.task
    unseen = ~task.trains & task.labels.labelled & ~task.labels.within("test")
    rows = generator(task.seed, "watched").permutation(np.flatnonzero(unseen.any(axis=0)))[:_WATCHED_ITEMS]
    if not len(rows):
        return {}
    same = method.network.predict(task.samples.uniform, rows).argmax(axis=-1) == task.labels.given[rows]
    return {"held out": float(same.mean(where=unseen[:, rows]))}
