"""The one way that anything is timed."""

import time
from collections.abc import Callable, Sequence
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np

LEAST_CALLS = 5
METHOD = "median wall time of the public call after warm-up, each call from the next source"


class Timing(NamedTuple):
    seconds: float  # the median
    spread: float  # the interquartile range, in seconds
    first_seconds: float  # the first call, which the median leaves out


def time_call(
    call: Callable[[Any], Any],
    arguments: Sequence[Any],
    budget: float = 0.25,
    sync: Callable[[], Any] = lambda: None,
    clock: Callable[[], float] = time.perf_counter,
) -> Timing:
    """Time ``call`` on each argument in turn: one round to warm up, then whole rounds for ``budget`` seconds.

    ``sync`` waits for work that the call only launches.
    """
    upcoming = cycle(arguments)

    def once() -> float:
        argument = next(upcoming)
        start = clock()
        call(argument)
        sync()
        return clock() - start

    first, *_ = (once() for _ in arguments)
    samples: list[float] = []
    deadline = clock() + budget
    while len(samples) < LEAST_CALLS or clock() < deadline:
        samples.extend(once() for _ in arguments)
    lower, median, upper = np.percentile(samples, [25, 50, 75])
    return Timing(float(median), float(upper - lower), first)
