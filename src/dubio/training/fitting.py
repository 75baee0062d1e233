"""From samples and labels to a run: the choice of network for each kind of input."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import torch

from dubio.audit import Audit
from dubio.audit.judging import judge
from dubio.base.errors import InputError, choose
from dubio.inputs import Features, Samples
from dubio.labels import Labels
from dubio.labels.splits import check_trainable, divisible
from dubio.methods.registry import METHODS
from dubio.metrics import positive_classes
from dubio.models.doppler.descriptors import are_doppler_clips, described
from dubio.models.encoder import DEFAULT_FINETUNED, DEFAULT_FROZEN, Encoder
from dubio.models.head import Projection
from dubio.models.registry import SIGNAL_NETWORKS, Blueprint
from dubio.results import Decision, Epoch, Predictions
from dubio.training.crossfit import cross_fit
from dubio.training.devices import find_device
from dubio.training.embedding import embed
from dubio.training.heads import head_learner
from dubio.training.learner import Learner
from dubio.training.run import Run, projected
from dubio.training.settings import Settings
from dubio.training.tabular import TabularLearner, is_tabular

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
    audit
        The verdicts on the labels, or None without folds. Where the model is too dear to train in folds, they
        come from a head on frozen features.
    """

    run: Run
    labels: Labels
    predictions: Predictions
    audit: Audit | None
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
        return fit_plan(signal_plan(samples, labels, settings), samples, labels, scratch)
    if not settings.finetune:
        return fit_plan(frozen_plan(samples, labels, settings), samples, labels, scratch)
    fitted = fit_plan(finetuned_plan(samples, labels, replace(settings, folds=0)), samples, labels, scratch)
    named = replace(settings, model=fitted.run.blueprint.options["encoder"]["name"])
    run = replace(fitted.run, settings=asdict(settings))
    return replace(fitted, run=run, audit=frozen_audit(samples, labels, named, scratch))


def frozen_audit(samples: Samples, labels: Labels, settings: Settings, scratch: Path | None) -> Audit | None:
    """An audit by the default head on frozen features, which costs little, if there can be folds."""
    if not settings.folds or not divisible(labels):
        return None
    shared = ("model", "size", "folds", "seed", "device", "precision", "reference")
    return fit(samples, labels, Settings(**{name: getattr(settings, name) for name in shared}), scratch).audit


def fit_plan(plan: Plan, samples: Samples, labels: Labels, scratch: Path | None = None) -> Fitted:
    """Carry out a plan for these raw samples."""
    settings = plan.learner.settings
    positive = np.flatnonzero(positive_classes(labels.classes, settings.positive)).tolist() if settings.positive else []
    result = cross_fit(plan.learner, labels, settings.folds, scratch)
    held = result.predictions.out_of_fold & ~result.labels.within("test")
    decision = _decision(result.labels.take(held), result.predictions.take(held), positive, settings)
    run = Run(
        classes=labels.classes,
        preprocessing=asdict(samples.preprocessing),
        blueprint=result.blueprint,
        networks=result.networks,
        encoder=plan.encoder,
        projection=plan.projection,
        calibration=result.calibration,
        decision=decision,
        ordered=labels.ordered,
        settings=asdict(settings),
    )
    if samples.identities is not None:
        run = replace(run, seen=np.unique(samples.identities[result.labels.within("train")]))
    predictions = replace(result.predictions, decision=decision)
    audit = None
    if settings.folds and divisible(labels):
        audit = judge(result.labels, result.predictions, result.noise, reference=settings.reference)
    return Fitted(run, result.labels, predictions, audit, result.history)


def _decision(labels: Labels, held_out: Predictions, positive: list[int], settings: Settings) -> Decision:
    decision = Decision(positive)
    if settings.sensitivity is not None:
        findings = held_out.probabilities[np.isin(labels.given, positive)]
        decision = Decision.finding(settings.sensitivity, positive, findings)
    return decision.referring(settings.refer, held_out.probabilities)


def frozen_plan(samples: Samples, labels: Labels, settings: Settings) -> Plan:
    """A table's own models; or a head on features, which are the samples' own or those of a frozen encoder."""
    encoder = None
    if isinstance(samples, Features):
        if is_tabular(samples, labels, settings):
            return Plan(TabularLearner.of(samples, labels, settings))
        features = samples
    else:
        encoder = frozen_encoder(samples, settings)
        features = labelled_features(encoder, samples, labels, settings)
    projection = Projection.of(torch.from_numpy(features.values[labels.within("train")]))
    learner = head_learner(projected(projection, features), labels, settings, None if encoder else settings.model)
    return Plan(learner, encoder, projection)


def labelled_features(encoder: Encoder, samples: Samples, labels: Labels, settings: Settings) -> Features:
    """The features of the samples that have a label."""
    learned, device = labels.within("train"), find_device(settings.device)
    return embed(encoder, samples, device, settings.precision, learned, predicted=labels.labelled & ~learned)


def frozen_encoder(samples: Samples, settings: Settings) -> Encoder:
    """The encoder whose features a head gets for these images."""
    side = settings.size or max(samples.preprocessing.side, _SMALLEST_FROZEN)
    return Encoder.pretrained(settings.model or DEFAULT_FROZEN, side, taps=True)


def finetuned_plan(samples: Samples, labels: Labels, settings: Settings) -> Plan:
    """A pretrained encoder that is trained along with its classifier."""
    side = settings.size or max(samples.preprocessing.side, _SMALLEST_FINETUNED)
    encoder = Encoder.pretrained(settings.model or DEFAULT_FINETUNED, side)
    options = {"classes": len(labels.classes), "encoder": asdict(encoder.spec), "flips": settings.flips}
    return Plan(Learner(samples, Blueprint("finetuned", options), settings, encoder.state_dict(prefix="encoder.")))


def signal_plan(samples: Samples, labels: Labels, settings: Settings) -> Plan:
    """A signal network, from scratch."""
    name = settings.model or ("descriptors" if are_doppler_clips(samples) else "compact")
    choose(SIGNAL_NETWORKS, name, "model for signals")
    shape = {field: value for field, value in asdict(samples.preprocessing).items() if field != "kind"}
    if name == "descriptors" and not samples.varies and not METHODS[settings.method].alters_samples:
        samples = described(samples)
    return Plan(Learner(samples, Blueprint(name, {"classes": len(labels.classes), **shape}), settings))
