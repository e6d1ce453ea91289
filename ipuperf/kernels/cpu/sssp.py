"""Delta-stepping (Meyer and Sanders, 2003) for weights that are not negative.

There are two piles, not a row of buckets (Davidson, Baxter, Garland and Owens, IPDPS 2014): each step takes the
pending vertices within delta of the nearest, and relaxes their arcs. Delta tunes itself. A narrow step wastes
its scan of the pile, and a wide one relaxes vertices that will improve again, so delta grows or shrinks until
the two costs are of a size. That holds for weights of any scale or spread.
"""

import numpy as np

from ipuperf.compiled.jit import (
    BUFFER_SIZE,
    atomic_add,
    atomic_min,
    atomic_swap,
    kernel,
    prefetch,
    stack_buffer,
)
from ipuperf.compiled.team import claim, finish, offer, share, work_together
from ipuperf.graphs.csr import INDEX
from ipuperf.graphs.graph import Graph

TAKEN, CHUNKS, PENDING = 0, 1, 16
COUNTERS = 24

ARCS_WORTH_THE_TEAM = 20_000
ARCS_A_CHUNK = 2048
# Delta grows below the first, and shrinks above the second: arcs relaxed for each vertex left pending.
TOO_NARROW, TOO_WIDE = 2.0, 6.0
# Below this degree an arc so often improves its target that writing always is cheaper than a branch.
BRANCHLESS_DEGREE = 8
LOOK_AHEAD = 4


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
        _relax_shared(search, chunk)
        if finish(board):
            offer(board, _plan(search))


@kernel
def _plan(search: tuple) -> int:
    """Run steps until one is wide enough to share. Return its chunks, or 0 when nothing is pending."""
    counters = search[-1]
    while counters[PENDING]:
        arcs = _take_nearest(search)
        if arcs >= ARCS_WORTH_THE_TEAM and counters[TAKEN] > 1:
            counters[CHUNKS] = min(counters[TAKEN], arcs // ARCS_A_CHUNK)
            return counters[CHUNKS]
        _relax_alone(search, arcs < BRANCHLESS_DEGREE * counters[TAKEN])
    return 0


@kernel
def _take_nearest(search: tuple) -> int:
    """Move the vertices within delta of the nearest out of the pile, tune delta, and return their arcs."""
    indptr, _, _, distance, _, is_pending, pending, taken, delta, counters = search
    nearest = np.inf
    for place in range(counters[PENDING]):
        nearest = min(nearest, distance[pending[place]])
    reach = nearest + delta[0]
    n_taken = n_left = np.uint64(0)
    for place in range(counters[PENDING]):
        v = taken[n_taken] = pending[n_left] = pending[place]
        near = distance[v] <= reach
        n_taken += np.uint64(near)
        n_left += np.uint64(not near)
    arcs = 0
    for place in range(n_taken):
        v = taken[place]
        is_pending[v] = 0
        arcs += indptr[v + 1] - indptr[v]
    counters[TAKEN], counters[PENDING] = n_taken, n_left

    if arcs + n_taken < TOO_NARROW * n_left:
        # A step too narrow to take anything new jumps to the scale of what is waiting.
        gap = np.inf
        if n_taken == 1:
            for place in range(n_left):
                gap = min(gap, distance[pending[place]] - nearest)
        delta[0] = max(1.5 * delta[0], gap if gap < np.inf else 0.0)
        if delta[0] == 0:
            delta[0] = distance[pending[0]] - nearest
    elif arcs > TOO_WIDE * n_left and n_taken > 1:
        delta[0] *= 0.67
    return arcs


@kernel
def _relax_alone(search: tuple, branchless: bool) -> None:
    indptr, indices, weights, distance, _, is_pending, pending, taken, _, counters = search
    end, n_taken = np.uint64(counters[PENDING]), counters[TAKEN]
    for place in range(n_taken):
        if place + LOOK_AHEAD < n_taken:
            _prefetch_row(search, taken[place + LOOK_AHEAD])
        u = taken[place]
        here = distance[u]
        if branchless:
            for arc in range(indptr[u], indptr[u + 1]):
                v = indices[arc]
                through, best, waiting = here + weights[arc], distance[v], is_pending[v]
                improved = np.uint8(through < best)
                distance[v] = min(through, best)
                pending[end] = v
                end += np.uint64(improved > waiting)
                is_pending[v] = waiting | improved
        else:
            for arc in range(indptr[u], indptr[u + 1]):
                v = indices[arc]
                if here + weights[arc] < distance[v]:
                    distance[v] = here + weights[arc]
                    pending[end] = v
                    end += np.uint64(1 - is_pending[v])
                    is_pending[v] = 1
    counters[PENDING] = end


@kernel
def _relax_shared(search: tuple, chunk: int) -> None:
    indptr, indices, weights, distance, distance_bits, is_pending, _, taken, _, counters = search
    found, size = stack_buffer(), 0
    start, stop = share(counters[TAKEN], chunk, counters[CHUNKS])
    for place in range(start, stop):
        if place + LOOK_AHEAD < stop:
            _prefetch_row(search, taken[place + LOOK_AHEAD])
        u = taken[place]
        here = distance[u]
        for arc in range(indptr[u], indptr[u + 1]):
            v = indices[arc]
            through = here + weights[arc]
            if through < distance[v]:
                # Doubles that are not negative are in the same order as their bits.
                atomic_min(distance_bits, v, np.float64(through).view(np.int64))
                if not is_pending[v] and not atomic_swap(is_pending, v, 1):
                    found[size] = v
                    size += 1
                    if size == BUFFER_SIZE:
                        _add_pending(search, found)
                        size = 0
    _add_pending(search, found[:size])


@kernel
def _prefetch_row(search: tuple, u: int) -> None:
    first = search[0][u]
    prefetch(search[1], first)
    prefetch(search[2], first)
    prefetch(search[2], first + 8)


@kernel
def _add_pending(search: tuple, found: np.ndarray) -> None:
    _, _, _, _, _, _, pending, _, _, counters = search
    start = atomic_add(counters, PENDING, len(found))
    for i in range(len(found)):
        pending[start + i] = found[i]
