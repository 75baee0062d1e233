"""Training TNF: an autoencoder first, then the classifier under a noise-rectifying loss with a guarded α."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import torch
from scipy.special import logit
from torch import Tensor, nn

from dubio import losses
from dubio.base.arrays import BoolArray
from dubio.base.errors import InputError
from dubio.base.seeds import generator
from dubio.methods.method import Batch, Method, Stage, Step, Task
from dubio.methods.tnf.guard import Outlined, estimate_roughness, past_margin
from dubio.models.inference import sent
from dubio.models.network import Network
from dubio.models.recipe import Recipe
from dubio.models.tnf import CODE_STRIDE, Polymers, TnfNetwork, tiles_of

_PRETRAINING = Stage("autoencoder", Recipe(epochs=2, batch_size=32, learning_rate=5e-3, warm_up=0.1))
_PRETRAINING_TILES = 3200
_CROP_PIXELS = 2 * CODE_STRIDE


class Tnf(Method):
    """TNF (Yu et al.). The first class is healthy tissue, the only thing that a wrong outline can hold.

    A tile's α is how far its outline is doubted. It is 1 in the outlines' margin. Deeper in, E_sa learns it
    from the loss, tied by a cross entropy to the doubt that the guard estimated beforehand.

    Attributes
    ----------
    guard_weight
        The strength of that tie.
    anchors, deep
        For each tile, the guard's doubt, and how much of its outlined part lies past the margin.
    """

    penalty_factors = (0.5,)
    # Calibrating against held-out rough outlines would put their error back.
    calibrates = False
    guard_weight = 2.0

    network: TnfNetwork
    anchors: Tensor
    deep: Tensor

    def __init__(self, build: Callable[[], Network], task: Task) -> None:
        super().__init__(build, task)
        if not isinstance(self.network, TnfNetwork):
            raise InputError("The method tnf needs each tile's place on its slide. Use it with dubio slide train.")
        self.register_buffer("anchors", torch.zeros(len(task.labels)))
        self.register_buffer("deep", torch.ones(len(task.labels)))

    def stages(self, recipe: Recipe) -> list[Stage]:
        """The autoencoder on some of the training tiles, and then all the rest."""
        rows = generator(self.task.seed, "autoencoder").permutation(self.task.rows)[:_PRETRAINING_TILES]
        tiles = tiles_of(self.task.samples)
        return [Stage(_PRETRAINING.name, _PRETRAINING.recipe, tiles, rows), Stage("rectifying", recipe)]

    def begin(self, stage: Stage) -> None:
        """Before the classifier trains, estimate how rough the outlines are."""
        if stage.name == _PRETRAINING.name:
            return
        samples, rows = self.task.samples, self.task.rows
        tiles, lesions = tiles_of(samples), self.task.labels.distributions[rows, 1:]
        features = self.network.cellular_of(samples, rows).numpy()
        outlined = Outlined(features, lesions.sum(1), lesions.argmax(1), tiles.depths[rows], tiles.slide_of[rows])
        roughness = estimate_roughness(outlined)
        deep = past_margin(outlined.shares, outlined.depths, roughness.margin_tiles)
        self.network.margin.fill_(roughness.margin_tiles)
        self.network.healthy_share.fill_(1 - np.average(deep * (1 - roughness.doubts), weights=outlined.shares + 1e-9))
        self.anchors[rows] = torch.from_numpy(roughness.doubts).to(self.anchors)
        self.deep[rows] = torch.from_numpy(deep).to(self.deep)
        typical = np.average(roughness.doubts, weights=outlined.shares * deep + 1e-9)
        nn.init.constant_(self.network.alpha_from_cells.bias, float(logit(typical.clip(1e-3, 0.5))))

    def forward(self, batch: Batch) -> Step:
        """The reconstruction error, or the noise-rectifying loss and the guard."""
        if batch.stage == _PRETRAINING.name:
            return Step({"reconstruction": self.network.autoencoder(_cropped(batch))[None]})
        cellular = self.network.cellular(self.network.augment(batch.inputs, batch.draws[0]))
        polymers = self._polymers.of(batch.rows, cellular.device)
        logits = self.network(cellular, polymers)
        # A tile is asked to be what most of it is, as in the paper. Its covered share has served the guard.
        given = batch.given
        alpha, straying = self._alpha(batch, given > 0, cellular, polymers)
        # The loss pushes down whatever is below α, which in an untrained classifier is nearly everything.
        # So it takes over gradually from cross entropy on the labels with α of each moved to the healthy class.
        one_hot = torch.eye(batch.targets.shape[1], device=alpha.device)
        softened = one_hot[given].lerp(one_hot[0], alpha.detach()[:, None])
        return self.step(
            logits,
            warming=(1 - batch.progress) * losses.cross_entropy(logits, softened),
            rectifying=batch.progress * losses.noise_rectifying(logits, given, alpha[None], healthy=0),
            guard=self.guard_weight * straying[None],
        )

    def _alpha(self, batch: Batch, outlined: Tensor, cellular: Tensor, polymers: Tensor) -> tuple[Tensor, Tensor]:
        """Each tile's α, and how far what was learned has strayed from its anchor."""
        anchors, deep = self.anchors[batch.indices], self.deep[batch.indices] * outlined
        doubts, straying = anchors.clone(), torch.zeros_like(anchors)
        # E_sa is half of the cost, and its answer counts only past the margin. Batch normalisation needs two tiles.
        if len(chosen := np.flatnonzero(self._past_margin[batch.rows])) > 1:
            rows = sent(torch.from_numpy(chosen), deep.device)
            logits = self.network.alpha_logits(cellular[rows], polymers[rows])
            # It starts out knowing nothing, so the anchors stand in for it and hand over as training goes on.
            doubts[rows] = anchors[rows].lerp(logits.sigmoid(), batch.progress)
            straying[rows] = nn.functional.binary_cross_entropy_with_logits(logits, anchors[rows], reduction="none")
        return 1 - deep * (1 - doubts), deep * straying

    @cached_property
    def _past_margin(self) -> BoolArray:
        """Which tiles are mostly outlined, and in part past the margin."""
        return np.asarray((self.deep > 0).cpu().numpy() & (self.task.labels.given > 0))

    @cached_property
    def _polymers(self) -> Polymers:
        # E_s is fixed by now, so a resumed run gets the same codes again and no checkpoint need hold them.
        return self.network.polymers(self.task.samples, self.task.rows)


def _cropped(batch: Batch) -> Tensor:
    """A part of each tile. The autoencoder is all convolutions, and learns as much from that at far less cost."""
    spare = max(0, batch.inputs.shape[1] - _CROP_PIXELS)
    starts = (batch.draws[0, 0, :2, None] * spare).round().long()
    down, across = starts + torch.arange(batch.inputs.shape[1] - spare, device=starts.device)
    return batch.inputs.index_select(1, down).index_select(2, across)
