"""A frozen encoder's features, computed once for each sample and kept in the cache."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from dubio.base.arrays import FloatArray, IntArray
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
_FEWEST_EXAMPLES, _MOST_EXAMPLES = 4, 32
_LEAST_SAMPLES_AN_EXAMPLE = 8


def encode(
    encoder: Encoder,
    samples: Samples,
    rows: IntArray,
    device: torch.device,
    precision: str = "auto",
    beside: Sequence[nn.Module] = (),
) -> Iterator[tuple[IntArray, FloatArray]]:
    """Batches of rows with their features, followed in each row by those of the encoders `beside`."""
    size = max(1, _BATCH_PIXELS.get(device.type, _CARD_BATCH_PIXELS) // encoder.spec.side**2)
    checked = int(np.clip(size, _FEWEST_EXAMPLES, _MOST_EXAMPLES))
    bfloat16 = uses_bfloat16(device, precision) and len(rows) >= checked * _LEAST_SAMPLES_AN_EXAMPLE
    examples = rows[:: len(rows) // checked][:checked] if bfloat16 else rows[:FOLDING_EXAMPLES]
    with advising(device):
        images = torch.from_numpy(samples.load(examples)).to(device)
        stand_ins = [frozen(each.to(device), images, bfloat16=bfloat16) for each in (encoder, *beside)]

        def describe(pixels: Tensor) -> Tensor:
            return torch.cat([each(pixels) for each in stand_ins], dim=1)

        for batch, features in track(infer(encoder, describe, samples, rows, size), "Encoding", -(-len(rows) // size)):
            yield batch, features.numpy()


def embed(
    encoder: Encoder, samples: Samples, device: torch.device, rows: IntArray | None = None, precision: str = "auto"
) -> Features:
    """The features of the samples at `rows` (in increasing order; by default all), and zeros for the rest."""
    wanted = np.arange(len(samples)) if rows is None else rows

    def compute(missing: IntArray) -> Iterator[tuple[IntArray, FloatArray]]:
        for batch, features in encode(encoder, samples, wanted[missing], device, precision):
            yield np.searchsorted(wanted, batch), features

    weights = [tensor.cpu().numpy() for tensor in encoder.state_dict().values()]
    kind = "features in bfloat16" if uses_bfloat16(device, precision) else "features"
    key = (kind, replace(encoder.spec, name=""), weights, samples.preprocessing)
    values = np.zeros((len(samples), encoder.width), np.float32)
    values[wanted] = cached_rows(key, samples.keys(wanted), compute)
    return Features(values, source=samples)
