"""The Doppler paper's networks, their compact variants and fusion, and one for clips. All take any signal."""

from dubio.models.doppler.cnn import CompactSpectrogramCnn, SpectrogramCnn
from dubio.models.doppler.descriptors import DescriptorNetwork
from dubio.models.doppler.fusion import CompactFusion, Fusion
from dubio.models.doppler.transformer import CnnTransformer, CompactCnnTransformer
from dubio.models.network import Network

NETWORKS: dict[str, type[Network]] = {
    "descriptors": DescriptorNetwork,
    "cnn2d": SpectrogramCnn,
    "cnn2d-compact": CompactSpectrogramCnn,
    "transformer": CnnTransformer,
    "transformer-compact": CompactCnnTransformer,
    "fusion": Fusion,
    "fusion-compact": CompactFusion,
}
