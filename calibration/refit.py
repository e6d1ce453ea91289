"""Fit the constants in data/software, and write their held-out errors to data/validation.

Each fit starts from the record's assumed values, so running this twice gives the same files.
"""

import argparse
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd
import tomli_w
from adapters import ipug_timings

import ipuperf as ip
from ipuperf.evidence.calibration import calibrate_with_residuals
from ipuperf.graphs.recipes import is_recipe

DATA = ip.resource("data")


def unfitted(device: ip.Device, name: str) -> ip.Device:
    shipped = device.library(name)
    constants = {
        key: replace(each, value=each.assumed, source="assumed" if each.source.startswith("fit") else each.source)
        for key, each in shipped.constants.items()
    }
    return device.replace(software={name: replace(shipped, constants=constants, validations=())})


def refit(device: str | Path, name: str, table: pd.DataFrame) -> tuple[ip.Software, pd.DataFrame]:
    fitted, rows = calibrate_with_residuals(unfitted(ip.device(device), name), table[table["software"] == name])
    return fitted.library(name), rows


def save(software: ip.Software) -> None:
    (DATA / "software" / f"{software.name}.toml").write_text(tomli_w.dumps(asdict(software)), "utf-8")
    for each in software.validations:
        print(
            f"{software.name} {each.workload} on {each.device}: held-out mean error {each.mean_error:.1%} over "
            f"{each.points} timings of {each.groups} graphs; nine in ten within a factor of {each.spread}"
        )


def save_errors(name: str, table: pd.DataFrame) -> None:
    table.to_csv(DATA / "validation" / f"{name}.csv", index=False, float_format="%.4g", lineterminator="\n")


def binned(rows: pd.DataFrame) -> pd.DataFrame:
    """Errors by decade of size, which give away none of the timings."""
    error = rows["held_out"] / rows["seconds"] - 1
    rows = rows.assign(arcs_from=10 ** np.floor(np.log10(rows["arcs"])), error=error, size=error.abs())
    by_bin = rows.groupby(["device", "software", "workload", "arcs_from"], as_index=False)
    return by_bin.agg(points=("error", "size"), mean_error=("size", "mean"), bias=("error", "mean"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gunrock", type=Path, help="Gunrock's timing table; without it, its record is left alone")
    gunrock = parser.parse_args().gunrock

    published = ipug_timings()
    # The IPU's model counts tiles, so it needs the graph itself.
    ipug, ipug_rows = refit("gc2", "ipug", published[published["graph"].map(is_recipe)])
    gap, gap_rows = refit("xeon-6130", "gap", published)
    save(ipug)
    save(gap)
    columns = ["name", "graph", "vertices", "arcs", "device", "software", "chips", "seconds", "held_out"]
    save_errors("ipug_bfs", pd.concat([ipug_rows, gap_rows])[columns].astype({"vertices": int, "arcs": int}))

    measured = DATA / "measured" / "cpu.csv"
    own, own_rows = refit(measured.with_suffix(".toml"), "ipuperf", ip.read_timings(measured))
    save(own)
    save_errors("ipuperf", binned(own_rows))

    if gunrock:
        timings = ip.read_timings(gunrock)
        software, rows = refit("v100-pcie", "gunrock", timings)
        # Another group timed an SXM card. With nothing fitted to it, its other graphs are a second test.
        unseen = published[(published["software"] == "gunrock") & ~published["name"].isin(timings["graph"])]
        both, sxm_rows = calibrate_with_residuals(ip.device("v100").replace(software={"gunrock": software}), unseen, [])
        save(both.library("gunrock"))
        save_errors("gunrock", binned(pd.concat([rows, sxm_rows])))


if __name__ == "__main__":
    main()
