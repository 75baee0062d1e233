"""Any timm model as an encoder of 8-bit images."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import torch
from torch import Tensor, nn

from dubio.base.errors import InputError
from dubio.models.convolution import quickened
from dubio.models.hub import find_published

DEFAULT_FROZEN = "timm/vit_small_patch14_dinov2.lvd142m"
DEFAULT_FINETUNED = "timm/resnet18.tv_in1k"


@dataclass(frozen=True)
class EncoderSpec:
    """All that is needed to build an encoder again, without the hub.

    Attributes
    ----------
    name
        What the user called it.
    side
        The side in pixels to which images are scaled.
    mean, std
        The colour statistics that it was trained with.
    taps
        Inner layers whose mean activations stand before the final features. Textures and colours, which decide
        many medical classes, have faded by the last layer of a network that learned from photographs.
    """

    name: str
    architecture: str
    side: int
    mean: Sequence[float]
    std: Sequence[float]
    arguments: Mapping[str, Any] = field(default_factory=dict)
    taps: Sequence[int] = ()


class Encoder(nn.Module):
    """Maps (batch, height, width, 3) pixels from 0 to 255 to (batch, `width`) features."""

    scale: Tensor
    shift: Tensor

    def __init__(self, spec: EncoderSpec, network: nn.Module | None = None) -> None:
        super().__init__()
        self.spec = spec
        self.network: Any = network or _create(spec.architecture, spec.arguments)
        # These are repeated for a whole row of pixels, since over an axis of three nothing is vectorised.
        mean, std = torch.tensor([spec.mean, spec.std]).expand(2, 3).repeat(1, spec.side)
        self.register_buffer("scale", 1 / (255 * std), persistent=False)
        self.register_buffer("shift", -mean / std, persistent=False)
        quickened(self).eval()
        with torch.no_grad():
            self.width = int(self(torch.zeros(1, spec.side, spec.side, 3)).shape[1])

    @classmethod
    def pretrained(cls, name: str, side: int, *, taps: bool = False) -> Self:
        """The named encoder with its published weights, for images of about that side."""
        published = find_published(name)
        config, arguments = published.config, dict(published.arguments)
        if config.get("fixed_input_size"):
            side, arguments = _nearest_input(published.architecture, arguments, side, config["input_size"][-1])
        else:
            side = max(side, (config.get("min_input_size") or [32])[-1])
        loading = {**config, "source": "", "file": str(published.weights), "custom_load": False}
        network = _create(published.architecture, arguments, pretrained=True, pretrained_cfg_overlay=loading)
        spec = EncoderSpec(name, published.architecture, side, config["mean"], config["std"], arguments)
        return cls(replace(spec, taps=_taps(network)) if taps else spec, network)

    def forward(self, pixels: Tensor) -> Tensor:
        """The features."""
        images = pixels.permute(0, 3, 1, 2).float()
        if images.shape[2:] != (self.spec.side, self.spec.side):
            shrinking = images.shape[2] > self.spec.side
            images = nn.functional.interpolate(images, self.spec.side, mode="bicubic", antialias=shrinking)
        rows = torch.addcmul(self.shift, images.permute(0, 2, 3, 1).flatten(2), self.scale)
        images = rows.unflatten(2, (-1, 3)).permute(0, 3, 1, 2)
        if not self.spec.taps:
            return self.network(images)  # type: ignore[no-any-return]
        last, inner = self.network.forward_intermediates(images, indices=list(self.spec.taps))
        final = self.network.forward_head(last, pre_logits=True)
        return torch.cat([*(layer.mean(dim=(2, 3)) for layer in inner), final], dim=1)


def _create(architecture: str, arguments: Mapping[str, Any], **loading: Any) -> nn.Module:
    import timm  # Seconds to import, and only images need it.

    if not timm.is_model(architecture):
        raise InputError(f"timm {timm.__version__} has no architecture called {architecture!r}. Try a newer timm.")
    # Arguments may come from a stranger's run, and must not be able to name a file or an address to load.
    safe = {name: value for name, value in arguments.items() if not name.startswith(("pretrained", "cache_dir"))}
    return timm.models.model_entrypoint(architecture)(**{**safe, "num_classes": 0, **loading})  # type: ignore[no-any-return]


def _nearest_input(architecture: str, arguments: dict[str, Any], side: int, native: int) -> tuple[int, dict[str, Any]]:
    """For a plain transformer, a whole number of patches; other fixed-size models keep the size they know."""
    with torch.device("meta"):
        network: Any = _create(architecture, arguments)
    if type(network).__name__ != "VisionTransformer" or not hasattr(network.patch_embed, "patch_size"):
        return native, arguments
    patch = network.patch_embed.patch_size[0]
    side = patch * max(2, round(side / patch))
    return side, {**arguments, "img_size": side}


def _taps(network: Any) -> list[int]:
    """Up to three layers, spread over the depth before the last."""
    if not hasattr(network, "forward_intermediates") or not hasattr(network, "feature_info"):
        return []
    layers = len(network.feature_info)
    return sorted({max(0, round(layers * share) - 1) for share in (0.3, 0.55, 0.75)})
