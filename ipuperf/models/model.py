"""The shape that every cost model has: count, then price."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ipuperf.kernels.run import Run
from ipuperf.workloads import GraphSummary, Load

Workload = Run | GraphSummary | Load
Constants = Mapping[str, float]
Terms = dict[str, Any]


class Limit(NamedTuple):
    """A capacity that the workload must stay within."""

    name: str
    needed: Any
    available: float
    unit: str


class Model(NamedTuple):
    """Counting is slow and knows no constants. Pricing is quick and takes arrays, so a fit can repeat it."""

    count: Callable[..., Any]  # (workload, device, chips) -> a NamedTuple of sizes
    price: Callable[..., Terms]  # (workload name, counts, device, constants, chips) -> seconds by cause
    limits: Callable[..., list[Limit]]  # the same arguments
    ranged: tuple[str, ...]  # the counts that must lie within the data for an estimate to be validated


def workload_name(workload: Workload) -> str:
    if isinstance(workload, Load):
        return "load"
    if isinstance(workload, Run | GraphSummary):
        return workload.algorithm
    raise ValueError(
        f"cannot price a {type(workload).__name__}; pass a run such as bfs(graph, source), a GraphSummary or a Load"
    )
