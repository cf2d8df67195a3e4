"""Betweenness centrality, estimated from sampled sources and kept on disk by graph."""

import logging
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from harness.files import home, replacing_file
from harness.graph import Graph

log = logging.getLogger(__name__)


def betweenness(graph: Graph, samples: int, seed: int) -> NDArray[np.float64]:
    """By page."""
    path = home() / "cache" / graph.hash[:16] / f"betweenness-{samples}-{seed}.npy"
    with suppress(OSError, ValueError, EOFError):  # absent or damaged: compute it again
        return np.asarray(np.load(path, allow_pickle=False)).reshape(len(graph))

    import networkit

    log.info("Estimating betweenness from %d sources. It is kept for next time.", samples)
    sources = np.repeat(np.arange(len(graph), dtype=np.uint64), np.diff(graph.links.offsets))
    network = networkit.GraphFromCoo(
        (sources, graph.links.pages.astype(np.uint64)), n=len(graph), directed=True
    )
    networkit.setSeed(seed, False)
    # On one thread, since a parallel sum comes out differently each time.
    estimate = networkit.centrality.EstimateBetweenness(network, samples, False, False)
    scores = np.array(estimate.run().scores())
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing_file(path) as file:
        np.save(file, scores)
    return scores
