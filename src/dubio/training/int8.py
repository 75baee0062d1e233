"""A frozen encoder in 8-bit integers, run on the CPU by ONNX Runtime."""

import tempfile
from functools import lru_cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn

from dubio.base.arrays import Array
from dubio.base.errors import InputError
from dubio.models.encoder import Encoder
from dubio.models.freezing import LEAST_COSINE, folded, least_cosine
from dubio.training.onnx import quiet, session, traced

EXAMPLES = 24

# The axis of a weight along which its outputs lie.
_CHANNEL_AXES = {"Conv": 0, "Gemm": 0, "MatMul": 1}


class Int8Encoder(Encoder):
    """Stands in for an encoder. Two thirds of the example images set its ranges, and the rest check its features."""

    @torch.no_grad()
    def __init__(self, encoder: Encoder, examples: Array) -> None:
        nn.Module.__init__(self)
        self.spec, self.width = encoder.spec, encoder.width
        self.register_buffer("scale", encoder.scale.cpu())
        pixels = torch.from_numpy(examples)
        self.model = _quantised(encoder.cpu(), [image for at, image in enumerate(pixels) if at % 3 or not at])
        cosine = min(least_cosine(self(image), encoder(image)) for image in pixels[::3].split(1))
        if not cosine >= LEAST_COSINE["int8"]:
            raise InputError(
                f"In int8, the features of {self.spec.name} would agree with its own by a cosine of only {cosine:.3f} "
                f"on these tiles, and {LEAST_COSINE['int8']} is needed. Leave out --precision."
            )

    def forward(self, pixels: Tensor) -> Tensor:
        """The features."""
        (features,) = _session(self.model, torch.get_num_threads()).run(None, {"pixels": pixels.cpu().numpy()})
        return torch.from_numpy(features).to(pixels.device)


def _quantised(encoder: Encoder, images: list[Tensor]) -> bytes:
    from onnxruntime.quantization import QuantType, quantize_static

    pair, feeds = torch.stack(images[:1] * 2), iter(images)
    model = traced(folded(encoder, pair), {"pixels": pair}, "features", {0: "batch"})
    reader = SimpleNamespace(get_next=lambda: next(({"pixels": image[None].numpy()} for image in feeds), None))
    with tempfile.TemporaryDirectory() as folder, quiet():
        quantize_static(
            model,
            path := Path(folder) / "int8.onnx",
            reader,
            op_types_to_quantize=["Conv", "Gemm", "MatMul", "Add", "Relu", "MaxPool"],
            per_channel=True,
            activation_type=QuantType.QUInt8,
            weight_type=QuantType.QInt8,
            extra_options={"TensorQuantOverrides": _seven_bit_weights(model.graph)},
        )
        return path.read_bytes()


def _seven_bit_weights(graph: Any) -> dict[str, list[dict[str, object]]]:
    """Without VNNI instructions, the sum of two products of large 8-bit values overflows.

    After a ReLU most values are small, and a weight's eighth bit gains more than a rare overflow loses.
    """
    if any(has for name, has in torch.cpu.get_capabilities().items() if name.endswith("_vnni")):
        return {}
    rectified = {node.output[0] for node in graph.node if node.op_type in ("Relu", "MaxPool")}
    weights = {each.name for each in graph.initializer}
    return {
        node.input[1]: [{"axis": _CHANNEL_AXES[node.op_type], "reduce_range": True}]
        for node in graph.node
        if node.op_type in _CHANNEL_AXES and node.input[1] in weights and node.input[0] not in rectified
    }


@lru_cache(maxsize=2)
def _session(model: bytes, threads: int) -> Any:
    return session(model, threads)
