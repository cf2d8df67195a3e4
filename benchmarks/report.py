"""A report on ten times the runs should take at most twelve times as long."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import mkdtemp

import harness
from benchmarks.measure import HARNESS, Figure, timed


def ten_times_the_runs(scratch: Path) -> Iterator[Figure]:
    """Each run is a player of its own, and one setting has 100 values: the most effects that 100 runs can have."""
    folders = [scratch / "report-runs" / str(links) for links in range(20, 120)]
    for folder in folders:
        harness.run(
            "random", suite="foldoc", limit=50, max_links=int(folder.name), out=folder, progress=False
        )
    report = (*HARNESS, "report", "--embedding-model", "none", "--out")
    few, many = (timed(*report, mkdtemp(dir=scratch), *some) for some in (folders[:10], folders))
    yield Figure(
        "A report on 100 runs over one on 10, in CPU time",
        " against ".join(f"{cost.cpu:.1f} s and {cost.megabytes:.0f} MB" for cost in (many, few)),
        many.cpu / few.cpu,
        at_most=12,
    )
    yield Figure(
        "The same in wall time", f"{many.wall:.1f} s against {few.wall:.1f}", many.wall / few.wall, at_most=12
    )
