"""Synchronous pull PageRank in fp64, as LDBC Graphalytics defines it.

Vertices are renumbered by in-degree. That packs the much-read ranks into few cache lines, and gives
neighbouring rows one length, so the inner loop's exit is predicted. Renumbering costs about two iterations.
Sums are taken chunk by chunk in a fixed order, so every call gives the same bits on any number of threads.
"""

import numpy as np

from ipuperf.compiled.jit import kernel
from ipuperf.compiled.team import claim, finish, nearest_chunk, offer, take_seat, thread_count, work_together
from ipuperf.graphs.csr import INDEX, frozen
from ipuperf.graphs.graph import Graph
from ipuperf.kernels.cpu.layout import in_arcs

ARCS_WORTH_THE_TEAM = 60_000
ARCS_A_CHUNK = 16_384
# A vertex's own arithmetic costs about as much as this many arcs.
VERTEX_COST = 4
SHORT_ROW = 16
ITERATION, CHANGE, SINK_RANK = 0, 1, 2


def ranks(graph: Graph, damping: float, tol: float, most_iterations: int) -> tuple[np.ndarray, int, float]:
    """The ranks, the iterations run, and the L1 change in the last. It stops once that is within ``tol``."""
    place, indptr, indices, out_degrees, bounds, sinks = graph.derived(_layout)
    n, chunks = graph.n_vertices, len(bounds) - 1
    # Only what a vertex sends along each arc is kept, for two iterations; a sink keeps its whole rank.
    sent = np.empty((2, n))
    _spread(1 / n, out_degrees, sent[0])
    progress = np.array([0, np.inf, sinks / n])
    if most_iterations:
        arrays = indptr, indices, out_degrees, bounds, sent, np.empty((chunks, 8)), progress
        seating = np.full(chunks, -1), thread_count()
        work_together(_worker, chunks, damping, tol, most_iterations, *arrays, *seating)
    iterations, rank = int(progress[ITERATION]), np.empty(n)
    _collect(sent[iterations % 2], out_degrees, place, rank)
    return rank, iterations, progress[CHANGE]


def _layout(graph: Graph) -> tuple:
    reverse, n = graph.derived(in_arcs), graph.n_vertices
    in_degrees = np.diff(reverse.indptr)
    order = _order(in_degrees)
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
    return *map(frozen, (place, indptr, indices, out_degrees, bounds)), n - np.count_nonzero(out_degrees)


def _order(in_degrees: np.ndarray) -> np.ndarray:
    """Long rows first, by length. Short ones are sorted only within windows, to keep a mesh's locality."""
    n = len(in_degrees)
    window = max(4096, -(-n // 2048))
    # NumPy sorts 16-bit keys in linear time, and the order of the few longest rows does not matter.
    keys = (0x7FFF - np.minimum(in_degrees, 0x7FFF)).astype(np.uint16)
    shifts = np.repeat(np.arange(-(-n // window), dtype=np.uint16) * SHORT_ROW, window)[:n]
    return np.argsort(keys + shifts * (in_degrees < SHORT_ROW), kind="stable")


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
    out_degrees: np.ndarray,
    bounds: np.ndarray,
    sent: np.ndarray,
    sums: np.ndarray,
    progress: np.ndarray,
    taken: np.ndarray,
    threads: int,
) -> None:
    home = take_seat(board, threads, len(sums))
    while claim(board) >= 0:
        chunk = nearest_chunk(board, taken, home)
        turn = int(progress[ITERATION]) % 2
        base = (1 - damping + damping * progress[SINK_RANK]) / len(out_degrees)
        start, stop = np.uint64(bounds[chunk]), np.uint64(bounds[chunk + 1])
        sums[chunk, CHANGE], sums[chunk, SINK_RANK] = _update(
            start, stop, base, damping, indptr, indices, out_degrees, sent[turn], sent[1 - turn]
        )
        if finish(board):
            progress[ITERATION] += 1
            progress[CHANGE] = progress[SINK_RANK] = 0.0
            for each in range(len(sums)):
                progress[CHANGE] += sums[each, CHANGE]
                progress[SINK_RANK] += sums[each, SINK_RANK]
            over = progress[CHANGE] <= tol or progress[ITERATION] == most_iterations
            offer(board, 0 if over else len(sums))


@kernel
def _update(
    start: np.uint64,
    stop: np.uint64,
    base: float,
    damping: float,
    indptr: np.ndarray,
    indices: np.ndarray,
    out_degrees: np.ndarray,
    received: np.ndarray,
    sending: np.ndarray,
) -> tuple[float, float]:
    """One iteration for a range of vertices: the change in their ranks, and the rank of the sinks."""
    change = sink_rank = 0.0
    for v in range(start, stop):
        rank = base + damping * _gather(received, indices, indptr[v], indptr[v + np.uint64(1)])
        shares = max(out_degrees[v], 1)
        each = rank / shares
        change += abs(each - received[v]) * shares
        sink_rank += rank * (out_degrees[v] == 0)
        sending[v] = each
    return change, sink_rank


@kernel
def _spread(rank: float, out_degrees: np.ndarray, sent: np.ndarray) -> None:
    for v in range(len(sent)):
        sent[v] = rank / max(out_degrees[v], 1)


@kernel
def _collect(sent: np.ndarray, out_degrees: np.ndarray, place: np.ndarray, rank: np.ndarray) -> None:
    for v in range(len(rank)):
        rank[v] = sent[place[v]] * max(out_degrees[place[v]], 1)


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
