"""Logits and targets, in the form that every loss works from."""

import torch
from torch import Tensor


def operands(logits: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """The predicted log probabilities, and the targets as distributions, both in float32 or better."""
    log_p = log_probabilities(logits)
    classes = logits.shape[-1]
    if targets.is_floating_point():
        if targets.shape[-1:] != (classes,) or not _broadcasts(targets.shape, logits.shape):
            raise ValueError(
                f"Soft targets of shape {tuple(targets.shape)} do not fit logits of shape {tuple(logits.shape)}. "
                "Class indices need an integer type."
            )
        return log_p, targets.detach().to(log_p.dtype)
    if not _broadcasts(targets.shape, logits.shape[:-1]):
        raise ValueError(
            f"Class indices of shape {tuple(targets.shape)} do not fit logits of shape {tuple(logits.shape)}. "
            "Soft targets need a floating-point type."
        )
    return log_p, torch.zeros_like(log_p).scatter_(-1, targets.long().expand(logits.shape[:-1]).unsqueeze(-1), 1)


def log_probabilities(logits: Tensor) -> Tensor:
    """The log softmax over the last axis, in float32 or better.

    Heads keep each class's logits together in memory, and so does this: over a few classes, nothing is vectorised.
    """
    logits = logits.to(torch.promote_types(logits.dtype, torch.float32))
    by_class = logits.ndim > 1 and logits.stride(-2) == 1
    return logits.mT.log_softmax(dim=-2).mT if by_class else logits.log_softmax(dim=-1)


def check_range(name: str, value: float, low: float, high: float, *, closed: bool) -> None:
    """Refuse a parameter outside its interval."""
    if not (low <= value <= high if closed else low < value < high):
        raise ValueError(f"{name} must be {'' if closed else 'strictly '}between {low} and {high}, not {value}.")


def _broadcasts(shape: torch.Size, to: torch.Size) -> bool:
    return len(shape) <= len(to) and all(a in (1, b) for a, b in zip(shape[::-1], to[::-1], strict=False))
