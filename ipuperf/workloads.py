"""Workloads that are described by their sizes."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from ipuperf.checks import one_of
from ipuperf.graphs.graph import Graph

ALGORITHMS = ("bfs", "sssp", "pagerank")
WORKLOADS = (*ALGORITHMS, "load")
TITLES = {"bfs": "BFS", "sssp": "SSSP", "pagerank": "PageRank", "load": "Load"}


@dataclass(frozen=True)
class GraphSummary:
    """A graph run from its sizes alone. Any of them may be an array.

    ``degree_stddev`` is that of the out-degrees; by default, a uniform random graph's. ``active_arcs`` is the
    number of arcs read over all supersteps; by default each arc once, or once an iteration for PageRank.
    """

    algorithm: str
    vertices: Any
    arcs: Any
    supersteps: Any
    degree_stddev: Any = None
    active_arcs: Any = None

    def __post_init__(self) -> None:
        one_of("algorithm", self.algorithm, ALGORITHMS)
        given = {field.name: getattr(self, field.name) for field in fields(self)[1:]}
        optional = ("degree_stddev", "active_arcs")
        sizes = {name: _size(name, x) for name, x in given.items() if x is not None or name not in optional}
        try:
            np.broadcast_shapes(*map(np.shape, sizes.values()))
        except ValueError:
            shapes = ", ".join(f"{name} {np.shape(size)}" for name, size in sizes.items())
            raise ValueError(f"the sizes' shapes do not match: {shapes}") from None
        passes = sizes["supersteps"] if self.algorithm == "pagerank" else 1
        sizes.setdefault("degree_stddev", np.sqrt(sizes["arcs"] / sizes["vertices"]))
        sizes.setdefault("active_arcs", sizes["arcs"] * passes)
        vars(self).update(sizes)


@dataclass(frozen=True)
class Load:
    """Getting a graph from edge arrays on the host to where a kernel can run on it."""

    graph: Graph | GraphSummary

    def __post_init__(self) -> None:
        if not isinstance(self.graph, Graph | GraphSummary):
            raise ValueError(f"Load takes a Graph or a GraphSummary, not {type(self.graph).__name__}")


def _size(name: str, value: Any) -> Any:
    """A Python number, or an array of the summary's own in which no product overflows."""
    array = np.array(value)
    least, whole = int(name == "vertices"), name != "degree_stddev"
    if array.dtype.kind not in "iuf" or not np.all(np.isfinite(array) & (array >= least)):
        raise ValueError(f"{name} must be a number of at least {least}, not {value!r}")
    if whole and np.any(array % 1):
        raise ValueError(f"{name} must be a whole number, not {value!r}")
    if array.ndim:
        return array.astype(np.float64)
    return int(array) if whole else float(array)
