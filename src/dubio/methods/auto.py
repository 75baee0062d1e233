"""The default method: cross entropy, made robust as far as the labels are shown to be noisy."""

from collections.abc import Callable
from functools import cache
from typing import ClassVar

from torch import Tensor

from dubio import losses
from dubio.losses.operands import log_probabilities
from dubio.methods.method import Batch, Method, Step, Task
from dubio.methods.second_opinion import SecondOpinion
from dubio.models.head import Head
from dubio.models.network import Network

# A fully robust linear head's L2 penalty, as a multiple of ridge regression's. Noisy labels cannot choose it.
ROBUST_PENALTY_FACTOR = 0.07

_RAMP = 1 / 3
_SHARPENING = 1.3


class Auto(Method):
    """Cross entropy on right labels; on noisy ones, a bounded loss that keeps an expert's doubt.

    The bounded loss is the scaled Jensen–Shannon divergence. It starts as cross entropy, so that rare and difficult
    classes get learned, and moves towards the absolute error, under which a wrong label stops pulling.

    A linear head is also charged for the entropy of its predictions, in proportion to how often it disagrees
    with the labels. That moves boundaries into the gaps between clusters, which undoes errors that annotators
    make systematically. Soft labels are exempt as far as they are in doubt.

    A deep network is too dear to try out first. So it leaves cross entropy only as far as its own training shows
    both skill and noise, and then discounts the labels that its past predictions contradict.

    Attributes
    ----------
    robustness
        From 0 for plain cross entropy to 1: how much of all that is allowed.
    """

    penalty_factors = (0.002, 0.006, 0.02, 0.06, 0.18, 0.55)
    robustness: ClassVar[float] = 1.0

    def __init__(self, build: Callable[[], Network], task: Task) -> None:
        super().__init__(build, task)
        needs_opinion = self.robustness and not isinstance(self.network, Head)
        self.opinion = SecondOpinion(self.network.members, task) if needs_opinion else None

    def after_epoch(self) -> None:
        """Weigh up the second opinion."""
        if self.opinion is not None:
            self.opinion.weigh_up()

    def forward(self, batch: Batch) -> Step:
        """The divergence, with the entropy for a linear head or the cross entropy for a deep network."""
        logits = self.logits(batch)
        if not self.robustness:
            return self.step(logits, loss=losses.cross_entropy(logits, batch.targets))
        ramp = min(1.0, 0.01 + batch.progress / _RAMP)
        linear = isinstance(self.network, Head) and not self.network.hidden
        weight = max(1e-3, self.robustness * ramp * (0.9 if linear else 0.7))
        terms = {"divergence": losses.jensen_shannon(logits, batch.targets, weight, scaled=True)}
        if self.opinion is not None:
            terms["divergence"] = terms["divergence"] * self.opinion.trust * self.opinion(batch, logits)
            terms["cross entropy"] = (1 - self.opinion.trust) * losses.cross_entropy(logits, batch.targets)
        if linear:
            terms["entropy"] = self.robustness * ramp * _SHARPENING * _sharpening(logits, batch)
        return self.step(logits, **terms)


@cache
def auto_with(robustness: float) -> type[Method]:
    """`Auto` at one robustness."""
    return type("Auto", (Auto,), {"robustness": robustness})


def _sharpening(logits: Tensor, batch: Batch) -> Tensor:
    shares = batch.weights / batch.weights.sum(dim=-1, keepdim=True).clamp(min=1e-12)
    peaks, given = batch.targets.max(dim=-1)
    disagreement = (shares * (logits.max(dim=-1).indices != given)).sum(dim=-1, keepdim=True)
    # The cheapest way to be certain is to call everything the commonest class. With the mean logit held
    # still, the entropy can turn a boundary but the labels alone decide how much lies on each side.
    centre = shares.unsqueeze(1) @ logits
    log_p = log_probabilities(logits - centre + centre.detach())
    return disagreement * peaks**4 * -(log_p.exp() * log_p).sum(dim=-1)
