"""The neural network language: parsing, input encoding, the forward pass and prediction."""

from gedt_lab.networks.candidate import NetworkCandidate
from gedt_lab.networks.inputs import ENCODINGS
from gedt_lab.networks.network import Network
from gedt_lab.networks.network_grammar import NETWORK_GRAMMARS

__all__ = ["ENCODINGS", "NETWORK_GRAMMARS", "Network", "NetworkCandidate"]
