"""torch's post-norm transformer layer, without the two things that make it slow to train on a CPU."""

from functools import cache

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, linear, scaled_dot_product_attention

_SPARE_MASK_VALUES = 2**20


class Layer(nn.TransformerEncoderLayer):
    """A layer that can answer for its first token alone, and that does not draw a random number for each value."""

    def attend(self, tokens: Tensor, *, first_only: bool = False) -> Tensor:
        """The (batch, tokens, width) output, or only its first token."""
        attention, rate = self.self_attn, self.dropout.p * self.training
        projected = linear(tokens, attention.in_proj_weight, attention.in_proj_bias)
        queries, keys, values = projected.unflatten(-1, (3, attention.num_heads, -1)).permute(2, 0, 3, 1, 4).unbind()
        if first_only:
            tokens, queries = tokens[:, :1], queries[:, :, :1]
        if rate and _draws_slowly(tokens):
            mixed = dropped((queries * attention.head_dim**-0.5 @ keys.mT).softmax(dim=-1), rate) @ values
        else:
            mixed = scaled_dot_product_attention(queries, keys, values, dropout_p=rate)
        tokens = self.norm1(tokens + dropped(attention.out_proj(mixed.transpose(1, 2).flatten(2)), rate))
        fed = self.linear2(dropped(self.linear1(tokens).relu(), rate))
        return self.norm2(tokens + dropped(fed, rate))  # type: ignore[no-any-return]


def dropped(values: Tensor, rate: float) -> Tensor:
    """Dropout. On a CPU the mask is cut from a long random one, at one of a million places."""
    if not rate or not _draws_slowly(values):
        return dropout(values, rate, training=bool(rate))
    start = int(torch.randint(_SPARE_MASK_VALUES, ()))
    mask = _long_mask(values.numel().bit_length(), rate, values.dtype)
    return values * mask[start : start + values.numel()].view(values.shape)


def _draws_slowly(values: Tensor) -> bool:
    return values.device.type == "cpu" and not torch.compiler.is_compiling()


@cache
def _long_mask(bits: int, rate: float, dtype: torch.dtype) -> Tensor:
    draws = torch.rand(2**bits + _SPARE_MASK_VALUES, generator=torch.Generator().manual_seed(bits))
    return ((draws >= rate) / (1 - rate)).to(dtype)
