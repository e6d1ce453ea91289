"""Fitting a software record's constants to timings, and finding the error on points that the fit did not see."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

from ipuperf import devices
from ipuperf.checks import one_of
from ipuperf.devices import Device, DeviceLike
from ipuperf.evidence.cases import Case, device_of, graph_maker, make_case, records, stack
from ipuperf.evidence.timings import check_timings
from ipuperf.models.model import Constants
from ipuperf.models.pricing import model_for
from ipuperf.software import Software, Validation

Predictor = Callable[[Constants], np.ndarray]

MOST_FOLDS = 40
COVERAGE = 0.9
# A constant is fitted only if doubling it moves the time by this much in at least two groups.
LEAST_EFFECT = 0.03
# A constant that moves by a factor of e costs as much as one timing that is off by this much.
PULL_TO_START = 0.12
# Timings further off than this, in logarithms, count in proportion and not squared.
OUTLIER = 0.25


def calibrate(device: DeviceLike, table: pd.DataFrame, constants: Collection[str] | None = None) -> Device:
    """The device with its software fitted to its rows of the table. Save it with ``.save("mine.toml")``.

    Constants that the timings cannot determine are left alone; ``constants`` narrows the choice further. The
    held-out errors, and the intervals that follow, are in ``result.library(name).validations``. Rows of one
    ``group`` (by default, one graph) are held out together.
    """
    return calibrate_with_residuals(device, table, constants)[0]


def calibrate_with_residuals(
    device: DeviceLike, table: pd.DataFrame, constants: Collection[str] | None = None
) -> tuple[Device, pd.DataFrame]:
    """`calibrate`, and the rows that it used, with each one's ``held_out`` prediction."""
    device = devices.device(device)
    check_timings(table)
    table = table[[_is_for(device, row, table) for row in records(table)]].copy()
    if table.empty:
        raise ValueError(f"no row of the table is for {device.name}; set its device column to that name")
    graphs, cases = graph_maker(), []
    for label, row in zip(table.index, records(table), strict=True):
        try:
            cases.append(make_case(row, device, graphs))
        except ValueError as error:
            raise ValueError(f"row {label}: {error}") from None

    fitted, held_out = {}, np.empty(len(cases))
    for name in dict.fromkeys(case.software.name for case in cases):
        rows = [row for row, case in enumerate(cases) if case.software.name == name]
        fitted[name], held_out[rows] = _calibrate([cases[row] for row in rows], constants)
    return device.replace(software=device.software | fitted), table.assign(held_out=held_out)


def _is_for(device: Device, row: dict[str, object], table: pd.DataFrame) -> bool:
    try:
        return row["device"] == device.name or device_of(row, table).name == device.name
    except ValueError:  # some other, unknown device
        return False


def _calibrate(cases: list[Case], allowed: Collection[str] | None) -> tuple[Software, np.ndarray]:
    software, device = cases[0].software, cases[0].device
    names, groups = np.unique([case.group for case in cases], return_inverse=True)
    if len(names) < 3:
        raise ValueError(
            f"{software.name} has timings of {len(names)} graphs or groups; to fit and hold out takes at least 3"
        )
    if allowed is None:
        allowed = [name for name, constant in software.constants.items() if constant.fit]
    allowed = [one_of("constant", name, software.constants) for name in allowed]
    predict, seconds = _predictor(cases), np.array([case.seconds for case in cases])
    moved = {name: _moves(predict, software.values, name) for name in allowed}

    def fit(seen: np.ndarray) -> dict[str, float]:
        free = [name for name in allowed if len(set(groups[seen & moved[name]])) > 1]
        return _fit(predict, seconds, seen, software.values, free)

    held_out, folds = np.empty(len(cases)), groups % MOST_FOLDS
    for fold in np.unique(folds):
        held_out[folds == fold] = predict(software.values | fit(folds != fold))[folds == fold]

    source = f"fit to {len(cases)} timings on {device.name}"
    changed = {
        name: replace(software.constants[name], value=_rounded(value), source=source)
        for name, value in fit(np.ones(len(cases), bool)).items()
    }
    fresh = [_validation([cases[row] for row in rows], held_out[rows]) for rows in _alike(cases)]
    # Errors found with other constants say nothing of these.
    superseded = {(each.device, each.workload, each.chips) for each in fresh}
    kept = [] if changed else [v for v in software.validations if (v.device, v.workload, v.chips) not in superseded]
    return replace(software, constants=software.constants | changed, validations=(*kept, *fresh)), held_out


def _alike(cases: list[Case]) -> list[list[int]]:
    """The cases' places, by workload and number of chips."""
    places = defaultdict(list)
    for place, case in enumerate(cases):
        places[case.workload, case.chips].append(place)
    return list(places.values())


def _predictor(cases: list[Case]) -> Predictor:
    """Constants in, each case's seconds out, with one call of the model for all that are alike."""
    batches = []
    for rows in _alike(cases):
        owners = np.repeat(rows, [len(cases[row].counts) for row in rows])
        batches.append((cases[rows[0]], stack([each for row in rows for each in cases[row].counts]), owners))
    sources = np.array([len(case.counts) for case in cases])

    def predict(constants: Constants) -> np.ndarray:
        total = np.zeros(len(cases))
        for (workload, device, _, chips, *_), counts, owners in batches:
            terms = model_for(workload, device, chips).price(workload, counts, device, constants, chips)
            total += np.bincount(owners, sum(terms.values()), len(cases))
        return total / sources

    return predict


def _moves(predict: Predictor, values: dict[str, float], name: str) -> np.ndarray:
    return abs(predict(values | {name: 2 * values[name]}) / predict(values) - 1) > LEAST_EFFECT


def _fit(
    predict: Predictor, seconds: np.ndarray, seen: np.ndarray, start: dict[str, float], free: list[str]
) -> dict[str, float]:
    """Least squares in logarithms, which weighs all sizes alike and keeps the constants positive."""

    def moved(steps: np.ndarray) -> dict[str, float]:
        return {name: start[name] * math.exp(step) for name, step in zip(free, steps, strict=True)}

    def residuals(steps: np.ndarray) -> np.ndarray:
        return np.append(np.log(predict(start | moved(steps)) / seconds)[seen], PULL_TO_START * steps)

    if not free:
        return {}
    return moved(least_squares(residuals, np.zeros(len(free)), bounds=(-20, 20), loss="huber", f_scale=OUTLIER).x)


def _validation(cases: list[Case], held_out: np.ndarray) -> Validation:
    workload, device, _, chips, *_ = cases[0]
    ratios = held_out / [case.seconds for case in cases]
    # The conformal rank: a new point is as likely to fall at any place among the held-out errors.
    rank = min(math.ceil(COVERAGE * (len(cases) + 1)), len(cases))
    counts = stack([each for case in cases for each in case.counts])
    ranged = model_for(workload, device, chips).ranged
    return Validation(
        device=device.name,
        workload=workload,
        chips=chips,
        points=len(cases),
        groups=len({case.group for case in cases}),
        mean_error=_rounded(abs(ratios - 1).mean()),
        spread=math.ceil(1000 * np.exp(np.sort(abs(np.log(ratios)))[rank - 1])) / 1000,
        hardware={name: float(value) for name, value in device.hardware.items() if name != "watts"},
        ranges={name: [float(pick(getattr(counts, name))) for pick in (min, max)] for name in ranged},
    )


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")
