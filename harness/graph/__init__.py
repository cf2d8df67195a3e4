"""Pages and links: the store on disk, and distances."""

from harness.graph.distances import UNREACHABLE, Distances, DistancesTo
from harness.graph.store import Graph

__all__ = ["UNREACHABLE", "Distances", "DistancesTo", "Graph"]
