"""Models held against timings."""

from typing import Any

import numpy as np
import pandas as pd

from ipuperf import devices
from ipuperf.devices import DeviceLike
from ipuperf.evidence.cases import Case, device_of, graph_maker, make_case, records, stack
from ipuperf.evidence.timings import check_timings
from ipuperf.models.pricing import estimate

UNPRICED = {"predicted": np.nan, "low": np.nan, "high": np.nan, "evidence": ""}


def validate(table: pd.DataFrame, device: DeviceLike | None = None) -> pd.DataFrame:
    """The table with the model's ``predicted``, ``low`` and ``high``, and ``error``: predicted / seconds - 1.

    ``device`` stands in for each row's own. A row that cannot be priced has NaN and a ``reason``. On timings that
    the constants were fitted to, this error is flattering: `calibrate` reports the held-out one.
    """
    check_timings(table)
    stand_in, graphs, found = device and devices.device(device), graph_maker(), []
    for row in records(table):
        try:
            found.append(_predict(make_case(row, stand_in or device_of(row, table), graphs)))
        except ValueError as error:
            found.append(UNPRICED | {"reason": str(error)})
    priced = pd.DataFrame(found, table.index, [*UNPRICED, "reason"])
    priced.insert(3, "error", priced["predicted"] / table["seconds"] - 1)
    return table.assign(**priced)


def _predict(case: Case) -> dict[str, Any]:
    each = estimate(case.workload, stack(case.counts), case.device, case.software, case.chips)
    return {
        "predicted": each.seconds.mean(),
        "low": each.low.mean(),
        "high": each.high.mean(),
        "evidence": "validated" if np.all(each.evidence == "validated") else "extrapolated",
        "reason": max(each.reason),
    }
