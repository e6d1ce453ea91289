"""A timing table's rows, counted once so that they can be priced again and again."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ipuperf import devices
from ipuperf.checks import one_of
from ipuperf.devices import Device
from ipuperf.evidence.timings import SIZES
from ipuperf.graphs.graph import Graph
from ipuperf.graphs.recipes import is_recipe, make_graph
from ipuperf.kernels.algorithms import pagerank, run_algorithm, sources_for
from ipuperf.models.model import Workload
from ipuperf.models.pricing import model_for
from ipuperf.software import Software
from ipuperf.workloads import WORKLOADS, GraphSummary, Load

SOURCES = 32
PAGERANK_OPTIONS = ("damping", "tol", "iterations")
GraphMaker = Callable[[str], Graph]


class Case(NamedTuple):
    """One timing. ``counts`` has an entry for each source that the time is the mean over."""

    workload: str
    device: Device
    software: Software
    chips: int
    counts: list[Any]
    seconds: float
    group: str  # what is held out together


def graph_maker() -> GraphMaker:
    """`make_graph`, remembering the last graph, since neighbouring rows tend to share it."""
    return lru_cache(maxsize=1)(make_graph)


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """The rows, without their empty cells."""
    return [{name: x for name, x in row.items() if not pd.isna(x)} for row in table.to_dict("records")]


def device_of(row: dict[str, Any], table: pd.DataFrame) -> Device:
    return table.attrs.get("devices", {}).get(row["device"]) or devices.device(row["device"])


def make_case(row: dict[str, Any], device: Device, graphs: GraphMaker) -> Case:
    name, chips = one_of("workload", row["workload"], WORKLOADS), int(row.get("chips", 1))
    if str(row.get("transfers", "no")).lower() not in ("no", "false", "0", "0.0"):
        raise ValueError("a kernel's time is modelled without transfers; time those apart, as the workload load")
    model, software = model_for(name, device, chips), device.library(row.get("software"))
    counts = [model.count(workload, device, chips) for workload in _workloads(name, row, graphs)]
    group = row.get("group", row.get("graph", (row.get("vertices"), row.get("arcs"))))
    return Case(name, device, software, chips, counts, row["seconds"], str(group))


def stack(counts: list[Any]) -> Any:
    """Many counts as one, whose fields are arrays."""
    return type(counts[0])(*(np.array(field, np.float64) for field in zip(*counts, strict=True)))


def _workloads(name: str, row: dict[str, Any], graphs: GraphMaker) -> Iterator[Workload]:
    """Real runs where the graph can be had, and otherwise the row's own sizes."""
    if "graph" in row and (is_recipe(row["graph"]) or Path(row["graph"]).is_file()):
        graph = graphs(row["graph"])
        if name == "load":
            yield Load(graph)
        elif name == "pagerank":
            yield pagerank(graph, **{option: row[option] for option in PAGERANK_OPTIONS if option in row})
        elif "source" in row:
            yield run_algorithm(name, graph, graph.label_written(row["source"]))
        else:
            yield from (run_algorithm(name, graph, source) for source in sources_for(name, graph, SOURCES))
        return
    sizes = {size: row[size] for size in SIZES if size in row} | ({"supersteps": 0} if name == "load" else {})
    if missing := [size for size in SIZES[:3] if size not in sizes]:
        lacks = f"{row['graph']!r} is no recipe or file" if "graph" in row else "there is no graph"
        raise ValueError(f"{lacks}, and the row lacks {', '.join(missing)}; give one or the other")
    yield Load(GraphSummary("bfs", **sizes)) if name == "load" else GraphSummary(name, **sizes)
