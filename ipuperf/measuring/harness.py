"""Real timings of this package's kernels, as a timing table."""

from collections.abc import Iterable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from ipuperf.checks import one_of
from ipuperf.files.spreadsheets import write_csv
from ipuperf.files.text import FilePath, staging
from ipuperf.graphs.csr import row_of_each_arc
from ipuperf.graphs.graph import Graph
from ipuperf.graphs.recipes import make_graph
from ipuperf.kernels.algorithms import run_algorithm, sources_for
from ipuperf.measuring.answers import check_answer
from ipuperf.measuring.machine import provenance, this_machine
from ipuperf.measuring.timer import METHOD, time_call
from ipuperf.studies.gepner.experiment import EDGE_FACTORS, SIZES, recipe
from ipuperf.studies.sweeps import Graphs, as_list, named_graphs
from ipuperf.workloads import WORKLOADS

# Other shapes of graph, so that a fit to the timings can tell the constants apart.
VARIETY = [
    *(f"kronecker({scale}, 16, weighted=True)" for scale in (12, 14, 16, 18)),
    *(f"grid({side}, {side}, weighted=True)" for side in (50, 150, 500)),
    *(f"delaunay({n}, weighted=True)" for n in (4096, 32768, 131072)),
]
SOURCES = 1024
# Between them these take every compiled path.
WARM_UP = ("uniform(500000, 40, weighted=True)", "grid(256, 256)")


def measure(
    graphs: Graphs | None = None,
    workloads: Iterable[str] | str = WORKLOADS,
    quick: bool = False,
    out: FilePath | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Time the kernels on this CPU, and check their answers. By default, on the paper's graphs and some others.

    ``out`` is a new CSV file for the table; this machine's device file is written beside it.
    """
    names = [one_of("workload", name, WORKLOADS) for name in as_list(workloads)]
    files = [Path(out).expanduser(), Path(out).expanduser().with_suffix(".toml")] if out else []
    if out and Path(out).suffix.lower() != ".csv":
        raise ValueError(f"{out}: the table is a CSV file; end its name in .csv")
    if taken := [file for file in files if file.exists()]:
        raise FileExistsError(f"{taken[0]} exists; choose another name, or delete it first")
    if graphs is None:
        paper = [recipe(arcs, factor) for factor in EDGE_FACTORS for arcs in SIZES]
        graphs = [*paper[::4], *VARIETY[::2]] if quick else [*paper, *VARIETY]

    for warm_up, name in product(map(make_graph, WARM_UP), names):  # so that no first call pays for compiling
        _time(name, warm_up, budget=0)
    machine, rows = this_machine(), []
    for label, graph in tqdm(named_graphs(graphs), "Measuring", unit="graph", leave=False, disable=not progress):
        graph = graph if isinstance(graph, Graph) else make_graph(graph)
        for name in names:
            subject = {"device": machine.name, "software": "ipuperf", "workload": name, "graph": label}
            rows.append(subject | _time(name, graph, budget=0.05 if quick else 0.4))
    table = pd.DataFrame(rows).assign(basis="measured", method=METHOD, **provenance(machine))
    if files:
        with staging(files[0].parent) as scratch:
            write_csv(table, scratch / files[0].name)
            machine.save(scratch / files[1].name)
    table.attrs["devices"] = {machine.name: machine}
    return table


def _time(name: str, graph: Graph, budget: float) -> dict[str, Any]:
    sizes = {"vertices": graph.n_vertices, "arcs": graph.n_arcs}
    if name == "load":
        timing = time_call(_builder(graph), [None], budget)
    else:
        unused = Graph(graph.rows, graph.directed)  # with no layout left from another kernel
        sources = sources_for(name, unused, SOURCES)
        timing = time_call(partial(run_algorithm, name, unused), sources, budget)
        run = run_algorithm(name, unused, sources[0])
        check_answer(run)
        sizes |= {"supersteps": run.summary().supersteps, "active_arcs": run.summary().active_arcs}
    return sizes | {field: float(f"{seconds:.4g}") for field, seconds in timing._asdict().items()}


def _builder(graph: Graph) -> Any:
    """Building the graph again from its edges, in a random order."""
    indptr, targets, weights = graph.rows
    sources = row_of_each_arc(indptr)
    order = np.random.default_rng(0).permutation(np.flatnonzero(graph.directed | (sources <= targets)))
    edges = sources[order], targets[order], weights[order] if graph.weighted else None
    return lambda _: Graph.from_edges(*edges, graph.n_vertices, graph.directed)
