"""The public kernels: arguments, labels and errors around the inner loops."""

import math
from collections import deque
from typing import Any

import numpy as np

from ipuperf.checks import one_of, whole_number
from ipuperf.graphs.graph import Graph
from ipuperf.kernels.cpu.bellman_ford import BellmanFord, weight_range
from ipuperf.kernels.cpu.bfs import depths
from ipuperf.kernels.cpu.pagerank import ranks
from ipuperf.kernels.cpu.sssp import distances
from ipuperf.kernels.run import Run
from ipuperf.workloads import ALGORITHMS

BACKENDS = ("cpu",)
DAMPING, TOL = 0.85, 1e-6
NEVER = -1.0  # a tolerance that no change can meet


def bfs(graph: Graph, source: Any, backend: str = "cpu") -> Run:
    """Depths from the vertex labelled ``source``; -1 where it does not reach."""
    _check(graph, backend)
    return Run("bfs", graph, depths(graph, graph.index_of(source)), source)


def sssp(graph: Graph, source: Any, backend: str = "cpu") -> Run:
    """Distances from the vertex labelled ``source``; inf where it does not reach.

    An unweighted arc weighs 1. Weights may be negative; a negative cycle within reach is a ValueError.
    """
    _check(graph, backend)
    start = graph.index_of(source)
    least, most = graph.derived(weight_range)
    if least == most == 1:
        depth = depths(graph, start)
        values = depth.astype(np.float64)
        np.copyto(values, np.inf, where=depth < 0)
    elif least >= 0:
        values = distances(graph, start)
    elif least == -math.inf:
        raise ValueError("a weight is -inf, so distances mean nothing; drop that arc or give it a number")
    else:
        search = BellmanFord(graph, start, weighted=True)
        deque(search, maxlen=0)
        values = search.distance
    return Run("sssp", graph, values, source)


def pagerank(
    graph: Graph,
    damping: float = DAMPING,
    tol: float = TOL,
    iterations: int | None = None,
    backend: str = "cpu",
) -> Run:
    """PageRank as LDBC Graphalytics defines it: synchronous, unweighted, the rank of sinks spread evenly.

    It stops when an iteration changes the ranks by at most ``tol`` in the L1 norm, or after exactly
    ``iterations`` if that is given.
    """
    _check(graph, backend)
    if not graph.n_vertices:
        raise ValueError("PageRank needs a graph with at least one vertex")
    if not 0 <= damping <= 1:
        raise ValueError(f"damping must be from 0 to 1, not {damping!r}")
    if iterations is not None:
        values, done, _ = ranks(graph, float(damping), NEVER, whole_number("iterations", iterations))
        return Run("pagerank", graph, values, iterations=done)
    if damping == 1:
        raise ValueError("with damping=1 PageRank need not converge; lower it, or give iterations=")
    if not 0 < tol < math.inf:
        raise ValueError(f"tol must be positive, not {tol!r}; for a fixed count, give iterations=")
    # The change starts below 2 and shrinks by the damping each time; past this, only rounding is left.
    enough = 10 + math.ceil(math.log(min(tol, 1) / 2) / math.log(max(damping, 0.5)))
    values, done, change = ranks(graph, float(damping), float(tol), enough)
    if change > tol:
        raise ValueError(f"rounding holds PageRank's change at {change:.1e}, above tol={tol:g}; raise tol")
    return Run("pagerank", graph, values, iterations=done)


def run_algorithm(algorithm: str, graph: Graph, source: Any = None) -> Run:
    """A kernel by name, with its defaults. PageRank ignores the source."""
    if one_of("algorithm", algorithm, ALGORITHMS) == "pagerank":
        return pagerank(graph)
    return bfs(graph, source) if algorithm == "bfs" else sssp(graph, source)


def sources_for(algorithm: str, graph: Graph, count: int, seed: int = 0) -> list[Any]:
    """Seeded sources to pass to `run_algorithm`. Work that takes no source has only the one run."""
    return graph.sample_sources(count, seed) if algorithm in ("bfs", "sssp") else [None]


def _check(graph: Graph, backend: str) -> None:
    if not isinstance(graph, Graph):
        raise ValueError(
            f"expected an ipuperf Graph, not {type(graph).__module__}.{type(graph).__name__}; "
            "see Graph.from_edges, from_scipy and from_networkx"
        )
    one_of("backend", backend, BACKENDS)
