"""From labelled tiles to a run, by TNF or by any method that images have."""

import time
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import torch

from dubio.base.errors import choose
from dubio.labels import Labels
from dubio.labels.splits import check_trainable
from dubio.methods.registry import METHODS
from dubio.models.encoder import Encoder
from dubio.models.head import Projection
from dubio.models.registry import Blueprint
from dubio.models.tnf import CELLULAR_FEATURES, FINETUNED_EPOCHS, FROZEN_EPOCHS, TnfNetwork
from dubio.slides import Tiles
from dubio.training.devices import find_device
from dubio.training.fitting import Fitted, Plan, fit, fit_plan, labelled_features
from dubio.training.heads import head_learner
from dubio.training.learner import Learner
from dubio.training.run import projected
from dubio.training.settings import Settings
from dubio.workflows.slides.options import DEFAULT_ENCODER

_TIMED_TILES = 4
# Tiles are sampled by class, so there is no prevalence to keep, and a rare grade is weighted up.
_BALANCE = 0.5


def for_tiles(settings: Settings, tiles: Tiles, labels: Labels) -> Settings:
    """The settings with every choice made that the user left open.

    `auto` is TNF, unless the outlines are the reference, or no tile is known to be healthy to rectify towards.
    """
    choose(METHODS, settings.method, "method")
    has_healthy = labels.distributions[labels.within("train"), 0].any()
    method = "tnf" if settings.method == "auto" and has_healthy and not settings.reference else settings.method
    size = settings.size or tiles.preprocessing.side
    balance = _BALANCE if settings.balance is None else settings.balance
    model = settings.model or DEFAULT_ENCODER
    return replace(settings, method=method, model=model, size=size, flips=True, balance=balance)


def fit_tiles(
    tiles: Tiles, labels: Labels, settings: Settings, neighbourhood: int = 3, scratch: Path | None = None
) -> Fitted:
    """Train on the training split. With folds, TNF is trained once for each, and the models predict together."""
    settings = for_tiles(settings, tiles, labels)
    if settings.method != "tnf":
        return fit(tiles, labels, settings, scratch)
    check_trainable(labels)
    return fit_plan(tnf_plan(tiles, labels, settings, neighbourhood), tiles, labels, scratch)


def tnf_plan(tiles: Tiles, labels: Labels, settings: Settings, neighbourhood: int) -> Plan:
    """TNF on the main directions of a frozen encoder's features, or with an encoder that it trains."""
    encoder = _encoder(settings)
    options = {"classes": len(labels.classes), "neighbourhood": neighbourhood}
    if settings.finetune:
        blueprint = Blueprint("tnf", options | {"scales": [1.0] * encoder.width, "encoder": asdict(encoder.spec)})
        return Plan(Learner(tiles, blueprint, settings, encoder.state_dict(prefix="encoder.")))
    features = labelled_features(encoder, tiles, labels, settings)
    projection = Projection.of(torch.from_numpy(features.values[labels.within("train")]))
    projection.basis = projection.basis[:, :CELLULAR_FEATURES].contiguous()
    components = projected(projection, features)
    head = head_learner(components, labels, settings, "linear").blueprint.options
    blueprint = Blueprint("tnf", options | {"scales": head["scales"], "penalty": head["penalties"][0]})
    return Plan(Learner(components, blueprint, settings), encoder, projection)


def expected_seconds(tiles: Tiles, settings: Settings, neighbourhood: int) -> float:
    """About how long training takes if nothing is cached, from the time that a few tiles take."""
    device, rows = find_device(settings.device), np.arange(min(_TIMED_TILES, len(tiles)))
    encoder = _encoder(settings).to(device)
    pixels = torch.from_numpy(tiles.load(rows)).to(device)
    reading, encoding = _seconds(lambda: tiles.load(rows)), _seconds(lambda: encoder(pixels).cpu())
    with torch.random.fork_rng([]):
        network = TnfNetwork(2, [1.0], neighbourhood=neighbourhood).eval().to(device)
    epochs = settings.epochs or (FINETUNED_EPOCHS if settings.finetune else FROZEN_EPOCHS)
    # A step of training costs about three forward passes.
    seconds = reading + encoding + settings.finetune * epochs * (reading + 3 * encoding)
    if settings.method == "tnf":
        coding = _seconds(lambda: network.autoencoder.encode(pixels).cpu())
        polymers = network.polymers(tiles, rows).of(np.tile(rows, 8), device)
        branches = 2 * _seconds(lambda: network.structure(polymers).cpu()) / 8
        neighbours = min(neighbourhood**2, sum(len(part.grid) for part in tiles.parts) / len(tiles))
        seconds += max(1, settings.folds) * (neighbours * (reading + coding) + 3 * epochs * branches)
    return seconds / len(rows) * len(tiles)


def _encoder(settings: Settings) -> Encoder:
    assert settings.model
    assert settings.size
    return Encoder.pretrained(settings.model, settings.size, taps=not settings.finetune)


@torch.no_grad()
def _seconds(work: Callable[[], object]) -> float:
    work()  # The first call is slow.
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
