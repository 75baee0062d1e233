"""Carrying out a study's runs, in this process or in a worker."""

import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np
import torch

from dubio.base.arrays import BoolArray, FloatArray
from dubio.base.cache import fingerprint
from dubio.base.errors import InputError, choose
from dubio.inputs import Features, Samples
from dubio.inputs.arrays import ImageArray
from dubio.inputs.images import Images
from dubio.labels import Labels
from dubio.labels.splits import check_trainable
from dubio.methods.registry import METHODS
from dubio.models.head import Projection
from dubio.models.hub import find_published
from dubio.models.registry import SIGNAL_NETWORKS, Blueprint
from dubio.training.cards import own_card
from dubio.training.crossfit import cross_fit
from dubio.training.devices import find_device
from dubio.training.embedding import embed
from dubio.training.fitting import finetuned_plan, frozen_encoder, signal_plan
from dubio.training.heads import MakeLearner, head_learner
from dubio.training.learner import Learner
from dubio.training.pool import together
from dubio.training.run import projected
from dubio.training.settings import Settings
from dubio.training.tabular import TABULAR_MODELS, TabularLearner, is_tabular
from dubio.workflows.study.design import DEFAULT_MODEL, Cell, Study
from dubio.workflows.study.material import Material, Split
from dubio.workflows.study.scoring import Outcome, score

# Whether each has the small stem.
SCRATCH_MODELS = {"scratch-resnet18": True, "scratch-resnet18-imagenet-stem": False}

_MOST_POOLED_RUNS = 48
_MOST_POOLED_LABEL_VALUES = 2**24
_MOST_DECODED_BYTES = 2**32


def check_grid(study: Study, material: Material) -> None:
    """Refuse names and noise that cannot work on these data, before anything is trained."""
    kind = material.samples.preprocessing.kind
    for method in study.methods:
        choose(METHODS, method, "method")
    if "tnf" in study.methods and (kind != "tiles" or SCRATCH_MODELS.keys() & set(study.models)):
        raise InputError("The method tnf needs slides and a pretrained encoder. Take it out of the methods.")
    if kind in ("features", "signals"):
        if study.training.finetune:
            raise InputError(f"training.finetune trains an image encoder, and these samples are {kind}.")
        names = [DEFAULT_MODEL, *(SIGNAL_NETWORKS if kind == "signals" else TABULAR_MODELS)]
        for model in study.models:
            choose(dict.fromkeys(names), model, f"model for {kind}")
    else:
        for model in set(study.models) - {DEFAULT_MODEL, *SCRATCH_MODELS}:
            find_published(model)
    split = material.split(study, study.seed_list[0])
    for noise in study.noise.levels:
        split.with_noise(noise)


@dataclass(frozen=True, eq=False)
class Trainer:
    """All that a worker needs for any of the runs.

    Attributes
    ----------
    scratch
        For the checkpoints of runs that are long enough to need them.
    shares_cards
        Whether other processes train at the same time.
    brief
        Whether to train for one epoch only. Heads, which take a moment, are trained in full even so.
    prepared
        For each model, the samples after the work that its runs share: decoded, or a frozen encoder's features.
    """

    study: Study
    material: Material
    positive: BoolArray
    device: str
    scratch: Path
    shares_cards: bool
    brief: bool
    prepared: Mapping[str, Samples] = field(default_factory=dict)

    def with_samples(self) -> "Trainer":
        """Decode or embed, once, each item that any seed uses."""
        samples, splits = self.material.samples, (self.material.split(self.study, s) for s in self.study.seed_list)
        used = np.any([split.labels.labelled for split in splits], axis=0)
        prepared, decoded = dict.fromkeys(self.study.models, samples), None
        for model in self.study.models if samples.preprocessing.kind not in ("features", "signals") else ():
            if model not in SCRATCH_MODELS and not self.study.training.finetune:
                settings = self._settings(replace(self.study.cells[0], model=model))
                encoder, device = frozen_encoder(samples, settings), find_device(self.device)
                prepared[model] = Features(embed(encoder, samples, device, settings.precision, used).values)
            elif isinstance(samples, Images) and 3 * len(samples) * samples.preprocessing.side**2 < _MOST_DECODED_BYTES:
                prepared[model] = decoded = decoded or ImageArray.decoded(samples, np.flatnonzero(used))
        return replace(self, prepared=prepared)

    def is_head(self, cell: Cell) -> bool:
        """Whether the run trains only a head on features."""
        is_features = isinstance(self.prepared[cell.model], Features)
        return is_features and self._settings(cell).method != "tnf" and not self._is_tabular(cell)

    def units(self) -> list[list[Cell]]:
        """The runs in the groups that train together. They follow from the study alone, and so do the results."""
        most = min(max(_MOST_POOLED_LABEL_VALUES // self.material.truth.size, 1), _MOST_POOLED_RUNS)
        units: list[list[Cell]] = []
        for _, alike in groupby(self.study.cells, lambda cell: (cell.seed, cell.model)):
            cells = list(alike)
            heads = [cell for cell in cells if self.is_head(cell)]
            units += [heads[start : start + most] for start in range(0, len(heads), most)]
            units += [[cell] for cell in cells if not self.is_head(cell)]
        return units

    def run(self, unit: Sequence[Cell]) -> list[Outcome]:
        """The outcome of each run in a unit."""
        with own_card(self.device) if self.shares_cards else nullcontext():
            start, split = time.perf_counter(), self.material.split(self.study, unit[0].seed)
            samples = self.prepared[unit[0].model]
            if isinstance(samples, Features) and self.is_head(unit[0]):
                projection = Projection.of(torch.from_numpy(samples.values[split.labels.within("train")]))
                samples = projected(projection, samples)
                outcomes = together([partial(self._attempt, cell, split, samples) for cell in unit])
            else:
                outcomes = [self._attempt(cell, split, samples, Learner) for cell in unit]
        return [replace(outcome, seconds=(time.perf_counter() - start) / len(unit)) for outcome in outcomes]

    def learner(self, cell: Cell, labels: Labels, samples: Samples, make: MakeLearner = Learner) -> Learner:
        """What a run trains. A head takes the principal components as its `samples`."""
        settings, kind = self._settings(cell), self.material.samples.preprocessing.kind
        if settings.method == "tnf":
            from dubio.slides import Tiles
            from dubio.workflows.slides.fitting import tnf_plan

            assert isinstance(self.material.samples, Tiles)
            return tnf_plan(self.material.samples, labels, settings, self.study.slides.neighbourhood).learner
        if isinstance(samples, Features):
            if self._is_tabular(cell):
                return TabularLearner.of(samples, labels, settings)
            return head_learner(samples, labels, settings, settings.model if kind == "features" else None, make)
        if cell.model in SCRATCH_MODELS:
            options = {
                "classes": len(labels.classes),
                "small_stem": SCRATCH_MODELS[cell.model],
                "flips": settings.flips,
            }
            return Learner(samples, Blueprint("scratch-resnet18", options), settings)
        return (signal_plan if kind == "signals" else finetuned_plan)(samples, labels, settings).learner

    def _attempt(self, cell: Cell, split: Split, samples: Samples, make: MakeLearner) -> Outcome:
        labels = split.with_noise(cell.noise)
        rate = split.realised_rate(labels)
        try:
            check_trainable(labels)
            probabilities = self._predictions(cell, labels, self.learner(cell, labels, samples, make))
            scores, roc = score(probabilities[split.scored], self.material.truth[split.scored], self.positive)
        except OSError:
            raise  # A full disk is not this run's fault, and it is to be tried again.
        except Exception as error:  # Whatever else stops one run is recorded, and the others go on.
            return Outcome(rate, error=str(error) if isinstance(error, InputError) else repr(error))
        draws_maps = (cell.seed, cell.noise) == (self.study.cells[0].seed, self.study.cells[0].noise)
        return Outcome(rate, scores, roc, probabilities[self.material.mapped].round(3).tolist() if draws_maps else ())

    def _predictions(self, cell: Cell, labels: Labels, learner: Learner) -> FloatArray:
        """(n, classes) probabilities, of which those for the test split count."""
        if self.brief and not learner.cheap:
            learner = replace(learner, settings=replace(learner.settings, epochs=1))
        # A worker that does not share the client's disks goes without checkpoints.
        scratch = (
            self.scratch / fingerprint(cell) if self.scratch.is_dir() and not (learner.cheap or self.brief) else None
        )
        probabilities = cross_fit(learner, labels, 0, scratch).predictions.probabilities
        if not np.isfinite(probabilities).all():
            raise InputError("Training diverged: the predictions are not finite. Try a lower learning_rate.")
        return probabilities

    def _is_tabular(self, cell: Cell) -> bool:
        samples = self.material.samples
        return isinstance(samples, Features) and is_tabular(samples, self.material.labels, self._settings(cell))

    def _settings(self, cell: Cell) -> Settings:
        settings = self.study.training.settings(cell.model, cell.method, cell.seed, self.device)
        if self.material.samples.preprocessing.kind != "tiles":
            return settings
        from dubio.slides import Tiles
        from dubio.workflows.slides.fitting import for_tiles

        assert isinstance(self.material.samples, Tiles)
        tiled = for_tiles(settings, self.material.samples, self.material.labels)
        return replace(tiled, method=cell.method) if cell.model in SCRATCH_MODELS else tiled
