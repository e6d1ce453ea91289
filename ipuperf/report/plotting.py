"""A tidy table as a figure, in which every series says whether it is published, measured or modelled."""

from collections import Counter
from itertools import cycle
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import NullFormatter

from ipuperf import devices
from ipuperf.checks import one_of
from ipuperf.report.style import LOOKS, NEUTRAL_LOOKS, figure, rc_params
from ipuperf.software import shipped_software
from ipuperf.workloads import TITLES

UNSTATED = "basis not stated"
LINES = {"modelled": "--", "measured": "-", "published": "none", UNSTATED: ":"}
# Other series of one device and basis: a modelled line stays broken, and its marker hollow.
DASHES = ((0, (3.7, 1.6)), (0, (5, 1.3, 1, 1.3)), (0, (1, 1.3)), (0, (7, 2)))
IDENTITY = ("device", "software", "chips", "workload")
LABELS = {
    "seconds": "Time (s)",
    "joules": "Energy (J)",
    "arcs": "Arcs (directed edges)",
    "vertices": "Vertices",
    **TITLES,
}
MOST_SERIES = 40


def plot(
    table: pd.DataFrame,
    x: str,
    y: str,
    series: str | None = None,
    panels: str | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
    title: str | None = None,
    basis: str | None = None,
    width: str | None = None,
) -> Figure:
    """Draw ``y`` against ``x``: a line for each device, software and basis, and for each value of ``series``.

    ``panels`` is a column whose values go side by side. ``basis`` fills in for a table with no such column.
    Columns ``low`` and ``high`` are drawn as the range of ``seconds``. An axis is logarithmic if its values span
    a factor of ten. ``width`` is "column" or "page". Adjust the result through its ``axes``.
    """
    for column in filter(None, (x, y, series, panels)):
        one_of("column", column, [str(name) for name in table])
    if not pd.api.types.is_numeric_dtype(table[y]) or table[y].isna().all():
        raise ValueError(f"the column {y!r} holds no numbers to draw")
    stated = table["basis"].fillna(basis or UNSTATED) if "basis" in table else basis or UNSTATED
    table = table.assign(basis=stated).reset_index(drop=True)
    keys = [name for name in IDENTITY if name in table and name not in (x, panels, series)]
    keys = [name for name in keys if name in ("device", "software") or table[name].nunique() > 1]
    named = not pd.api.types.is_numeric_dtype(table[x])
    keys = [name for name in keys if not (x == "device" and name == "software")] + ([series] if series else [])
    groups = list(table.groupby([*dict.fromkeys([*keys, "basis"])], sort=False, dropna=False))
    if len(groups) > MOST_SERIES:
        raise ValueError(f"that is {len(groups)} series, and a figure holds {MOST_SERIES}; draw part of the table")

    parts = list(table[panels].unique()) if panels else [None]
    wide = len(parts) > 1 or len(groups) > 8 or (named and table[x].nunique() > 10)
    width = width or ("page" if wide else "column")
    legend_columns = 1 if width == "column" else 3
    legend_rows = -(-(len(groups) + 1) // legend_columns)
    made = figure(width, 0.64 + 0.04 * legend_rows + 0.12 * named, columns=len(parts), sharex=True, sharey=True)
    with mpl.rc_context(rc_params()):
        places = {name: place for place, name in enumerate(table[x].unique())} if named else None
        legend = _draw(made, groups, keys, x, y, panels, parts, places)
        for axes, part in zip(made.axes, parts, strict=True):
            _label(axes, table, x, y, places)
            axes.set_xlabel(literal(xlabel or _words(x)))
            axes.set_title(literal(_words(part) if panels else title or ""))
        made.axes[0].set_ylabel(literal(ylabel or _words(y)))
        if panels and title:
            made.suptitle(literal(title), fontsize="medium")
        handles, labels = zip(*legend, strict=True)
        made.legend(handles, labels, loc="outside lower center", ncols=min(legend_columns, len(labels)))
    return made


def literal(text: Any) -> str:
    """Text that Matplotlib will not read as mathematics."""
    return str(text).replace("$", r"\$")


def _draw(
    made: Figure, groups: list, keys: list[str], x: str, y: str, panels: str | None, parts: list, places: dict | None
) -> list[tuple[Any, str]]:
    legend: list[tuple[Any, str]] = []
    spare, others, repeats = cycle(NEUTRAL_LOOKS), {}, Counter[tuple]()
    ranged = False
    for number, (_, rows) in enumerate(groups):
        first = rows.iloc[0]
        basis = one_of("basis", first["basis"], LINES)
        owner = first["device"] if "device" in keys else number
        if owner not in LOOKS and owner not in others:
            others[owner] = next(spare)
        colour, marker = LOOKS.get(owner) or others[owner]
        repeat = repeats[owner, basis]
        repeats[owner, basis] += 1
        style: dict[str, Any] = {
            "color": _darkened(colour, repeat),
            "marker": NEUTRAL_LOOKS[repeat % len(NEUTRAL_LOOKS)][1] if repeat else marker,
            "markerfacecolor": "white" if basis == "modelled" else _darkened(colour, repeat),
            "linestyle": "none" if places else DASHES[repeat % len(DASHES)] if basis == "modelled" else LINES[basis],
        }
        for axes, part in zip(made.axes, parts, strict=True):
            shown = rows[rows[panels] == part] if panels else rows
            shown = shown if places else shown.sort_values(x, kind="stable")
            across = shown[x].map(places).astype(float) + 0.6 * ((number + 0.5) / len(groups) - 0.5) if places else shown[x]
            (line,) = axes.plot(across, shown[y], zorder=3, **style)
            if y == "seconds" and {"low", "high"} <= set(shown) and shown["low"].notna().any():
                ranged = True
                if places or len(shown) == 1:
                    axes.vlines(across, shown["low"], shown["high"], colour, alpha=0.2, linewidth=5)
                else:
                    axes.fill_between(across, shown["low"], shown["high"], color=colour, alpha=0.08, linewidth=0)
        legend.append((line, literal(_series_name(first, keys))))
    if ranged:
        legend.append((Patch(color="black", alpha=0.12, linewidth=0), "Range of a modelled time"))
    return legend


def _darkened(colour: str, steps: int) -> tuple[float, ...]:
    return tuple(0.65**steps * channel for channel in mpl.colors.to_rgb(colour))


def _series_name(row: pd.Series, keys: list[str]) -> str:
    words = []
    for key in keys:
        if pd.isna(row[key]) or key == "basis" or (key == "chips" and row[key] == 1):
            continue
        if key == "device":
            words.append(_title(row))
        elif key == "software":
            known = {name: each for kind in devices.KINDS for name, each in shipped_software(kind).items()}
            words.append(known[row[key]].title if row[key] in known else row[key])
        elif key == "chips":
            words.append(f"{row[key]:g} chips")
        elif isinstance(row[key], int | float | np.number):
            words.append(f"{key.replace('_', ' ')} {row[key]:g}")
        else:
            words.append(LABELS.get(row[key], row[key]))
    return f"{', '.join(map(str, words))} ({row['basis']})" if words else row["basis"].capitalize()


def _title(row: pd.Series) -> str:
    """The row's own ``title`` for its device, or the shipped one."""
    if pd.notna(row.get("title")):
        return row["title"]
    return devices.device(row["device"]).title if row["device"] in devices.device_names() else row["device"]


def _words(name: Any) -> str:
    text = str(name).replace("_", " ")
    return LABELS.get(name, text[:1].upper() + text[1:])


def _label(axes: Axes, table: pd.DataFrame, x: str, y: str, places: dict | None) -> None:
    axes.grid(axis="y" if places else "both")
    if places:
        names = [_title(pd.Series({"device": name})) if x == "device" else name for name in places]
        axes.set_xticks(range(len(places)), map(literal, names), rotation=40, ha="right", rotation_mode="anchor")
        axes.set_xlim(-0.6, len(places) - 0.4)
    elif _spans_a_decade(table[x]):
        axes.set_xscale("log")
    if _spans_a_decade(table[[y, "low", "high"]] if y == "seconds" and {"low", "high"} <= set(table) else table[y]):
        axes.set_yscale("log")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_minor_formatter(NullFormatter())


def _spans_a_decade(values: pd.Series | pd.DataFrame) -> bool:
    array = values.to_numpy(np.float64, na_value=np.nan)
    return bool(0 < 10 * np.nanmin(array) <= np.nanmax(array))
