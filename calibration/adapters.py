"""Published tables, turned into timing tables."""

import pandas as pd

import ipuperf as ip
from ipuperf.graphs.recipes import make_graph


def ipug_timings() -> pd.DataFrame:
    """Figs. 3 and 4 of Burchard et al. Fig. 5 repeats iPUG's rows, and its GAP rows contradict Fig. 3's."""
    table = pd.read_csv(ip.resource("data", "published", "ipug_bfs.csv"))
    table = table[(table["figure"] < 5) & (table["software"] != "enterprise")]
    sizes = {name: _sizes(rows.iloc[0]) for name, rows in table.groupby("graph")}
    timings = pd.DataFrame([sizes[name] for name in table["graph"]], table.index)
    return timings.assign(
        name=table["graph"],
        device=table["device"],
        software=table["software"],
        workload="bfs",
        chips=table["chips"],
        seconds=timings["arcs"] / (table["gteps"] * 1e9),
    ).reset_index(drop=True)


def _sizes(row: pd.Series) -> dict:
    """Kronecker and Delaunay graphs can be made again. Of the rest there are only the paper's rounded sizes."""
    if row["graph"].startswith("kron"):
        recipe = f"kronecker({row['scale']:.0f}, {row['edge_factor']:.0f})"
    elif row["graph"].startswith("delaunay_n"):
        recipe = f"delaunay({2 ** int(row['graph'].removeprefix('delaunay_n'))})"
    else:
        arcs = 2 * row["undirected_edges_rounded"]
        return {
            "graph": row["graph"],
            "vertices": row["vertices_rounded"],
            "arcs": arcs,
            "supersteps": row["max_depth"],
        }
    graph = make_graph(recipe)
    return {"graph": recipe, "vertices": graph.n_vertices, "arcs": graph.n_arcs}
