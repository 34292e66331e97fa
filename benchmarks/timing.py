"""Timing two pieces of work side by side. Peak memory needs a POSIX system."""

import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median

# A child starts with its parent's peak, so commands are started from this small process.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
IMPORTS = "import numpy, scipy, pydicom"
RSS_UNIT_BYTES = 1 if sys.platform == "darwin" else 1024


@dataclass(frozen=True)
class Run:
    """`peak_mb` is that of the largest process."""

    seconds: float
    peak_mb: float


def command(*arguments: object) -> Run:
    said = subprocess.check_output([sys.executable, "-c", LAUNCHER, *map(str, arguments)], text=True)
    seconds, peak = map(float, said.split())
    return Run(seconds, peak * RSS_UNIT_BYTES / 1e6)


def liverus(*arguments: object) -> Run:
    return command(sys.executable, "-m", "liverus", *arguments)


def quickest(work: Callable[[], Run]) -> Run:
    return min((work() for _ in range(3)), key=lambda one: one.seconds)


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def in_turn(*works: Callable[[], object], rounds: int = 7) -> list[float]:
    """The median seconds of each. They take turns, so that all meet the same disturbances."""
    seconds: list[list[float]] = [[] for _ in works]
    for _ in range(rounds + 1):
        for work, times in zip(works, seconds, strict=True):
            times.append(timed(work))
    return [median(times[1:]) for times in seconds]


def show(
    work: str, seconds: float, against: str, other_seconds: float, limit: float, remark: str = ""
) -> None:
    ratio = seconds / other_seconds
    print(
        f"{work:<34}{seconds * 1e3:>10.1f} ms  {against:<22}{other_seconds * 1e3:>10.1f} ms  "
        f"ratio {ratio:6.3f} (limit {limit:.3g}: {'met' if ratio <= limit else 'MISSED'})  {remark}",
        flush=True,
    )
