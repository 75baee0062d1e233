"""The Jensen–Shannon divergences, whose best prediction for a soft label is that label."""

import math

import torch
from torch import Tensor

from dubio.losses.operands import check_range, operands


def jensen_shannon(logits: Tensor, targets: Tensor, weight: float = 0.5, scaled: bool = False) -> Tensor:
    """π KL(y‖m) + (1−π) KL(p‖m), where m = πy + (1−π)p and π is `weight`.

    The default is Eq. 6 of Vindas et al. 2023. `scaled` divides by −(1−π) ln(1−π), so that the loss runs from
    cross entropy at π → 0 to the absolute error at π → 1 (Englesson and Azizpour 2021).
    """
    log_p, y = operands(logits, targets)
    return _against_mixture(log_p, log_p.exp() * log_p, y, weight, scaled)


def jensen_shannon_of_views(logits: Tensor, targets: Tensor, weight: float = 0.5, scaled: bool = True) -> Tensor:
    """The generalised divergence (GJS) among the label and several views, which share the weight 1−π.

    The views of each sample lie along the first axis of `logits`. Their disagreement adds to the loss.
    """
    log_p, y = operands(logits, targets)
    log_mean = log_p.logsumexp(dim=0) - math.log(len(log_p))
    return _against_mixture(log_mean, (log_p.exp() * log_p).mean(dim=0), y, weight, scaled)


def geometric_jensen_shannon(
    logits: Tensor, targets: Tensor, weight: float = 0.5, beta: float = 1.0, gamma: float = 1.0, log_zero: float = -4.0
) -> Tensor:
    """a(1−a) [β KL(y‖p) + γ KL(p‖y)], where a is `weight` and log y is floored at `log_zero`."""
    check_range("weight", weight, 0, 1, closed=False)
    log_p, y = operands(logits, targets)
    log_ratio = y.log().clamp(min=log_zero) - log_p
    return weight * (1 - weight) * ((beta * y - gamma * log_p.exp()) * log_ratio).sum(dim=-1)


def _against_mixture(log_p: Tensor, p_log_p: Tensor, y: Tensor, weight: float, scaled: bool) -> Tensor:
    """The mixture's entropy, less the weighted entropies of its parts."""
    check_range("weight", weight, 0, 1, closed=False)
    log_m = torch.logaddexp((weight * y).log(), log_p + math.log1p(-weight))
    divergence = (weight * torch.xlogy(y, y) + (1 - weight) * p_log_p - log_m.exp() * log_m).sum(dim=-1)
    return divergence / (-(1 - weight) * math.log1p(-weight)) if scaled else divergence
