"""The machine that a measurement ran on."""

import platform
import re
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import numpy as np
import psutil

from ipuperf.compiled.jit import kernel
from ipuperf.compiled.team import claim, finish, offer, share, thread_count, work_together
from ipuperf.devices import Cpu
from ipuperf.measuring.timer import time_call

STREAMED_BYTES = 2**29
STREAM_CHUNKS = 256
# Where the system does not say. Calibration makes up for both, as they only scale the constants.
ASSUMED_CLOCK_GHZ, ASSUMED_CACHE_MIB = 3.0, 32.0


def this_machine() -> Cpu:
    """A device record for the threads that the kernels use here. Measuring its bandwidth takes a second."""
    threads, frequency = thread_count(), psutil.cpu_freq()
    clock = frequency and round((frequency.max or frequency.current) / 1000, 1)
    sizes = Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size")
    cache = max((int(size.read_text().strip().removesuffix("K")) / 1024 for size in sizes), default=0)
    title = f"{_processor()}, {threads} thread{'s' * (threads > 1)}"
    return Cpu(
        name=re.sub(r"\W+", "-", title.lower()),
        title=title,
        clock_ghz=clock or ASSUMED_CLOCK_GHZ,
        cores=threads,
        cache_mib=cache or ASSUMED_CACHE_MIB,
        memory_gb_s=_read_bandwidth(),
        memory_gib=round(psutil.virtual_memory().total / 2**30, 1),
        sources={
            "clock_ghz": "the operating system" if clock else "assumed",
            "cores": "the threads in use",
            "cache_mib": "the operating system" if cache else "assumed",
            "memory_gb_s": f"measured: a sum over {STREAMED_BYTES >> 20} MiB on those threads",
            "memory_gib": "the operating system",
        },
    )


def provenance(machine: Cpu) -> dict[str, str]:
    """The columns that say where and when a timing was taken."""
    packages = [f"{name} {version(name)}" for name in ("ipuperf", "numba", "numpy")]
    return {
        "machine": f"{machine.title}, {platform.system()} {platform.machine()}",
        "versions": ", ".join([f"Python {platform.python_version()}", *packages]),
        "date": datetime.now(UTC).date().isoformat(),
    }


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    return re.sub(r"\((R|TM)\)| CPU| @.*", "", model[1]) if model else platform.processor() or platform.machine()


def _read_bandwidth() -> float:
    data, sums = np.ones(STREAMED_BYTES // 8, np.int64), np.zeros(STREAM_CHUNKS, np.int64)
    timing = time_call(lambda _: work_together(_sum_worker, STREAM_CHUNKS, data, sums), [None])
    return round(STREAMED_BYTES / timing.seconds / 1e9, 1)


@kernel
def _sum_worker(board: np.ndarray, data: np.ndarray, sums: np.ndarray) -> None:
    while True:
        chunk = claim(board)
        if chunk < 0:
            return
        start, stop = share(len(data), chunk, len(sums))
        sums[chunk] = data[start:stop].sum()
        if finish(board):
            offer(board, 0)
