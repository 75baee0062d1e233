"""Noise-tolerant losses, as pure functions from logits and targets to one value a sample.

`logits` has the classes on its last axis and any axes before it. `targets` is either whole-number class indices,
with one axis fewer, or a distribution over the last axis; it is data, and gets no gradient. The result is at
least float32, also under autocast.
"""

from dubio.losses.divergences import geometric_jensen_shannon, jensen_shannon, jensen_shannon_of_views
from dubio.losses.entropies import cross_entropy, generalized_cross_entropy, symmetric_cross_entropy
from dubio.losses.rectifying import noise_rectifying

__all__ = [
    "cross_entropy",
    "generalized_cross_entropy",
    "geometric_jensen_shannon",
    "jensen_shannon",
    "jensen_shannon_of_views",
    "noise_rectifying",
    "symmetric_cross_entropy",
]
