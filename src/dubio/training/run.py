"""A trained model, with all that is needed to predict."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from safetensors import SafetensorError
from torch import nn

from dubio.audit.calibration import Calibration
from dubio.base.arrays import BoolArray, FloatArray, IntArray, TextArray
from dubio.base.errors import InputError
from dubio.base.files import read_json, write_json
from dubio.base.version import __version__
from dubio.inputs import Features, Samples
from dubio.labels.labels import numbered
from dubio.models.encoder import Encoder, EncoderSpec
from dubio.models.head import Projection
from dubio.models.hub import encoder_name
from dubio.models.network import Network
from dubio.models.registry import Blueprint
from dubio.results import Decision, Predictions
from dubio.training.checkpoint import parse_tensors, save_tensors
from dubio.training.devices import advising, find_device
from dubio.training.embedding import features_at, when_predicting
from dubio.training.sizes import check_sizes

FORMAT = 2
DESCRIPTION, WEIGHTS = "run.json", "model.safetensors"
# What the networks' constructors, timm's among them, raise for arguments that make no sense.
_DAMAGE = (LookupError, TypeError, ValueError, RuntimeError, ArithmeticError, AttributeError, AssertionError)


@dataclass(frozen=True, eq=False)
class Run:
    """Samples go through the encoder and the projection, where there are any, and then through each network.

    Attributes
    ----------
    preprocessing
        The fields of the training samples' preprocessing, to which new input is converted.
    networks
        All built from `blueprint`. Their predictions are averaged.
    calibration
        What turns their mean log probabilities into the run's probabilities.
    decision
        The operating point, and when to refer a sample to a person.
    settings
        How it was trained.
    provenance
        What it was trained on, such as whether the data were `simulated`.
    seen
        The `identities` of its training samples, so that they are never taken for a test.
    """

    classes: tuple[str, ...]
    preprocessing: Mapping[str, Any]
    blueprint: Blueprint
    networks: Sequence[Network]
    encoder: Encoder | None = None
    projection: Projection | None = None
    calibration: Calibration = field(default_factory=Calibration)
    decision: Decision = field(default_factory=Decision)
    ordered: bool = False
    settings: Mapping[str, Any] = field(default_factory=dict)
    provenance: Mapping[str, Any] = field(default_factory=dict)
    seen: IntArray = field(default_factory=lambda: np.zeros(0, np.int64))

    @property
    def description(self) -> str:
        """The model in a few words."""
        options = self.blueprint.options
        if self.blueprint.name == "finetuned":
            return f"{encoder_name(options['encoder']['name'])}, fine-tuned"
        if self.blueprint.name == "tabular":
            parts = {
                "linear": "logistic regression",
                "trees": "boosted trees",
                "head": _head_name(options["head"] or {}),
            }
            shares = {parts[part]: share for part, share in options["shares"].items() if share}
            network = ", ".join(name if share == 1 else f"{name} ({share:.0%})" for name, share in shares.items())
        elif self.blueprint.name == "head":
            network = _head_name(options)
        else:
            network = f"the network {self.blueprint.name}"
        network += f", the mean of {len(self.networks)}" if len(self.networks) > 1 else ""
        return network if self.encoder is None else f"{encoder_name(self.encoder.spec.name)}, frozen, with {network}"

    @property
    def precision(self) -> str:
        """That which was chosen for its frozen encoder."""
        return str(self.settings.get("precision", "auto"))

    @property
    def simulated(self) -> bool:
        """Whether it was trained on simulated data."""
        return bool(self.provenance.get("simulated"))

    def trained_on(self, samples: Samples) -> BoolArray:
        """Which samples were in its training split, as far as their content shows."""
        return np.zeros(len(samples), bool) if samples.identities is None else np.isin(samples.identities, self.seen)

    def predict(self, samples: Samples, items: TextArray | None = None, device: str = "auto") -> Predictions:
        """Calibrated probabilities for samples that have this run's preprocessing."""
        where, rows = find_device(device), np.arange(len(samples))
        with advising(where):
            log_p = averaged([network.to(where) for network in self.networks], self.prepared(samples, device), rows)
        items = numbered(len(rows)) if items is None else items
        probabilities = self.calibration.apply(log_p)
        return Predictions(items, self.classes, probabilities, np.zeros(len(rows), bool), self.decision)

    def prepared(self, samples: Samples, device: str = "auto") -> Samples:
        """The samples as the networks take them."""
        if self.encoder is not None:
            rows, precision = np.arange(len(samples)), when_predicting(self.precision)
            samples = Features(features_at(self.encoder, samples, rows, find_device(device), precision), source=samples)
        return samples if self.projection is None else projected(self.projection, samples)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write `run.json` and `model.safetensors`."""
        weights = {name: module.state_dict() for name, module in self._modules().items()}
        save_tensors(Path(folder, WEIGHTS), weights | {"training": {"seen": torch.tensor(self.seen)}})
        settings, network = dict(self.settings), asdict(self.blueprint)
        encoder = self.encoder and asdict(self.encoder.spec)
        for part, name in ((settings, "model"), (encoder, "name"), (network["options"].get("encoder"), "name")):
            if isinstance(part, dict) and part.get(name):
                part[name] = encoder_name(part[name])
        description = {
            "format_version": FORMAT,
            "classes": self.classes,
            "ordered": self.ordered,
            "preprocessing": self.preprocessing,
            "settings": settings,
            "seed": self.settings.get("seed"),
            "provenance": self.provenance,
            "versions": {"dubio": __version__, "torch": torch.__version__, "numpy": np.__version__},
            **asdict(self.calibration),
            "decision": asdict(self.decision),
            "encoder": encoder,
            "projection": self.projection and self.projection.basis.shape,
            "networks": len(self.networks),
            "network": network,
        }
        write_json(Path(folder, DESCRIPTION), description)

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Self:
        """The run in a folder. Loading runs no code from it and opens no connection."""
        folder = Path(folder)
        if missing := [name for name in (DESCRIPTION, WEIGHTS) if not (folder / name).is_file()]:
            raise InputError(f"{folder} is not a finished run: it has no {missing[0]}. Make one with dubio train.")
        stored = read_json(folder / DESCRIPTION)
        try:
            if stored["format_version"] > FORMAT:
                raise InputError(f"{folder} is in a newer format than this dubio's ({FORMAT}). Upgrade dubio.")
            weights = parse_tensors((folder / WEIGHTS).read_bytes())
            with torch.random.fork_rng([]):
                check_sizes(stored, weights, lambda: cls._described(stored, len(weights))._modules())
                run = cls._described(stored, len(weights))
            run = replace(run, seen=weights["training"]["seen"].numpy())
            for name, module in run._modules().items():
                module.eval().load_state_dict(weights[name])
        except InputError:
            raise
        except (*_DAMAGE, SafetensorError) as error:
            raise InputError(
                f"{folder} is damaged: its {DESCRIPTION} and {WEIGHTS} make no model ({error})."
            ) from error
        return run

    @classmethod
    def _described(cls, stored: Mapping[str, Any], most_networks: int) -> Self:
        if not 1 <= stored["networks"] <= most_networks:
            raise ValueError("the number of networks is wrong")
        blueprint = Blueprint(**stored["network"])
        return cls(
            classes=tuple(stored["classes"]),
            blueprint=blueprint,
            # Format 1 has no shifts.
            calibration=Calibration(stored["temperature"], tuple(stored.get("shifts", ()))),
            decision=Decision(**stored["decision"]),
            networks=[blueprint.build() for _ in range(stored["networks"])],
            encoder=stored["encoder"] and Encoder(EncoderSpec(**stored["encoder"])),
            projection=stored["projection"] and Projection(*stored["projection"]),
            **{name: stored[name] for name in ("preprocessing", "ordered", "settings", "provenance")},
        )

    def _modules(self) -> dict[str, nn.Module]:
        named = {"encoder": self.encoder, "projection": self.projection}
        networks = {f"network{number}": network for number, network in enumerate(self.networks)}
        return {**{name: module for name, module in named.items() if module is not None}, **networks}


def _head_name(options: Mapping[str, Any]) -> str:
    return f"a head with {options['hidden']} hidden units" if options.get("hidden") else "a linear head"


def projected(projection: Projection, samples: Samples) -> Features:
    """The principal components of features."""
    assert isinstance(samples, Features)
    for row, column in np.argwhere(np.isnan(samples.values))[:1]:
        name = samples.preprocessing.names[column] if samples.preprocessing.names else f"feature {column}"
        raise InputError(f"Sample {row + 1} has a gap in {name}, and this model was trained without gaps. Fill it in.")
    parts = torch.from_numpy(samples.values).split(8192)
    return Features(torch.cat([projection(part) for part in parts]).numpy(), source=samples.source)


def averaged(networks: Sequence[Network], samples: Samples, rows: IntArray) -> FloatArray:
    """(rows, classes) means of the networks' log probabilities, which keep the scale of a single network's."""
    log_p = np.concatenate([network.predict(samples, rows) for network in networks])
    return np.asarray(log_p.mean(axis=0, dtype=float))
