"""Cross entropy, and two of its noise-tolerant relatives."""

from torch import Tensor

from dubio.losses.operands import check_range, operands


def cross_entropy(logits: Tensor, targets: Tensor, smoothing: float = 0.0) -> Tensor:
    """−Σ y log p, after mixing a share `smoothing` of the uniform distribution into y.

    Examples
    --------
    >>> import torch
    >>> cross_entropy(torch.zeros(1, 2), torch.tensor([0]))
    tensor([0.6931])
    """
    check_range("smoothing", smoothing, 0, 1, closed=True)
    log_p, y = operands(logits, targets)
    if smoothing:
        y = (1 - smoothing) * y + smoothing / y.shape[-1]
    return -(y * log_p).sum(dim=-1)


def symmetric_cross_entropy(
    logits: Tensor, targets: Tensor, alpha: float = 0.1, beta: float = 1.0, log_zero: float = -4.0
) -> Tensor:
    """−α Σ y log p − β Σ p max(log y, log_zero) (Wang et al. 2019).

    It sharpens a soft label: for y = (0.7, 0.3) the best p₁ is above 0.9.
    """
    log_p, y = operands(logits, targets)
    return -(alpha * y * log_p + beta * y.log().clamp(min=log_zero) * log_p.exp()).sum(dim=-1)


def generalized_cross_entropy(logits: Tensor, targets: Tensor, q: float = 0.7) -> Tensor:
    """Σ y (1 − p^q) / q (Zhang and Sabuncu 2018): cross entropy at q = 0, half the absolute error at q = 1.

    It sharpens a soft label: for y = (0.7, 0.3) the best p₁ is 0.94.
    """
    check_range("q", q, 0, 1, closed=True)
    if q == 0:
        return cross_entropy(logits, targets)
    log_p, y = operands(logits, targets)
    return (y * (q * log_p).expm1()).sum(dim=-1) / -q
