"""What more than one kernel derives from a graph."""

from ipuperf.graphs.csr import NO_WEIGHTS, Csr, frozen, transpose
from ipuperf.graphs.graph import Graph


def in_arcs(graph: Graph) -> Csr:
    """Row v lists the vertices with an arc to v."""
    if not graph.directed:
        return graph.rows
    return Csr(*map(frozen, transpose(graph.rows._replace(weights=NO_WEIGHTS))))
