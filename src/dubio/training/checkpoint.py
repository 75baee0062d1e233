"""A training run's place, stored so that a killed run ends just as an unbroken one would."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor

from dubio.base.files import atomic
from dubio.results import Epoch


@dataclass(frozen=True)
class Checkpoint:
    """The method's and the optimiser's state once `epochs` epochs of the stage numbered `stage` are done."""

    stage: int = 0
    epochs: int = 0
    history: list[Epoch] = field(default_factory=list)
    method: Mapping[str, Tensor] = field(default_factory=dict)
    optimiser: Mapping[str, Tensor] = field(default_factory=dict)

    def save(self, path: Path) -> None:
        """Write it, whole or not at all."""
        place = {"stage": self.stage, "epochs": self.epochs, "history": [asdict(epoch) for epoch in self.history]}
        save_tensors(path, {"method": self.method, "optimiser": self.optimiser}, {"place": json.dumps(place)})

    @classmethod
    def load(cls, path: Path | None) -> Self:
        """The checkpoint in a file, or the start of training if there is none."""
        if path is None or not path.exists():
            return cls()
        parts, metadata = load_tensors(path)
        place = json.loads(metadata["place"])
        return cls(place["stage"], place["epochs"], [Epoch(**epoch) for epoch in place["history"]], **parts)


def save_tensors(path: Path, parts: Mapping[str, Mapping[str, Tensor]], metadata: dict[str, str] | None = None) -> None:
    """Write several named state dicts into one safetensors file."""
    flat = {
        f"{part}.{name}": tensor.detach().to("cpu", copy=True).contiguous()
        for part, state in parts.items()
        for name, tensor in state.items()
    }
    with atomic(path) as partial:
        save_file(flat, partial, metadata)


def load_tensors(path: Path) -> tuple[dict[str, dict[str, Tensor]], dict[str, str]]:
    """The state dicts and metadata that `save_tensors` wrote."""
    parts: dict[str, dict[str, Tensor]] = {}
    with safe_open(path, framework="pt") as file:
        for key in file.keys():  # noqa: SIM118 (not a mapping)
            part, _, name = key.partition(".")
            parts.setdefault(part, {})[name] = file.get_tensor(key)
        return parts, file.metadata() or {}
