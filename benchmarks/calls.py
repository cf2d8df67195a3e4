"""What a hosted call costs the client, how many can be in flight, and how quickly the command starts."""

import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from tempfile import mkdtemp

from benchmarks import server
from benchmarks.measure import HARNESS, Cost, Figure, timed

HERE = Path(__file__).parent
AT_ONCE, STEPS = 64, (2, 30)


def cpu_per_call(scratch: Path) -> Iterator[Figure]:
    with server.running() as instant:
        requests = []

        def milliseconds(play: Callable[[int], Cost], rounds: int = 3) -> float:
            """The slope between a short run and a long one leaves the start-up out."""
            slopes: list[float] = []
            for _ in range(rounds):
                (short, few), (long, many) = ((play(steps), instant.report()) for steps in STEPS)
                slopes.append((long.cpu - short.cpu) / (many["calls"] - few["calls"]) * 1000)
                requests.append(json.dumps(many["last"]))
            return median(slopes)

        ours = milliseconds(lambda steps: _run(scratch, instant, "hard", AT_ONCE, steps, limit=AT_ONCE))
        bare_loop = (sys.executable, HERE / "bare_loop.py", requests[0], AT_ONCE)
        bare = milliseconds(lambda steps: timed(*bare_loop, steps, **instant.environment))
        yield Figure(
            "CPU per call, over a bare loop", f"{ours:.2f} ms against {bare:.2f} ms", ours / bare, at_most=1.3
        )
        if find_spec("inspect_ai"):
            theirs = milliseconds(lambda steps: _inspect(scratch, instant, steps), rounds=1)
            yield Figure("inspect-ai's CPU per call, over a bare loop", f"{theirs:.2f} ms", theirs / bare)


def many_at_once(scratch: Path) -> Iterator[Figure]:
    with server.running(delay=1) as slow:
        _run(
            scratch, slow, "hard", 256, 30, limit=64, trials=8
        )  # two games in each place, one after the other
        seen = slow.report()
    rate = seen["calls"] / seen["seconds"]
    detail = f"{rate:.1f} calls a second of 256, from the first request to the last reply"
    yield Figure("256 games at once, 1 s replies", detail, rate / 256 * 100, "% of the limit", at_least=90)


def four_vendors(scratch: Path) -> Iterator[Figure]:
    with ExitStack() as stack:
        vendors = [stack.enter_context(server.running(delay)) for delay in (0.1, 0.2, 0.3, 0.4)]
        models = [f"--model=gpt-5-mini?base_url={each.environment['OPENAI_BASE_URL']}" for each in vendors]
        run = (*HARNESS, "run", "--suite=foldoc", "--split=hard", "--limit=32", "--max-cost=100")
        slowest, all_four = (
            timed(*run, *some, "--out", mkdtemp(dir=scratch), OPENAI_API_KEY="none").wall
            for some in (models[-1:], models)
        )
    detail = f"{all_four:.1f} s against {slowest:.1f} s"
    yield Figure("Four vendors, over the slowest alone", detail, all_four / slowest, at_most=1.2)


def start_up(scratch: Path) -> Iterator[Figure]:
    with server.running() as instant:

        def seconds(play: Callable[[], Cost]) -> float:
            """From the start of the command to its first request."""
            waits: list[float] = []
            for _ in range(5):
                began = time.time()
                play()
                waits.append(instant.report()["first"] - began)
            return median(waits)

        ours = seconds(lambda: _run(scratch, instant, "hard", AT_ONCE, 1, limit=AT_ONCE))
        yield Figure("Time to the first call", "the median of five", ours, "s")
        if find_spec("inspect_ai"):
            theirs = seconds(lambda: _inspect(scratch, instant, 1))
            yield Figure("The same, sooner than inspect-ai", f"{theirs:.2f} s", theirs / ours, at_least=1)


def _run(
    scratch: Path, to: server.Server, split: str, at_once: int, steps: int, limit: int, trials: int = 1
) -> Cost:
    flags = f"--model gpt-5-mini --suite foldoc --split {split} --limit {limit} --trials {trials} --max-steps {steps}"
    return timed(
        *HARNESS,
        "run",
        *flags.split(),
        "--concurrency",
        at_once,
        "--out",
        mkdtemp(dir=scratch),
        **to.environment,
    )


def _inspect(scratch: Path, to: server.Server, steps: int) -> Cost:
    flags = f"--model openai/gpt-5-mini --limit {AT_ONCE} --max-connections {AT_ONCE} --display none"
    games = f"-T suite=foldoc -T split=hard -T max_steps={steps}"
    command = f"-m inspect_ai eval harness/wikirace {flags} {games}".split()
    return timed(sys.executable, *command, "--log-dir", scratch, **to.environment)
