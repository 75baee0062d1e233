"""A frozen encoder's features, computed once for each sample and kept in the cache."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from dubio.base.arrays import BoolArray, FloatArray, IntArray
from dubio.base.cache import cached_rows
from dubio.base.progress import track
from dubio.inputs import Features, Samples
from dubio.models.encoder import Encoder
from dubio.models.freezing import FOLDING_EXAMPLES, frozen
from dubio.models.inference import infer
from dubio.training.devices import advising, uses_bfloat16

# Small batches keep a CPU's activations in its cache; large ones keep a card busy.
_BATCH_PIXELS = {"cpu": 2**20}
_CARD_BATCH_PIXELS = 2**23
# bfloat16 is checked on a batch's worth of samples within these bounds, and only pays for many times as many.
_FEWEST_CHECKS, _MOST_CHECKS = 4, 32
_LEAST_SAMPLES_A_CHECK = 8


def encode(
    encoder: Encoder,
    samples: Samples,
    rows: IntArray,
    device: torch.device,
    precision: str = "auto",
    beside: Sequence[nn.Module] = (),
) -> Iterator[tuple[IntArray, FloatArray]]:
    """Batches of rows with their features, followed in each row by those of the encoders `beside`."""
    return _encoded(encoder, samples, rows, device, _checks(encoder, rows, device, precision), beside)


def features_at(encoder: Encoder, samples: Samples, rows: IntArray, device: torch.device, precision: str) -> FloatArray:
    """The features of the samples at `rows`, which rise. How many of them the cache holds does not change them."""
    checks = _checks(encoder, rows, device, precision)

    def compute(missing: IntArray) -> Iterator[tuple[IntArray, FloatArray]]:
        for batch, features in _encoded(encoder, samples, rows[missing], device, checks):
            yield np.searchsorted(rows, batch), features

    weights = [tensor.cpu().numpy() for tensor in encoder.state_dict().values()]
    kind = "features in bfloat16" if len(checks) else "features"
    key = (kind, replace(encoder.spec, name=""), weights, samples.preprocessing)
    return cached_rows(key, samples.keys(rows), compute)


def embed(
    encoder: Encoder,
    samples: Samples,
    device: torch.device,
    precision: str,
    learned: BoolArray,
    predicted: BoolArray | None = None,
) -> Features:
    """The features of the samples that are to be learned from or only predicted, and zeros for any others."""
    values = np.zeros((len(samples), encoder.width), np.float32)
    for chosen, own in ((learned, precision), (predicted, when_predicting(precision))):
        if chosen is not None and chosen.any():
            values[chosen] = features_at(encoder, samples, np.flatnonzero(chosen), device, own)
    return Features(values, source=samples)


def when_predicting(precision: str) -> str:
    """Unless bfloat16 is asked for, predictions are in float32: the same on any machine, and as from an export."""
    return "float32" if precision == "auto" else precision


def _checks(encoder: Encoder, rows: IntArray, device: torch.device, precision: str) -> IntArray:
    """The rows, from start to end, on which to check bfloat16; none if it is not to be used."""
    count = int(np.clip(_batch_size(encoder, device), _FEWEST_CHECKS, _MOST_CHECKS))
    pays = uses_bfloat16(device, precision) and len(rows) >= count * _LEAST_SAMPLES_A_CHECK
    return rows[:: len(rows) // count][:count] if pays else rows[:0]


def _batch_size(encoder: Encoder, device: torch.device) -> int:
    return max(1, _BATCH_PIXELS.get(device.type, _CARD_BATCH_PIXELS) // encoder.spec.side**2)


def _encoded(
    encoder: Encoder,
    samples: Samples,
    rows: IntArray,
    device: torch.device,
    checks: IntArray,
    beside: Sequence[nn.Module] = (),
) -> Iterator[tuple[IntArray, FloatArray]]:
    size, bfloat16 = _batch_size(encoder, device), bool(len(checks))
    with advising(device):
        examples = torch.from_numpy(samples.load(checks if bfloat16 else rows[:FOLDING_EXAMPLES])).to(device)
        stand_ins = [frozen(each.to(device), examples, bfloat16=bfloat16) for each in (encoder, *beside)]

        def describe(pixels: Tensor) -> Tensor:
            return torch.cat([each(pixels) for each in stand_ins], dim=1)

        for batch, features in track(infer(encoder, describe, samples, rows, size), "Encoding", -(-len(rows) // size)):
            yield batch, features.numpy()
