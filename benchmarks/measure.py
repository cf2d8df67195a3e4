"""Timing a command, and reporting a figure against its goal."""

import os
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

HARNESS = (sys.executable, "-m", "harness")
# A child inherits its parent's peak memory, so a small process in between starts it and reports on it.
WATCH = (
    "import os, sys; _, status, used = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0);"
    "print(used.ru_utime + used.ru_stime, used.ru_maxrss, file=open(sys.argv[1], 'w'), flush=True);"
    "sys.exit(status != 0)"
)


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float
    out: str


class Figure(NamedTuple):
    work: str
    detail: str
    value: float
    unit: str = "x"
    at_least: float | None = None
    at_most: float | None = None

    @property
    def holds(self) -> bool:
        return (self.at_least or 0) <= self.value <= (self.at_most or float("inf"))

    def __str__(self) -> str:
        goal = f">= {self.at_least:,g}" if self.at_least else f"<= {self.at_most:,g}" if self.at_most else ""
        verdict = f" (goal {goal}: {'holds' if self.holds else 'MISSED'})" if goal else ""
        return f"{self.work}: {self.value:,.{0 if self.value >= 100 else 2}f} {self.unit}{verdict}\n    {self.detail}"


def timed(*command: object, **environment: str) -> Cost:
    with tempfile.NamedTemporaryFile("r") as report:
        began = time.perf_counter()
        watched = [sys.executable, "-S", "-c", WATCH, report.name, *map(str, command)]
        done = subprocess.run(watched, capture_output=True, text=True, env=os.environ | environment)
        wall = time.perf_counter() - began
        if done.returncode:
            raise RuntimeError(f"{command} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
        cpu, peak = map(float, report.read().split())
    return Cost(wall, cpu, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024), done.stdout)
