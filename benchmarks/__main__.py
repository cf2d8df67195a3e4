"""Run the benchmarks, and exit with 1 if a goal is missed."""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks import calls, decide, engine, ingest, likelihood, local, maps, puzzles, report, scale, text

BENCHMARKS = {
    "calls": calls.cpu_per_call,
    "at-once": calls.many_at_once,
    "vendors": calls.four_vendors,
    "start-up": calls.start_up,
    "cold": engine.cold_games,
    "distances": engine.distances,
    "environment": engine.environment,
    "map": maps.drawing,
    "map-players": maps.simple_players,
    "scale": scale.ten_times_the_games,
    "report": report.ten_times_the_runs,
    "text": text.a_million_pages,
    "ingest": ingest.every_format,
    "ingest-large": ingest.ten_times_the_links,
    "baselines": scale.all_baselines,
    "local": local.local_model,
    "likelihood": likelihood.against_lm_eval,
    "decide": decide.simulated_players,
    "puzzles": puzzles.puzzles_against_games,
}


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"of {', '.join(BENCHMARKS)}; all by default"
    )
    parser.add_argument("--scratch", type=Path, help="a folder that keeps the generated files for next time")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {unknown.pop()}")
    missed = False
    with tempfile.TemporaryDirectory() as temporary:
        scratch = (arguments.scratch or Path(temporary)).resolve()
        scratch.mkdir(parents=True, exist_ok=True)
        for name in arguments.names or BENCHMARKS:
            for figure in BENCHMARKS[name](scratch):
                print(figure, flush=True)
                missed |= not figure.holds
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
