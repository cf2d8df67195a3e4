"""Ten times the games should take ten times as long, and no more memory."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import mkdtemp

from benchmarks.measure import HARNESS, Cost, Figure, timed
from harness.players.lookup import BASELINES

STEPS = 10


def ten_times_the_games(scratch: Path) -> Iterator[Figure]:
    few, many = (_stages(Path(mkdtemp(dir=scratch)), trials) for trials in (10, 100))
    for stage in few:
        small, large = few[stage], many[stage]
        detail = " against ".join(f"{cost.wall:.1f} s and {cost.megabytes:.0f} MB" for cost in (large, small))
        yield Figure(f"45,000 games over 4,500: {stage}", detail, large.wall / small.wall, at_most=12)


def _stages(folder: Path, trials: int) -> dict[str, Cost]:
    run = (
        *HARNESS,
        "run",
        "--model",
        "random",
        "--suite",
        "foldoc",
        "--max-steps",
        STEPS,
        "--trials",
        trials,
        "--out",
        folder / "runs",
    )
    return {
        "run": timed(*run),
        "resume": timed(*run),
        "leaderboard": timed(*HARNESS, "leaderboard", folder / "runs", "--out", folder / "site"),
        "verify": timed(*HARNESS, "verify", folder / "site" / "leaderboard.json"),
    }


def all_baselines(scratch: Path) -> Iterator[Figure]:
    run = (*HARNESS, "run", "--suite", "wikispeedia", *(f"--model={name}" for name in BASELINES))
    timed(*run, "--limit", 1, "--out", mkdtemp(dir=scratch))  # warms the caches
    cost = timed(*run, "--out", mkdtemp(dir=scratch))
    yield Figure(
        "Every baseline on Wikispeedia",
        f"{len(BASELINES)} players, 450 games each",
        cost.wall,
        "s",
        at_most=60,
    )
