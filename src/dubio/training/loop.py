"""The one training loop, for every method and network."""

import math
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from dubio.base.errors import InputError
from dubio.base.progress import track
from dubio.base.seeds import generator
from dubio.methods.method import Method, Stage
from dubio.results import Epoch
from dubio.training.checkpoint import Checkpoint
from dubio.training.devices import advising, seeded
from dubio.training.feed import Feed
from dubio.training.optimiser import Optimiser

CHECKPOINT_SECONDS = 10.0

_RECORDS = 25
_WATCHED_ITEMS = 500


def train(
    method: Method, stages: list[Stage], device: torch.device, checkpoint: Path | None = None, title: str = "Training"
) -> list[Epoch]:
    """Run a method's stages, resuming from the checkpoint if it exists, and return the training curves."""
    start = Checkpoint.load(checkpoint)
    history, saved_at = start.history, time.monotonic()
    with advising(device):
        method.to(device)
        if start.method:
            method.load_state_dict(start.method)
        for number, stage in list(enumerate(stages))[start.stage :]:
            first_epoch = start.epochs if number == start.stage else 0
            if not first_epoch:
                with seeded(device, method.task.seed, "begin", number):
                    method.begin(stage)
            optimiser = Optimiser(method.parameter_groups(), stage.recipe)
            if first_epoch:
                optimiser.load(start.optimiser)
            feed = Feed(method.task, stage, device)
            for epoch in track(
                range(first_epoch, feed.epochs), title if len(stages) == 1 else f"{title}: {stage.name}"
            ):
                with seeded(device, method.task.seed, "epoch", number, epoch):
                    terms, agreement = _run_epoch(method, stage, feed, optimiser, epoch)
                if (feed.epochs - 1 - epoch) % math.ceil(feed.epochs / _RECORDS) == 0:
                    history.append(Epoch(stage.name, epoch + 1, terms, agreement and agreement | _held_out(method)))
                if checkpoint and time.monotonic() - saved_at >= CHECKPOINT_SECONDS:
                    Checkpoint(number, epoch + 1, history, method.state_dict(), optimiser.state).save(checkpoint)
                    saved_at = time.monotonic()
    if checkpoint:
        Checkpoint(len(stages), 0, history, method.state_dict()).save(checkpoint)
    method.eval()
    return history


def _run_epoch(
    method: Method, stage: Stage, feed: Feed, optimiser: Optimiser, epoch: int
) -> tuple[dict[str, float], dict[str, float]]:
    """The mean of each term, and the agreement with the training labels."""
    method.train()
    # Totals stay on the device until the epoch ends: reading one would make the host wait.
    totals: dict[str, list[Tensor]] = defaultdict(list)
    matches = []
    with torch.enable_grad():
        for step, batch in enumerate(feed.epoch(epoch), start=epoch * feed.steps_per_epoch):
            result = method(batch)
            terms = {
                name: (term * batch.weights).mean(dim=-1) if term.ndim == 2 else term
                for name, term in result.terms.items()
            }
            torch.stack([term.sum() for term in terms.values()]).sum().backward()
            optimiser.step(stage.recipe.rate(step, feed.epochs * feed.steps_per_epoch))
            method.after_step()
            for name, term in terms.items():
                totals[name].append(term.detach())
            if result.logits is not None:
                same = result.logits[-1].argmax(dim=-1) == batch.targets.argmax(dim=-1)
                matches.append(torch.stack([same & (batch.weights[-1] > 0), batch.weights[-1] > 0]).sum(dim=1))
    means = {name: torch.stack(values).mean().item() for name, values in totals.items()}
    if not all(map(math.isfinite, means.values())):
        raise InputError(
            f"Training diverged in epoch {epoch + 1}: the loss is not finite. Try a lower --learning-rate."
        )
    if not matches:
        return means, {}
    agreeing, seen = torch.stack(matches).sum(dim=0).tolist()
    return means, {"training": agreeing / max(seen, 1)}


def _held_out(method: Method) -> dict[str, float]:
    """The agreement with a sample of the labels that members do not train on. It is only shown, never acted on."""
    task = method.task
    unseen = ~task.trains & task.labels.labelled & ~task.labels.within("test")
    rows = generator(task.seed, "watched").permutation(np.flatnonzero(unseen.any(axis=0)))[:_WATCHED_ITEMS]
    if not len(rows):
        return {}
    same = method.network.predict(task.samples, rows).argmax(axis=-1) == task.labels.given[rows]
    return {"held out": float(same.mean(where=unseen[:, rows]))}
