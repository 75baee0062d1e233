"""A run as one ONNX model, from prepared input to calibrated probabilities."""

import json
from dataclasses import asdict

import numpy as np
import torch
from torch import Tensor, nn

from dubio.base.errors import InputError
from dubio.base.version import __version__
from dubio.models.doppler.fusion import Fusion
from dubio.models.doppler.windowed import WindowedNetwork
from dubio.models.tabular import TabularNetwork
from dubio.models.tnf import TnfNetwork, laid_out
from dubio.training.onnx import session, traced
from dubio.training.run import Run

OUTPUT = "probabilities"
MOST_DIFFERENCE = 2e-3

_IMAGE = "uint8 RGB, the whole image scaled to {side} × {side} by Pillow's bicubic filter, transparency laid on white."
_INPUTS = {
    "features": "float32 features as they were given for training, unscaled, in the order of preprocessing.names. Text "
    "is its position in preprocessing.categories, or -1; a date is days since 1970; a gap is NaN, if training had any.",
    "images": _IMAGE + " Deeper images are first mapped linearly so that preprocessing.window becomes 0 to 255.",
    "signals": "float32 channels × time at preprocessing.sample_rate, with audio's full scale at 1.",
    "tiles": "uint8 RGB tiles of {side} pixels at {mpp:.4g} µm a pixel.",
}
_AROUND = " Each comes amid its neighbours, by row and column; tissue is false for a neighbour that is glass or absent."


class _Predictor(nn.Module):
    """All of a run's steps in one module."""

    def __init__(self, run: Run) -> None:
        super().__init__()
        self.prepare = nn.Sequential(*(step for step in (run.encoder, run.projection) if step is not None))
        self.networks, self.temperature = nn.ModuleList(run.networks), run.calibration.temperature
        self.shifts = nn.Buffer(torch.tensor(run.calibration.shifts or (0.0,)))

    def forward(self, inputs: Tensor, tissue: Tensor | None = None) -> Tensor:
        if tissue is None:
            prepared = self.prepare(inputs)
            logits = [network(prepared) for network in self.networks]
        else:
            centre = inputs.shape[1] // 2
            prepared = self.prepare(inputs[:, centre, centre])
            logits = [_amid(network, prepared, inputs, tissue) for network in self.networks]
        return (torch.cat(logits).log_softmax(dim=-1).mean(dim=0) / self.temperature + self.shifts).softmax(dim=-1)


def _amid(network: nn.Module, prepared: Tensor, tiles: Tensor, tissue: Tensor) -> Tensor:
    assert isinstance(network, TnfNetwork)
    codes = network.autoencoder.encode(tiles.flatten(0, 2)).unflatten(0, tiles.shape[:3])
    return network(network.cellular(prepared), laid_out(codes, tissue))


def exported(run: Run) -> tuple[bytes, float]:
    """The model, and the most that its probabilities in ONNX Runtime differ from the run's own on random input."""
    predictor, form, first = _Predictor(run).eval(), run.preprocessing, run.networks[0]
    any_length = form["kind"] == "signals" and not isinstance(first, WindowedNetwork | Fusion)
    model = traced(predictor, _examples(run, 2), OUTPUT, {0: "batch", 2: "time"} if any_length else {0: "batch"})
    described = {
        "classes": run.classes,
        "input": _INPUTS[form["kind"]].format_map(form) + _AROUND * isinstance(first, TnfNetwork),
        "preprocessing": form,
        "decision": asdict(run.decision),
        "simulated": run.simulated,
    }
    for key, value in described.items():
        model.metadata_props.add(key=key, value=json.dumps(value, ensure_ascii=False))
    model.producer_name, model.producer_version = "dubio", __version__
    model.doc_string = f"{run.description}. Research software, not a medical device."

    content, probes = model.SerializeToString(), _examples(run, 5)
    (answers,) = session(content).run(None, {name: values.numpy() for name, values in probes.items()})
    with torch.no_grad():
        difference = float(np.abs(answers - predictor(*probes.values()).numpy()).max())
    if not difference <= MOST_DIFFERENCE:
        raise InputError(f"As ONNX, this model's probabilities would be off by {difference:.2g}, so it is not written.")
    return content, difference


def _examples(run: Run, count: int) -> dict[str, Tensor]:
    """Random input of the run's form, by the names that the model gives its inputs."""
    form, first, random = run.preprocessing, run.networks[0], torch.Generator().manual_seed(count)
    if form["kind"] == "signals":
        signals = torch.randn(count, form["channels"], form["length"], generator=random) / 10
        signals[0, 1:] = 0  # A lead that is off.
        return {"signals": signals}
    if isinstance(first, TabularNetwork):
        return {"features": first.encoder.examples(count, form["count"], random)}
    if form["kind"] == "features":
        assert run.projection is not None
        spread = run.projection.deviation.nan_to_num(posinf=0)
        return {"features": run.projection.mean + spread * torch.randn(count, form["count"], generator=random)}
    around = [first.neighbourhood] * 2 if isinstance(first, TnfNetwork) else []
    pixels = torch.randint(256, (count, *around, form["side"], form["side"], 3), generator=random, dtype=torch.uint8)
    if not around:
        return {"pixels": pixels}
    tissue = torch.rand(count, *around, generator=random) < 0.8
    tissue[:, around[0] // 2, around[1] // 2] = True
    return {"pixels": pixels, "tissue": tissue}
