"""Networks that are built for one length of signal."""

import torch
from torch import Tensor

from dubio.models.network import Network
from dubio.models.signal import shifted


class WindowedNetwork(Network):
    """Scores each window of a signal, and averages the logits.

    Attributes
    ----------
    augments
        Whether every method trains on shifted signals. The paper's networks do not, unless a method needs two views.
    """

    augments = True

    def __init__(self, length: int) -> None:
        super().__init__()
        self.length = length

    def score(self, windows: Tensor) -> Tensor:
        """(windows, classes) logits for (windows, channels, length) values that peak at 1."""
        raise NotImplementedError

    def forward(self, signals: Tensor) -> Tensor:
        """Logits for (batch, channels, time) signals."""
        windows = windows_of(signals, self.length)
        return torch.unflatten(self.score(windows.flatten(0, 1)), 0, (-1, windows.shape[1])).mean(dim=1).unsqueeze(0)

    def view(self, inputs: Tensor, draws: Tensor) -> Tensor:
        """Each signal shifted in time by up to a twentieth, round its ends."""
        return shifted(inputs, (draws[:, 0] - 0.5) / 10)

    def augment(self, inputs: Tensor, draws: Tensor) -> Tensor:
        """A view, or the inputs as they are."""
        return self.view(inputs, draws) if self.augments else inputs


def windows_of(signals: Tensor, length: int) -> Tensor:
    """(batch, windows, channels, length) values, centred and scaled. Signals are repeated to fill the last."""
    if short := -signals.shape[-1] % length:
        times = torch.arange(signals.shape[-1] + short, device=signals.device)
        signals = signals[..., times % signals.shape[-1]]
    windows = torch.unflatten(signals, -1, (-1, length)).transpose(1, 2)
    windows = windows - windows.mean(dim=-1, keepdim=True)
    return windows / windows.abs().amax(dim=(2, 3), keepdim=True).clamp(min=1e-20)
