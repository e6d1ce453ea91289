"""Synchronous pull PageRank in fp64, as LDBC Graphalytics defines it.

Vertices are renumbered by falling in-degree. That packs the much-read ranks into few cache lines, and gives
neighbouring rows one length, so the inner loop's exit is predicted. Renumbering costs about two iterations.
Sums are taken chunk by chunk in a fixed order, so every call gives the same bits on any number of threads.
"""

import numpy as np

from ipuperf.compiled.jit import kernel
from ipuperf.compiled.team import claim, finish, offer, work_together
from ipuperf.graphs.csr import INDEX, frozen
from ipuperf.graphs.graph import Graph
from ipuperf.kernels.cpu.layout import in_arcs

ARCS_WORTH_THE_TEAM = 60_000
ARCS_A_CHUNK = 16_384
# A vertex's own arithmetic costs about as much as this many arcs.
VERTEX_COST = 4
ITERATION, CHANGE, SINK_RANK = 0, 1, 2


def ranks(graph: Graph, damping: float, tol: float, most_iterations: int) -> tuple[np.ndarray, int, float]:
    """The ranks, the iterations run, and the L1 change in the last. It stops once that is within ``tol``."""
    place, indptr, indices, arc_share, bounds, sinks = graph.derived(_layout)
    n, chunks = graph.n_vertices, len(bounds) - 1
    rank, sent = np.full(n, 1 / n), np.empty((2, n))
    np.multiply(arc_share, 1 / n, out=sent[0])
    progress = np.array([0, np.inf, sinks / n])
    if most_iterations:
        arrays = indptr, indices, arc_share, bounds, rank, sent, np.empty((chunks, 8)), progress
        work_together(_worker, chunks, damping, tol, most_iterations, *arrays)
    return rank.take(place), int(progress[ITERATION]), progress[CHANGE]


def _layout(graph: Graph) -> tuple:
    reverse, n = graph.derived(in_arcs), graph.n_vertices
    in_degrees = np.diff(reverse.indptr)
    # NumPy sorts 16-bit keys in linear time, and the order of the few longer rows does not matter.
    order = np.argsort(~np.minimum(in_degrees, 0xFFFF).astype(np.uint16), kind="stable")
    place = np.empty(n, INDEX)
    place[order] = np.arange(n, dtype=INDEX)
    indptr = np.zeros(n + 1, INDEX)
    np.cumsum(in_degrees[order], out=indptr[1:])

    cost = indptr + VERTEX_COST * np.arange(n + 1)
    chunks = 1 if cost[-1] < ARCS_WORTH_THE_TEAM else min(cost[-1] // ARCS_A_CHUNK, 512)
    bounds = np.unique(cost.searchsorted(np.linspace(0, cost[-1], chunks + 1)))

    indices = np.empty(graph.n_arcs, INDEX)
    work_together(_renumber_worker, len(bounds) - 1, bounds, order, place, *reverse[:2], indptr, indices)
    out_degrees = graph.out_degrees[order]
    arc_share = np.divide(1.0, out_degrees, out=np.zeros(n), where=out_degrees > 0)
    return *map(frozen, (place, indptr, indices, arc_share, bounds)), n - np.count_nonzero(out_degrees)


@kernel
def _renumber_worker(
    board: np.ndarray,
    bounds: np.ndarray,
    order: np.ndarray,
    place: np.ndarray,
    old_indptr: np.ndarray,
    old_indices: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
) -> None:
    while True:
        chunk = claim(board)
        if chunk < 0:
            return
        for v in range(bounds[chunk], bounds[chunk + 1]):
            old_row = old_indices[old_indptr[order[v]] :]
            row = indices[indptr[v] : indptr[v + 1]]
            for i in range(len(row)):
                row[i] = place[old_row[i]]
        if finish(board):
            offer(board, 0)


@kernel
def _worker(
    board: np.ndarray,
    damping: float,
    tol: float,
    most_iterations: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    arc_share: np.ndarray,
    bounds: np.ndarray,
    rank: np.ndarray,
    sent: np.ndarray,
    sums: np.ndarray,
    progress: np.ndarray,
) -> None:
    while True:
        chunk = claim(board)
        if chunk < 0:
            return
        turn = int(progress[ITERATION]) % 2
        received, sending = sent[turn], sent[1 - turn]
        base = (1 - damping + damping * progress[SINK_RANK]) / len(rank)
        change = sink_rank = 0.0
        for v in range(np.uint64(bounds[chunk]), np.uint64(bounds[chunk + 1])):
            new = base + damping * _gather(received, indices, indptr[v], indptr[v + np.uint64(1)])
            change += abs(new - rank[v])
            rank[v] = new
            sending[v] = new * arc_share[v]
            sink_rank += new * (arc_share[v] == 0)
        sums[chunk, CHANGE], sums[chunk, SINK_RANK] = change, sink_rank

        if finish(board):
            progress[ITERATION] += 1
            progress[CHANGE] = progress[SINK_RANK] = 0.0
            for each in range(len(sums)):
                progress[CHANGE] += sums[each, CHANGE]
                progress[SINK_RANK] += sums[each, SINK_RANK]
            over = progress[CHANGE] <= tol or progress[ITERATION] == most_iterations
            offer(board, 0 if over else len(sums))


@kernel
def _gather(values: np.ndarray, indices: np.ndarray, start: int, stop: int) -> float:
    """Four running sums, because one would wait on each addition."""
    a = b = c = d = 0.0
    arc = np.int64(start)
    while arc + 4 <= stop:
        a += values[indices[np.uint64(arc)]]
        b += values[indices[np.uint64(arc + 1)]]
        c += values[indices[np.uint64(arc + 2)]]
        d += values[indices[np.uint64(arc + 3)]]
        arc += 4
    while arc < stop:
        a += values[indices[np.uint64(arc)]]
        arc += 1
    return (a + b) + (c + d)
