"""From samples and labels to a run: the choice of network for each kind of input."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import torch

from dubio.base.errors import InputError, choose
from dubio.inputs import Features, Samples
from dubio.labels import Labels
from dubio.labels.splits import check_trainable
from dubio.methods.registry import METHODS
from dubio.models.encoder import DEFAULT_FINETUNED, DEFAULT_FROZEN, Encoder
from dubio.models.head import Projection
from dubio.models.registry import SIGNAL_NETWORKS, Blueprint
from dubio.results import Epoch, Predictions
from dubio.training.crossfit import cross_fit
from dubio.training.devices import find_device
from dubio.training.embedding import embed
from dubio.training.heads import head_learner
from dubio.training.learner import Learner
from dubio.training.run import Run, projected
from dubio.training.settings import Settings

# Smaller images are enlarged to these sides: an encoder's strides would leave too little of them.
_SMALLEST_FROZEN, _SMALLEST_FINETUNED = 112, 64


@dataclass(frozen=True, eq=False)
class Fitted:
    """A run, and what training it showed.

    Attributes
    ----------
    labels
        With the split that was used.
    predictions
        For the items that are `out_of_fold`: the validation and test splits, and with folds the rest too.
    evidence
        Out-of-fold predictions for an audit, or None without folds. Where the model is too dear to train in
        folds, they come from a head on frozen features.
    """

    run: Run
    labels: Labels
    predictions: Predictions
    evidence: Predictions | None
    history: Sequence[Epoch]


@dataclass(frozen=True, eq=False)
class Plan:
    """A learner, and the fixed steps that turn raw samples into the learner's."""

    learner: Learner
    encoder: Encoder | None = None
    projection: Projection | None = None


def fit(samples: Samples, labels: Labels, settings: Settings, scratch: Path | None = None) -> Fitted:
    """Train on the training split. With a `scratch` folder, a killed call resumes."""
    choose(METHODS, settings.method, "method")
    check_trainable(labels)
    kind = samples.preprocessing.kind
    if settings.finetune and kind in ("features", "signals"):
        raise InputError(f"--finetune trains an image encoder, and these samples are {kind}.")
    if kind == "signals":
        return fit_plan(_from_scratch(samples, labels, settings), samples, labels, scratch)
    if not settings.finetune:
        return fit_plan(frozen_plan(samples, labels, settings), samples, labels, scratch)
    fitted = fit_plan(_finetuned(samples, labels, replace(settings, folds=0)), samples, labels, scratch)
    frozen = Settings(model=fitted.run.blueprint.options["encoder"]["name"], folds=settings.folds, seed=settings.seed)
    frozen = replace(frozen, size=settings.size, device=settings.device)
    return replace(
        fitted,
        run=replace(fitted.run, settings=asdict(settings)),
        evidence=fit(samples, labels, frozen, scratch).evidence if settings.folds else None,
    )


def fit_plan(plan: Plan, samples: Samples, labels: Labels, scratch: Path | None = None) -> Fitted:
    """Carry out a plan for these raw samples."""
    settings = plan.learner.settings
    result = cross_fit(plan.learner, labels, settings.folds, scratch)
    run = Run(
        classes=labels.classes,
        preprocessing=asdict(samples.preprocessing),
        blueprint=plan.learner.blueprint,
        networks=result.networks,
        encoder=plan.encoder,
        projection=plan.projection,
        temperature=result.temperature,
        ordered=labels.ordered,
        settings=asdict(settings),
    )
    return Fitted(
        run, result.labels, result.predictions, result.predictions if settings.folds else None, result.history
    )


def frozen_plan(samples: Samples, labels: Labels, settings: Settings) -> Plan:
    """A head on features: the samples' own, or those of a frozen encoder."""
    encoder = None
    if isinstance(samples, Features):
        features = samples
    else:
        side = settings.size or max(samples.preprocessing.side, _SMALLEST_FROZEN)
        encoder = Encoder.pretrained(settings.model or DEFAULT_FROZEN, side, taps=True)
        features = embed(encoder, samples, find_device(settings.device), np.flatnonzero(labels.labelled))
    projection = Projection.of(torch.from_numpy(features.values[labels.within("train")]))
    learner = head_learner(projected(projection, features), labels, settings, None if encoder else settings.model)
    return Plan(learner, encoder, projection)


def _finetuned(samples: Samples, labels: Labels, settings: Settings) -> Plan:
    side = settings.size or max(samples.preprocessing.side, _SMALLEST_FINETUNED)
    encoder = Encoder.pretrained(settings.model or DEFAULT_FINETUNED, side)
    options = {"classes": len(labels.classes), "encoder": asdict(encoder.spec), "flips": settings.flips}
    return Plan(Learner(samples, Blueprint("finetuned", options), settings, encoder.state_dict(prefix="encoder.")))


def _from_scratch(samples: Samples, labels: Labels, settings: Settings) -> Plan:
    name = settings.model or next(iter(SIGNAL_NETWORKS))
    choose(SIGNAL_NETWORKS, name, "model for signals")
    shape = {field: value for field, value in asdict(samples.preprocessing).items() if field != "kind"}
    return Plan(Learner(samples, Blueprint(name, {"classes": len(labels.classes), **shape}), settings))
