"""The networks of the Tendentious Noise-rectifying Framework. E_s, E_sf and E_sa are its supplement's Table 1."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from dubio.base.arrays import FloatArray, IntArray
from dubio.inputs import Features, Samples
from dubio.models.convolution import quickened
from dubio.models.encoder import Encoder, EncoderSpec
from dubio.models.finetuned import RECIPE, augmented, pretrained_rate
from dubio.models.head import Head
from dubio.models.inference import evaluating, infer, sent
from dubio.models.network import Network, ParameterGroup, at_precision
from dubio.models.recipe import Recipe

if TYPE_CHECKING:
    from dubio.slides import Tiles

CODE_CHANNELS = 64
CODE_STRIDE = 64
CELLULAR_FEATURES = STRUCTURAL_FEATURES = 512
FROZEN_EPOCHS, FINETUNED_EPOCHS = 2, RECIPE.epochs

_ENCODER_CHANNELS = (3, 16, 32, 32, 64, 64, CODE_CHANNELS)
# Output channels, stride and padding of the 3×3 convolutions that E_sf and E_sa each have.
_POLYMER_LAYERS = ((128, 2, 3), (256, 2, 1), (256, 1, 1), (512, 2, 1), (STRUCTURAL_FEATURES, 1, 1))
# Features that are learned from scratch must not drown the pretrained ones before they mean anything.
_STRUCTURAL_SCALE = 0.03
_LINEAR_RATE = 10.0
_CODED_PIXELS = 2**19


class Autoencoder(nn.Module):
    """E_s, which turns a 448² tile into a 64×7×7 code, and a mirrored decoder to pretrain it with.

    The supplement does not describe the decoder.
    """

    def __init__(self) -> None:
        super().__init__()
        steps = list(pairwise(_ENCODER_CHANNELS))
        self.encoder = nn.Sequential(*(_block(nn.Conv2d(a, b, 4, 2, 1, bias=False)) for a, b in steps))
        self.decoder = nn.Sequential(
            *(_block(nn.ConvTranspose2d(b, a, 4, 2, 1, bias=False)) for a, b in steps[:0:-1]),
            nn.ConvTranspose2d(steps[0][1], 3, 4, 2, 1),
        )

    def encode(self, tiles: Tensor) -> Tensor:
        """The codes of (n, side, side, 3) bytes."""
        codes: Tensor = self.encoder(_scaled(tiles))
        return codes

    def forward(self, tiles: Tensor) -> Tensor:
        """Each tile's mean squared error of reconstruction."""
        pixels = _scaled(tiles)
        errors: Tensor = (self.decoder(self.encoder(pixels)).float() - pixels).square().mean(dim=(1, 2, 3))
        return errors


class Coder(nn.Module):
    """E_s as an encoder like any other: from pixels to a row of features."""

    def __init__(self, autoencoder: Autoencoder) -> None:
        super().__init__()
        self.autoencoder = autoencoder

    def forward(self, tiles: Tensor) -> Tensor:
        """The flattened codes."""
        return self.autoencoder.encode(tiles).flatten(1)


def structure_encoder() -> nn.Sequential:
    """E_sf: from a feature polymer to 512 structural features."""
    layers, channels = [], CODE_CHANNELS
    for width, stride, padding in _POLYMER_LAYERS:
        layers.append(_block(nn.Conv2d(channels, width, 3, stride, padding, bias=False)))
        channels = width
    return quickened(nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten()))


def alpha_encoder() -> nn.Sequential:
    """E_sa: from a feature polymer to the logit of α, which is 0 at first. The caller applies the sigmoid."""
    last = nn.Linear(128, 1)
    nn.init.zeros_(last.weight)
    nn.init.zeros_(last.bias)
    return nn.Sequential(*structure_encoder(), nn.Linear(STRUCTURAL_FEATURES, 128), nn.ReLU(), last, nn.Flatten(0))


@dataclass(frozen=True, eq=False)
class Polymers:
    """The codes of tiles, each encoded once, from which any tile's feature polymer is assembled.

    Attributes
    ----------
    codes
        (m, 64, s, s).
    around
        (n, w, w): each sample's neighbourhood, as positions among the codes. -1 is no tissue.
    """

    codes: Tensor
    around: Tensor

    def of(self, samples: IntArray, device: torch.device) -> Tensor:
        """Some samples' polymers. A cohort's codes stay on the host, and only these go to the device."""
        around = self.around[torch.from_numpy(samples)]
        return laid_out(sent(self.codes[around], device).float(), sent(around >= 0, device))


def laid_out(codes: Tensor, tissue: Tensor) -> Tensor:
    """(n, 64, w·s, w·s) polymers: (n, w, w, 64, s, s) codes side by side as their tiles lie, less their mean.

    The mean is mostly the stain, by which a network would learn to tell slides apart rather than grades.
    """
    tissue = tissue.to(codes.dtype)[..., None, None, None]
    mean = (codes * tissue).mean(dim=(1, 2, 4, 5), keepdim=True) / tissue.mean(dim=(1, 2), keepdim=True)
    return ((codes - mean) * tissue).permute(0, 3, 1, 4, 2, 5).flatten(4).flatten(2, 3)


class TnfNetwork(Network):
    """A classifier on cellular and structural features joined, and the branch that gives each tile its α.

    Parameters
    ----------
    scales, penalty
        For the cellular features, as in `Head`.
    neighbourhood
        The side of a feature polymer, in tiles.
    encoder
        The fields of an `EncoderSpec`, if E_c is trained here. Otherwise the inputs are its frozen features.

    Attributes
    ----------
    margin, healthy_share
        How many tiles the training outlines reached past their lesions, and how much of their tissue was healthy.
    """

    prediction_batch = 128
    heavy = True
    margin: Tensor
    healthy_share: Tensor

    def __init__(
        self,
        classes: int,
        scales: Sequence[float],
        penalty: float = 0.0,
        neighbourhood: int = 3,
        encoder: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__()
        self.neighbourhood = neighbourhood
        self.encoder = None if encoder is None else Encoder(EncoderSpec(**encoder))
        self.autoencoder = Autoencoder()
        self.structure = structure_encoder()
        self.alpha = alpha_encoder()
        self.classifier = Head(classes, [*scales, *[_STRUCTURAL_SCALE] * STRUCTURAL_FEATURES], penalties=[penalty])
        self.alpha_from_cells = Head(1, scales)
        self.register_buffer("margin", torch.zeros(()))
        self.register_buffer("healthy_share", torch.zeros(()))

    def forward(self, cellular: Tensor, polymers: Tensor) -> Tensor:
        """(1, batch, classes) logits."""
        structural = self.structure(polymers)
        # Half of the tiles train without, so that the classifier cannot lean on polymers that it has memorised.
        # A prediction is the mean of both cases: by the polymer alone, a lesion that is new to it looks healthy.
        kept = torch.rand_like(structural[:, :1]) < 0.5 if self.training else 0.5
        return self.classifier(torch.cat([cellular, structural * kept], dim=1))

    def alpha_logits(self, cellular: Tensor, polymers: Tensor) -> Tensor:
        """Each tile's logit of α: E_sa's, plus a linear term in the cellular features, which the polymer lacks."""
        # Its batches are of every size, so it is never compiled.
        logits = at_precision(self.alpha, polymers, bfloat16=self.in_bfloat16 and self.training)
        return logits + self.alpha_from_cells(cellular.detach()).flatten()

    def cellular(self, inputs: Tensor) -> Tensor:
        """F_c."""
        return inputs if self.encoder is None else self.as_trained(self.encoder, inputs)

    def polymers(self, samples: Samples, rows: IntArray) -> Polymers:
        """The polymers of the samples at `rows`."""
        tiles, around = tiles_of(samples).neighbourhoods(rows, self.neighbourhood)
        size = max(1, _CODED_PIXELS // tiles.preprocessing.side**2)
        batches = infer(self, self.autoencoder.encode, tiles, np.arange(len(tiles)), size)
        everywhere = torch.full((len(samples), *around.shape[1:]), -1)
        everywhere[rows] = torch.from_numpy(around)
        return Polymers(torch.cat([codes.half() for _, codes in batches]), everywhere)

    def predict(self, samples: Samples, indices: IntArray) -> FloatArray:
        """(1, indices, classes) log probabilities."""
        cellular = self.cellular_of(samples, indices)
        return self.classify(cellular, self.polymers(samples, indices), indices)[None]

    def cellular_of(self, samples: Samples, rows: IntArray) -> Tensor:
        """F_c of the samples at `rows`, on the CPU."""
        return torch.cat([part for _, part in infer(self, self.cellular, samples, rows, self.prediction_batch)])

    def classify(self, cellular: Tensor, polymers: Polymers, rows: IntArray) -> FloatArray:
        """The log probabilities of the tiles that have these features, and those rows among the polymers."""
        return self._infer(lambda *both: self(*both)[0], cellular, polymers, rows).log_softmax(dim=-1).numpy()

    def doubts(self, cellular: Tensor, polymers: Polymers, rows: IntArray) -> FloatArray:
        """Likewise, each tile's α as its look alone would have it, whatever its depth inside an outline."""
        return self._infer(self.alpha_logits, cellular, polymers, rows).sigmoid().numpy()

    def recipe(self, method: str, samples: int) -> Recipe:
        """A few epochs of Adam."""
        if self.encoder is not None:
            return RECIPE
        return Recipe(FROZEN_EPOCHS, batch_size=int(np.clip(samples // 48, 16, 128)), learning_rate=2e-3, min_steps=60)

    def augment(self, inputs: Tensor, draws: Tensor) -> Tensor:
        """Tiles mirrored, turned and slightly recoloured, if E_c is being trained."""
        return inputs if self.encoder is None else augmented(inputs, draws, flips=True)

    def penalty(self) -> Tensor:
        """The classifier's."""
        return self.classifier.penalty()

    def parameter_groups(self) -> list[ParameterGroup]:
        """Pretrained layers learn slowly, and a linear layer on frozen features fast."""
        branch = [each for part in (self.autoencoder, self.structure, self.alpha) for each in part.parameters()]
        linear = [*self.classifier.parameters(), *self.alpha_from_cells.parameters()]
        if self.encoder is None:
            return [(branch, 1.0), (linear, _LINEAR_RATE)]
        return [(branch + linear, 1.0), (list(self.encoder.parameters()), pretrained_rate(self.encoder))]

    def _infer(
        self, function: Callable[[Tensor, Tensor], Tensor], cellular: Tensor, polymers: Polymers, rows: IntArray
    ) -> Tensor:
        with evaluating(self) as device, torch.no_grad():
            size = self.prediction_batch
            batches = zip(cellular.split(size), np.split(rows, range(size, len(rows), size)), strict=True)
            return torch.cat([function(sent(own, device), polymers.of(at, device)) for own, at in batches]).cpu()


def code_side(tile_side: int) -> int:
    """The side of the code of a tile of so many pixels."""
    return max(1, tile_side // CODE_STRIDE)


def tiles_of(samples: Samples) -> "Tiles":
    """The tiles themselves, or those that features were made from."""
    return cast("Tiles", samples.source if isinstance(samples, Features) else samples)


def _block(convolution: nn.Conv2d | nn.ConvTranspose2d) -> nn.Sequential:
    return nn.Sequential(convolution, nn.BatchNorm2d(convolution.out_channels), nn.ReLU(inplace=True))


def _scaled(tiles: Tensor) -> Tensor:
    """Values from -1 to 1, with channels first, and a side that E_s can halve six times."""
    pixels = tiles.permute(0, 3, 1, 2).float() / 127.5 - 1
    side = code_side(pixels.shape[-1]) * CODE_STRIDE
    return pixels if side == pixels.shape[-1] else F.interpolate(pixels, (side, side), mode="bilinear", antialias=True)
