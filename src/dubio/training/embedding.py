"""A frozen encoder's features, computed once for each sample and kept in the cache."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch

from dubio.base.arrays import FloatArray, IntArray
from dubio.base.cache import cached_rows
from dubio.base.progress import track
from dubio.inputs import Features, Samples
from dubio.models.encoder import Encoder
from dubio.models.network import infer
from dubio.training.devices import advising

# Small batches keep a CPU's activations in its cache; large ones keep a card busy.
_BATCH_PIXELS = {"cpu": 2**19}
_CARD_BATCH_PIXELS = 2**23


def encode(
    encoder: Encoder, samples: Samples, rows: IntArray, device: torch.device
) -> Iterator[tuple[IntArray, FloatArray]]:
    """Batches of rows with their features, straight from the encoder."""
    size = max(1, _BATCH_PIXELS.get(device.type, _CARD_BATCH_PIXELS) // encoder.spec.side**2)
    with advising(device):
        batches = infer(encoder.to(device), encoder, samples, rows, size)
        for batch, features in track(batches, "Encoding", total=-(-len(rows) // size)):
            yield batch, features.numpy()


def embed(encoder: Encoder, samples: Samples, device: torch.device, rows: IntArray | None = None) -> Features:
    """The features of the samples at `rows` (in increasing order; by default all), and zeros for the rest."""
    wanted = np.arange(len(samples)) if rows is None else rows

    def compute(missing: IntArray) -> Iterator[tuple[IntArray, FloatArray]]:
        for batch, features in encode(encoder, samples, wanted[missing], device):
            yield np.searchsorted(wanted, batch), features

    weights = [tensor.cpu().numpy() for tensor in encoder.state_dict().values()]
    key = ("features", replace(encoder.spec, name=""), weights, samples.preprocessing)
    values = np.zeros((len(samples), encoder.width), np.float32)
    values[wanted] = cached_rows(key, samples.keys(wanted), compute)
    return Features(values, source=samples)
