"""ResNet-18 from random weights, as papers on label noise train it."""

from typing import Any

from torch import Tensor, nn

from dubio.models.convolution import quickened
from dubio.models.finetuned import augmented
from dubio.models.network import Network
from dubio.models.recipe import Recipe


class ScratchResNet(Network):
    """ResNet-18 on images at their own size.

    Parameters
    ----------
    small_stem
        One 3 × 3 convolution, as is usual for 32-pixel images. ImageNet's stem quarters their side, and so leaves
        the other layers a sixteenth of the work.
    flips
        Whether a mirrored or quarter-turned image has the same class.
    """

    prediction_batch = 256
    heavy = True

    def __init__(self, classes: int, small_stem: bool, flips: bool = False) -> None:
        from timm.models.resnet import resnet18  # Seconds to import, and only images need it.

        super().__init__()
        self.flips = flips
        self.body: Any = resnet18(num_classes=classes)
        if small_stem:
            self.body.conv1, self.body.maxpool = nn.Conv2d(3, 64, 3, padding=1, bias=False), nn.Identity()
        quickened(self.body)

    def forward(self, pixels: Tensor) -> Tensor:
        """Logits for (batch, height, width, 3) pixels."""
        return self.body(pixels.permute(0, 3, 1, 2).float() / 64 - 2).unsqueeze(0)  # type: ignore[no-any-return]

    def recipe(self, method: str, samples: int) -> Recipe:
        """AdamW, the same for every method."""
        return Recipe(epochs=60, batch_size=128, learning_rate=1e-3, weight_decay=0.05, warm_up=0.05)

    def augment(self, inputs: Tensor, draws: Tensor) -> Tensor:
        """Each image slightly zoomed, turned, moved and recoloured."""
        return augmented(inputs, draws, self.flips)
