"""The networks that a run can name."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from dubio.base.errors import choose
from dubio.models import doppler
from dubio.models.finetuned import Finetuned
from dubio.models.head import Head
from dubio.models.network import Network
from dubio.models.resnet import ScratchResNet
from dubio.models.signal import CompactSignalNetwork
from dubio.models.tabular import TabularNetwork
from dubio.models.tnf import TnfNetwork

# Each is built from `classes` and the fields of `SignalPreprocessing`.
SIGNAL_NETWORKS: dict[str, type[Network]] = {
    "compact": CompactSignalNetwork,
    **doppler.NETWORKS,
}
NETWORKS: dict[str, type[Network]] = {
    "head": Head,
    "tabular": TabularNetwork,
    "finetuned": Finetuned,
    "tnf": TnfNetwork,
    "scratch-resnet18": ScratchResNet,
    **SIGNAL_NETWORKS,
}


@dataclass(frozen=True)
class Blueprint:
    """All that is needed to build a network again: its name, and its constructor's arguments as JSON values."""

    name: str
    options: Mapping[str, Any]

    def build(self) -> Network:
        """The network, with fresh weights."""
        return choose(NETWORKS, self.name, "network")(**self.options)
