"""Building a graph beside SciPy's CSR conversion, its peak memory, and the time to price a run."""

import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

import ipuperf as ip
from ipuperf.measuring.timer import time_call


def edge_arrays() -> Iterator[tuple[str, np.ndarray, np.ndarray, int]]:
    random = np.random.default_rng(0)
    for arcs, factor in [(10**4, 20), (10**6, 4), (10**6, 80), (10**7, 16)]:
        n = arcs // factor
        yield f"random {arcs:.0e} x{factor}", *random.integers(n, size=(2, arcs)), n
    yield "kronecker 20", *ip.kronecker_edges(20), 2**20
    yield "sorted 1e+06 x20", *ip.uniform(10**6, 20).to_scipy().tocoo().coords, 50_000


def seconds(call: Callable[[], Any]) -> float:
    return time_call(lambda _: call(), [None]).seconds


def peak_bytes(call: Callable[[], Any]) -> int:
    """The kernels allocate through NumPy alone, so tracemalloc sees everything."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def build_and_run(build: Callable[[], ip.Graph]) -> None:
    graph = build()
    for source in graph.sample_sources(1):
        ip.bfs(graph, source), ip.sssp(graph, source), ip.pagerank(graph)


def scipy_csr(sources: np.ndarray, targets: np.ndarray, weights: np.ndarray, n: int) -> Any:
    return scipy.sparse.coo_array((weights, (sources, targets)), shape=(n, n)).tocsr()


def building() -> Iterator[dict[str, Any]]:
    build_and_run(partial(ip.uniform, 300_000, 10, weighted=True))
    for name, sources, targets, n in edge_arrays():
        weights = np.random.default_rng(1).random(len(sources))
        build = partial(ip.Graph.from_edges, sources, targets, weights, n)
        theirs, arcs = seconds(partial(scipy_csr, sources, targets, weights, n)), build().n_arcs
        yield {
            "edges": name,
            "scipy_ms": 1e3 * theirs,
            "ratio": theirs / seconds(build),
            "ratio_with_labels": theirs / seconds(partial(ip.Graph.from_edges, sources, targets, weights)),
            "build_bytes_an_arc": peak_bytes(build) / arcs,
            "with_kernels": peak_bytes(partial(build_and_run, build)) / arcs,
        }


def pricing() -> Iterator[dict[str, Any]]:
    ip.predict(ip.bfs(ip.grid(3, 3), 0), "bow")
    graphs = {
        "uniform 1e6 x20": ip.uniform(10**6, 20),
        "kronecker 16": ip.kronecker(16, 16),
        "grid 707": ip.grid(707, 707),
        "path 1e6": ip.grid(1, 10**6),
    }
    for name, graph in graphs.items():
        run, row = ip.bfs(graph, graph.sample_sources(1)[0]), {"graph": name}
        for device in ("gc200", "bow", "a100"):
            start = time.perf_counter()
            ip.predict(run, device)
            row[f"{device}_ms"] = 1e3 * (time.perf_counter() - start)
        yield row


if __name__ == "__main__":
    for rows in (building(), pricing()):
        print(pd.DataFrame(rows).to_string(index=False, float_format="{:.3g}".format), end="\n\n")
