"""Delta-stepping (Meyer and Sanders, 2003) for weights that are not negative.

There are two piles, not a row of buckets (Davidson, Baxter, Garland and Owens, IPDPS 2014): each step takes the
pending vertices within delta of the nearest, and relaxes their arcs. Delta tunes itself. A narrow step wastes
its scan of the pile, and a wide one relaxes vertices that will improve again, so delta grows or shrinks until
the two costs are of a size. That holds for weights of any scale or spread.
"""

import numpy as np

from ipuperf.compiled.jit import (
    atomic_min,
    atomic_swap,
    kernel,
    prefetch,
    prefetch_to_write,
    stack_buffer,
)
from ipuperf.compiled.team import claim, finish, offer, share, work_together
from ipuperf.graphs.csr import INDEX
from ipuperf.graphs.graph import Graph
from ipuperf.kernels.cpu.layout import VERTICES_IN_CACHE, append, prefetch_beside

TAKEN, CHUNKS, PENDING = 0, 1, 16
COUNTERS = 24

# Threads pass the distances from cache to cache, which only a large graph repays.
GRAPH_WORTH_THE_TEAM = 2_000_000
ARCS_WORTH_THE_TEAM = 20_000
ARCS_A_CHUNK = 4096
# Delta grows below the first, and shrinks above the second: arcs relaxed for each vertex left pending.
TOO_NARROW, TOO_WIDE = 1.5, 4.5
# Below this degree an arc so often improves its target that to sift the arcs first is no saving.
SIFTING_DEGREE = 8
LOOK_AHEAD = 8
ARCS_PREFETCHED = 64
BLOCK = 256


def distances(graph: Graph, source: int) -> np.ndarray:
    """Each vertex's distance from the source, or inf."""
    n = graph.n_vertices
    distance = np.empty(n)
    search = (
        *graph.rows,
        distance,
        distance.view(np.int64),
        np.zeros(n, np.uint8),  # whether a vertex is pending
        np.empty(n + 1, INDEX),  # the pending vertices
        np.empty(n, INDEX),  # those taken for this step
        np.zeros(1),  # delta
        np.zeros(COUNTERS, np.int64),
    )
    work_together(_worker, _start(source, search), search)
    return distance


@kernel
def _start(source: int, search: tuple) -> int:
    _, _, _, distance, _, _, pending, _, _, counters = search
    for v in range(len(distance)):
        distance[v] = np.inf
    distance[source], pending[0], counters[PENDING] = 0.0, source, 1
    return _plan(search)


@kernel
def _worker(board: np.ndarray, search: tuple) -> None:
    while True:
        chunk = claim(board)
        if chunk < 0:
            return
        _sift_and_relax(search, chunk)
        if finish(board):
            offer(board, _plan(search))


@kernel
def _plan(search: tuple) -> int:
    """Run steps until one is wide enough to share. Return its chunks, or 0 when nothing is pending."""
    indices, counters = search[1], search[-1]
    while counters[PENDING]:
        arcs = _take_nearest(search)
        wide = arcs >= ARCS_WORTH_THE_TEAM and len(indices) >= GRAPH_WORTH_THE_TEAM
        counters[CHUNKS] = min(counters[TAKEN], arcs // ARCS_A_CHUNK) if wide else 1
        if counters[CHUNKS] > 1:
            return counters[CHUNKS]
        if arcs < SIFTING_DEGREE * counters[TAKEN]:
            _relax_all(search)
        else:
            _sift_and_relax(search, 0)
    return 0


@kernel
def _take_nearest(search: tuple) -> int:
    """Move the vertices within delta of the nearest out of the pile, tune delta, and return their arcs."""
    indptr, _, _, distance, _, is_pending, pending, taken, delta, counters = search
    # Doubles that are not negative are in the same order as their bits, which are quicker to compare.
    bits = search[4]
    least = bits[pending[0]]
    for place in range(counters[PENDING]):
        least = min(least, bits[pending[place]])
    nearest = np.int64(least).view(np.float64)
    reach = nearest + delta[0]
    n_taken = n_left = np.uint64(0)
    for place in range(counters[PENDING]):
        v = pending[place]
        near = np.uint64(distance[v] <= reach)
        taken[n_taken] = pending[n_left] = v
        n_taken += near
        n_left += np.uint64(1) - near
    arcs = 0
    for v in taken[:n_taken]:
        is_pending[v] = 0
        arcs += indptr[v + 1] - indptr[v]
    counters[TAKEN], counters[PENDING] = n_taken, n_left

    if arcs + n_taken < TOO_NARROW * n_left:
        # Growing by steps from far too small would take long, so go at least as far as the next vertex.
        gap = np.inf if n_taken == 1 or delta[0] == 0 else 0.0
        if gap:
            for v in pending[:n_left]:
                gap = min(gap, distance[v] - nearest)
        delta[0] = max(1.5 * delta[0], gap)
    elif arcs > TOO_WIDE * n_left and n_taken > 1:
        delta[0] *= 0.67
    return arcs


@kernel
def _relax_all(search: tuple) -> None:
    """On one thread, and with no branch on whether an arc improves its target."""
    indptr, indices, weights, distance, _, is_pending, pending, taken, _, counters = search
    end = np.uint64(counters[PENDING])
    for place in range(counters[TAKEN]):
        u = taken[place]
        here = distance[u]
        if len(distance) > VERTICES_IN_CACHE:
            prefetch_beside(distance, u, 8)
            prefetch_beside(indptr, u, 4)
            prefetch_beside(indices, indptr[u], 4)
            prefetch_beside(weights, indptr[u], 8)
        _prefetch_row(search, place + LOOK_AHEAD)
        for arc in range(indptr[u], indptr[u + 1]):
            v = indices[arc]
            through, best, waiting = here + weights[arc], distance[v], is_pending[v]
            improved = np.uint8(through < best)
            distance[v] = min(through, best)
            pending[end] = v
            end += np.uint64(improved > waiting)
            is_pending[v] = waiting | improved
    counters[PENDING] = end


@kernel
def _sift_and_relax(search: tuple, chunk: int) -> None:
    """First pick out the arcs that improve, in a loop with no branch, so that its cache misses overlap."""
    indptr, indices, weights, distance, _, _, _, taken, _, counters = search
    arcs, tails, size = stack_buffer(), stack_buffer(), np.uint64(0)
    start, stop = share(counters[TAKEN], chunk, counters[CHUNKS])
    for place in range(start, stop):
        _prefetch_row(search, place + LOOK_AHEAD)
        u = taken[place]
        here, first, last = distance[u], np.int64(indptr[u]), np.int64(indptr[u + 1])
        while first < last:
            for arc in range(np.uint64(first), np.uint64(min(last, first + BLOCK))):
                arcs[size], tails[size] = arc, u
                size += np.uint64(here + weights[arc] < distance[indices[arc]])
            first += BLOCK
            if size >= BLOCK:
                _relax(search, arcs[:size], tails)
                size = np.uint64(0)
    _relax(search, arcs[:size], tails)


@kernel
def _relax(search: tuple, arcs: np.ndarray, tails: np.ndarray) -> None:
    _, indices, weights, distance, bits, is_pending, pending, _, _, counters = search
    shared, size = counters[CHUNKS] > 1, np.uint64(0)
    if shared:  # an atomic waits for its cache line, so ask for them all at once
        for arc in arcs:
            prefetch_to_write(distance, indices[arc])
            prefetch(is_pending, indices[arc])
    for i in range(len(arcs)):
        v, through = indices[arcs[i]], distance[tails[i]] + weights[arcs[i]]
        if shared:
            atomic_min(bits, v, np.float64(through).view(np.int64))
            waiting = is_pending[v] or atomic_swap(is_pending, v, 1)
        else:
            distance[v] = min(distance[v], through)
            waiting, is_pending[v] = is_pending[v], 1
        tails[size] = v  # the entries up to i are spent
        size += np.uint64(1 - waiting)
    append(pending, counters, PENDING, tails[:size])


@kernel
def _prefetch_row(search: tuple, place: int) -> None:
    indptr, indices, weights, _, _, _, _, taken, _, counters = search
    if place < counters[TAKEN]:
        first = indptr[taken[place]]
        prefetch(indices, first)
        prefetch(weights, first)
        for arc in range(first + 8, min(indptr[taken[place] + 1] + 7, first + ARCS_PREFETCHED), 8):
            prefetch(indices, arc)
            prefetch(weights, arc)
