"""Each loss, forward and backward, beside its formula written down directly, which is not stable."""

from collections.abc import Iterator
from functools import partial

import torch

from benchmarks.speed.measure import Places, call, row
from dubio import losses


def _jensen_shannon(p, y):
    m = (p + y) / 2
    return (y * (y / m).log() + p * (p / m).log()).sum(dim=-1) / 2


def _noise_rectifying(p, y, alpha=0.01):
    others = (1 - p).prod(dim=-1, keepdim=True) / (1 - p)
    return -(y * (1 - (1 - p) ** (1 - alpha) * others**alpha).log()).sum(dim=-1)


def _geometric(p, y):
    log_ratio = y.log().clamp(min=-4) - p.log()
    return ((y * log_ratio).sum(dim=-1) - (p * log_ratio).sum(dim=-1)) / 4


DIRECT = {
    losses.cross_entropy: lambda p, y: -(y * p.log()).sum(dim=-1),
    losses.symmetric_cross_entropy: lambda p, y: -(0.1 * y * p.log() + p * y.log().clamp(min=-4)).sum(dim=-1),
    losses.jensen_shannon: _jensen_shannon,
    losses.geometric_jensen_shannon: _geometric,
    losses.generalized_cross_entropy: lambda p, y: (y * (1 - p**0.7)).sum(dim=-1) / 0.7,
    losses.noise_rectifying: _noise_rectifying,
}


def _step(loss, logits, targets):
    return torch.autograd.grad(loss(logits, targets).mean(), logits)


def _from_logits(formula, logits, targets):
    return formula(logits.softmax(dim=-1), targets)


def rows(places: Places) -> Iterator[str]:
    """At 256 and 65,536 rows of 10 classes, with soft labels."""
    for count, repeats in ((256, 300), (65_536, 15)):
        logits, targets = torch.randn(count, 10, requires_grad=True), torch.randn(count, 10).softmax(dim=-1)
        for loss, formula in DIRECT.items():
            steps = [partial(_step, each, logits, targets) for each in (loss, partial(_from_logits, formula))]
            torch.testing.assert_close(*(step() for step in steps))
            ours, theirs = (call(step, repeats) for step in steps)
            yield row(f"`{loss.__name__}`, {count:,} rows", ours, "the direct formula", theirs)
