"""Direction-optimising BFS (Beamer, Asanović and Patterson, SC 2012).

A level runs top-down (the frontier offers itself to its neighbours) or bottom-up (each unreached vertex looks
for a reached one), whichever is expected to read fewer arcs. Narrow levels run on one thread, without atomics.
"""

from itertools import count

import numpy as np

from ipuperf.compiled.jit import (
    BUFFER_SIZE,
    atomic_add,
    atomic_or,
    kernel,
    prefetch,
    stack_buffer,
    trailing_zeros,
)
from ipuperf.compiled.team import claim, finish, offer, share, work_together
from ipuperf.graphs.csr import INDEX, Csr, frozen
from ipuperf.graphs.graph import Graph
from ipuperf.kernels.cpu.layout import in_arcs

# The search's counters. The queue holds the frontier at HEAD:TAIL, and the next one at TAIL:END.
LEVEL, HEAD, TAIL, UNEXPLORED_ARCS, BOTTOM_UP, CHUNKS, END, FOUND_ARCS = 0, 1, 2, 3, 4, 5, 16, 17
COUNTERS = 24

ARCS_WORTH_THE_TEAM = 150_000
ARCS_A_CHUNK = 8192
# A bottom-up scan ends in a branch that cannot be predicted, which costs as much as this many arcs.
SCAN_COST = 4
# Reversing a directed graph costs about as much as this many searches save by going bottom-up.
SEARCHES_BEFORE_REVERSING = 8
ONE = np.uint64(1)
NO_BITS = frozen(np.empty(0, np.uint64))


def depths(graph: Graph, source: int) -> np.ndarray:
    """Each vertex's distance in arcs from the source, or -1."""
    n, rows = graph.n_vertices, graph.rows
    if graph.directed and next(graph.derived(_search_counter)) < SEARCHES_BEFORE_REVERSING:
        reverse, reachable = rows, NO_BITS
    else:
        reverse, reachable = graph.derived(_bottom_up_layout)
    depth = np.empty(n, np.int32)
    search = (
        *(rows.indptr, rows.indices, reverse.indptr, reverse.indices, reachable, depth),
        np.empty(n + 1, INDEX),
        np.zeros((2, (n + 63) // 64), np.uint64),
        np.zeros(COUNTERS, np.int64),
    )
    work_together(_worker, _start(source, search), search)
    return depth


def _search_counter(graph: Graph) -> "count[int]":
    return count()


def _bottom_up_layout(graph: Graph) -> tuple[Csr, np.ndarray]:
    """The reversed arcs, and a bit for each vertex that has any."""
    reverse = graph.derived(in_arcs)
    has_arcs = np.pad(np.diff(reverse.indptr) > 0, (0, -graph.n_vertices % 64))
    return reverse, frozen(np.packbits(has_arcs, bitorder="little").view("<u8"))


@kernel
def _start(source: int, search: tuple) -> int:
    indptr, indices, _, _, _, depth, queue, seen, counters = search
    for v in range(len(depth)):
        depth[v] = -1
    depth[source], queue[0] = 0, source
    seen[0, source >> 6] = ONE << np.uint64(source & 63)
    counters[END] = 1
    counters[FOUND_ARCS] = indptr[source + 1] - indptr[source]
    counters[UNEXPLORED_ARCS] = len(indices)
    return _plan(search)


@kernel
def _worker(board: np.ndarray, search: tuple) -> None:
    counters = search[-1]
    while True:
        chunk = claim(board)
        if chunk < 0:
            return
        if counters[BOTTOM_UP]:
            _bottom_up(search, chunk, counters[CHUNKS])
        else:
            _top_down_shared(search, chunk, counters[CHUNKS])
        if finish(board):
            offer(board, _plan(search))


@kernel
def _plan(search: tuple) -> int:
    """Run levels until one is wide enough to share. Return its chunks, or 0 when the search is over."""
    _, indices, _, _, reachable, depth, _, seen, counters = search
    while counters[TAIL] < counters[END] < len(depth) and counters[FOUND_ARCS]:
        counters[HEAD], counters[TAIL] = counters[TAIL], counters[END]
        counters[LEVEL] += 1
        frontier_arcs, counters[FOUND_ARCS] = counters[FOUND_ARCS], 0
        counters[UNEXPLORED_ARCS] -= frontier_arcs

        # A scan meets the frontier after about arcs / frontier_arcs tries, or runs out of arcs.
        scans = min(len(depth) - counters[END], counters[UNEXPLORED_ARCS])
        tries = min(counters[UNEXPLORED_ARCS], scans * len(indices) // frontier_arcs)
        bottom_up_arcs = len(reachable) + SCAN_COST * scans + tries
        counters[BOTTOM_UP] = len(reachable) > 0 and bottom_up_arcs < frontier_arcs
        if counters[BOTTOM_UP]:
            for word in range(len(reachable)):
                seen[1, word] = seen[0, word]
            work, items = bottom_up_arcs, len(reachable)
        else:
            work, items = frontier_arcs, counters[TAIL] - counters[HEAD]

        if work >= ARCS_WORTH_THE_TEAM and items > 1 and (counters[BOTTOM_UP] or len(depth) > 100_000):
            counters[CHUNKS] = min(items, work // ARCS_A_CHUNK)
            return counters[CHUNKS]
        if counters[BOTTOM_UP]:
            _bottom_up(search, 0, 1)
        else:
            _top_down_alone(search)
    return 0


@kernel
def _top_down_alone(search: tuple) -> None:
    indptr, indices, _, _, _, depth, queue, seen, counters = search
    head, tail, end = counters[HEAD], counters[TAIL], counters[END]
    level, reached = counters[LEVEL], seen[0]
    for place in range(head, tail):
        u = queue[np.uint64(place)]
        for arc in range(indptr[u], indptr[u + 1]):
            # Always write, and keep it only if new: whether it is cannot be predicted.
            v = indices[arc]
            queue[np.uint64(end)] = v
            end += depth[v] < 0
            depth[v] = min(np.uint32(depth[v]), np.uint32(level))
        if end == len(depth):
            break
    found_arcs = 0
    for place in range(tail, end):
        v = queue[np.uint64(place)]
        reached[v >> 6] |= ONE << np.uint64(v & 63)
        found_arcs += indptr[v + 1] - indptr[v]
        prefetch(indices, indptr[v])
    counters[END], counters[FOUND_ARCS] = end, found_arcs


@kernel
def _top_down_shared(search: tuple, chunk: int, chunks: int) -> None:
    indptr, indices, _, _, _, _, queue, seen, counters = search
    reached = seen[0]
    found, size = stack_buffer(), 0
    start, stop = share(counters[TAIL] - counters[HEAD], chunk, chunks)
    for place in range(counters[HEAD] + start, counters[HEAD] + stop):
        u = queue[place]
        for arc in range(indptr[u], indptr[u + 1]):
            v = indices[arc]
            bit = ONE << np.uint64(v & 63)
            if not reached[v >> 6] & bit and not atomic_or(reached, v >> 6, bit) & bit:
                found[size] = v
                size += 1
                if size == BUFFER_SIZE:
                    _settle(search, found)
                    size = 0
    _settle(search, found[:size])


@kernel
def _bottom_up(search: tuple, chunk: int, chunks: int) -> None:
    _, _, in_indptr, in_indices, reachable, _, _, seen, _ = search
    # Any reached neighbour of an unreached vertex is in the frontier, so the earlier bits stand for it.
    reached, before = seen[0], seen[1]
    found, size = stack_buffer(), 0
    start, stop = share(len(reachable), chunk, chunks)
    for word in range(start, stop):
        if word + 1 < stop:
            upcoming = reachable[word + 1] & ~before[word + 1]
            while upcoming:
                prefetch(in_indices, in_indptr[np.uint64(64 * word + 64) + trailing_zeros(upcoming)])
                upcoming &= upcoming - ONE
        waiting, bits = reachable[word] & ~before[word], before[word]
        while waiting:
            bit = trailing_zeros(waiting)
            waiting &= waiting - ONE
            v = np.uint64(64 * word) + bit
            for arc in range(in_indptr[v], in_indptr[v + ONE]):
                u = in_indices[arc]
                if before[u >> 6] >> np.uint64(u & 63) & ONE:
                    bits |= ONE << bit
                    found[size] = v
                    size += 1
                    break
        reached[word] = bits
        if size > BUFFER_SIZE - 64:
            _settle(search, found[:size])
            size = 0
    _settle(search, found[:size])


@kernel
def _settle(search: tuple, found: np.ndarray) -> None:
    """Give one thread's finds their depth, and a place in the next frontier."""
    indptr, _, _, _, _, depth, queue, _, counters = search
    start, level, arcs = atomic_add(counters, END, len(found)), counters[LEVEL], 0
    for i in range(len(found)):
        v = queue[start + i] = found[i]
        depth[v] = level
        arcs += indptr[v + 1] - indptr[v]
    atomic_add(counters, FOUND_ARCS, arcs)
