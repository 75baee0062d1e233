"""The noise-rectifying loss."""

import math

import torch
from torch import Tensor

from dubio.losses.operands import check_range, operands

# Below this logarithm of x, −log(1 − x) and 1 − exp(−x) both equal x to the last bit of a float64.
_LINEAR_BELOW = -40.0
_CLEAR_OF_ENDS = 1e-3


def noise_rectifying(
    logits: Tensor, targets: Tensor, alpha: float | Tensor = 0.01, healthy: int | None = None
) -> Tensor:
    """Σⱼ yⱼ · −log(1 − (1−pⱼ)^(1−α) Π_{k≠j} (1−pₖ)^α), Eq. 1 of the supplement to Yu et al.'s TNF paper.

    `alpha` is how far to doubt the label, from 0 (cross entropy) to 1: one number, or a tensor with one for each
    sample, which gets a gradient. With two classes, pⱼ is pushed up where it is above α and down where below.
    `healthy` gives the tendentious form, in which a wrong label can hide only that class: the product has k = healthy.
    """
    log_p, y = operands(logits, targets)
    if not isinstance(alpha, Tensor):
        check_range("alpha", alpha, 0, 1, closed=True)

    # With the hazards h = −log(1 − p), class j's loss is −log(1 − exp(−H)), where H = (1−α) hⱼ + α Σ_{k≠j} hₖ.
    hazards = _hazards(log_p)
    if healthy is None and not isinstance(alpha, Tensor) and min(alpha, 1 - alpha) >= _CLEAR_OF_ENDS:
        # The hazards add up to 1 or more, so H is far from 0.
        total = (1 - 2 * alpha) * hazards + alpha * hazards.sum(dim=-1, keepdim=True)
        return -(y * _log_one_minus_exp(-total)).sum(dim=-1)

    # Otherwise H can be as small as p, and only its logarithm can be held.
    doubt = torch.as_tensor(alpha, dtype=log_p.dtype, device=log_p.device).unsqueeze(-1)
    log_h = torch.where(log_p < _LINEAR_BELOW, log_p, hazards.log())
    log_others = _log_sum_of_others(log_h) if healthy is None else log_h[..., healthy, None]
    log_total = _log_mix(log_h, log_others, doubt)
    total = log_total.clamp(min=_LINEAR_BELOW).exp()
    return -(y * torch.where(log_total < _LINEAR_BELOW, log_total, _log_one_minus_exp(-total))).sum(dim=-1)


def _hazards(log_p: Tensor) -> Tensor:
    """−log(1 − p), floored where it would underflow."""
    large = log_p > -math.log(2)
    small_p = log_p.clamp(min=_LINEAR_BELOW).masked_fill(large, -1).exp()
    # Near p = 1, only the sum of the other probabilities still holds 1 − p.
    rest = log_p.masked_fill(large, -math.inf).logsumexp(dim=-1, keepdim=True)
    return -torch.where(large, rest, (-small_p).log1p())


def _log_sum_of_others(log_x: Tensor) -> Tensor:
    """Log Σ_{k≠j} xₖ for each j, in time linear in the number of classes."""
    top = torch.zeros_like(log_x, dtype=torch.bool).scatter_(-1, log_x.argmax(dim=-1, keepdim=True), True)
    log_sum = log_x.logsumexp(dim=-1, keepdim=True)
    # Subtracting from the sum is accurate for all but the largest term.
    by_subtraction = log_sum + (-(log_x - log_sum).masked_fill(top, -1).exp()).log1p()
    return torch.where(top, log_x.masked_fill(top, -math.inf).logsumexp(dim=-1, keepdim=True), by_subtraction)


def _log_mix(log_a: Tensor, log_b: Tensor, share: Tensor) -> Tensor:
    """log((1 − share) a + share b), with finite gradients at a share of exactly 0 or 1."""
    shift = torch.maximum(log_a + (-share).log1p(), log_b + share.log()).detach()
    # A term can exceed the shift only if its share is next to nothing; the cap keeps 0 × ∞ out.
    cap = 0.9 * math.log(torch.finfo(log_a.dtype).max)
    a, b = (log_a - shift).clamp(max=cap).exp(), (log_b - shift).clamp(max=cap).exp()
    return shift + ((1 - share) * a + share * b).log()


def _log_one_minus_exp(x: Tensor) -> Tensor:
    """log(1 − exp(x)) for x < 0, by whichever form is accurate there."""
    near_zero = x > -math.log(2)
    return torch.where(near_zero, (-x.expm1()).log(), (-x.masked_fill(near_zero, -1).exp()).log1p())
