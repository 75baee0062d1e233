"""A training run's place, stored so that a killed run ends just as an unbroken one would."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

import safetensors.torch
import torch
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
        record = torch.frombuffer(bytearray(json.dumps(place).encode()), dtype=torch.uint8)
        save_tensors(path, {"method": self.method, "optimiser": self.optimiser, "record": {"place": record}})

    @classmethod
    def parse(cls, content: bytes) -> Self:
        """The checkpoint in a file's content, or the start of training if there is none."""
        if not content:
            return cls()
        parts = parse_tensors(content)
        place = json.loads(parts.pop("record")["place"].numpy().tobytes())
        return cls(place["stage"], place["epochs"], [Epoch(**epoch) for epoch in place["history"]], **parts)


def save_tensors(path: Path, parts: Mapping[str, Mapping[str, Tensor]]) -> None:
    """Write several named state dicts into one safetensors file."""
    flat = {
        f"{part}.{name}": tensor.detach().to("cpu", copy=True).contiguous()
        for part, state in parts.items()
        for name, tensor in state.items()
    }
    with atomic(path) as partial:
        partial.write_bytes(safetensors.torch.save(flat))


def parse_tensors(content: bytes) -> dict[str, dict[str, Tensor]]:
    """The state dicts that `save_tensors` wrote."""
    parts: dict[str, dict[str, Tensor]] = {}
    for key, tensor in safetensors.torch.load(content).items():
        part, _, name = key.partition(".")
        parts.setdefault(part, {})[name] = tensor
    return parts
