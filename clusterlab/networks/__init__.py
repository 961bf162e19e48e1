"""Cluster the nodes of a network given as an edge list or an adjacency matrix."""

from clusterlab.networks.network import Network
from clusterlab.networks.reading import read_network
from clusterlab.networks.result import NetworkAnalysis, analyze_network

__all__ = ["Network", "NetworkAnalysis", "analyze_network", "read_network"]
