"""harness probe"""

import json
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Option

from harness.background import run_in_background
from harness.cli import flags
from harness.cli.dry_run import print_previews
from harness.cli.shell import INCOMPLETE, new_app, say
from harness.job import Job
from harness.pairs import KINDS
from harness.players.lookup import key_values
from harness.preview import preview_probes
from harness.probe import ProbeResult, Probes
from harness.progress import Progress
from harness.terminal import console, dollars, percent, table

app = new_app()

HEADERS = ("model", "F1", "95% interval", *(kind.replace("_", " ") for kind in KINDS), "no answer", "cost")


@app.command()
def probe(
    model: Annotated[
        list[str], Option("--model", "-m", metavar="M", help="As for `harness run`, but no baseline.")
    ],
    suite: flags.SuiteName = None,
    size: Annotated[int, Option(metavar="N", min=len(KINDS), help="Pairs to ask about.")] = 1000,
    seed: flags.Seed = 0,
    out: flags.Out = Path("runs"),
    as_json: flags.Json = False,
    options: flags.Options = None,
    base_url: flags.BaseUrl = None,
    concurrency: flags.Concurrency = None,
    rpm: flags.Rpm = None,
    max_cost: flags.MaxCost = None,
    dry_run: flags.DryRun = False,
) -> int:
    """Ask a model which pages link to which: its knowledge of the graph, apart from its planning."""
    given = {name: value for name, value in locals().items() if name not in ("as_json", "size", "dry_run")}
    job = Job.of(**given | {"options": key_values(options or [])})
    if dry_run:
        print_previews(list(preview_probes(job, size)), as_json)
        return 0
    with ExitStack() as files:
        probes = Probes(job, size, files)
        with Progress(probes.status) as display:
            run_in_background(probes.run(), display.refresh)
    results = [prober.result() for prober in probes.probers]

    if as_json:
        print(json.dumps({"results": [result.model_dump(mode="json") for result in results]}, indent=2))
    else:
        console().print(table(HEADERS, map(_cells, results)), soft_wrap=False)
        console().print(f"\nF1 for real links, and the accuracy on each kind of pair, in {results[0].suite}.")
    for result in results:
        if result.pending:
            say(
                f"{result.model}: {result.note} {result.pending:,} pairs are pending: run this again.",
                "yellow",
            )
    return INCOMPLETE if any(result.pending for result in results) else 0


def _cells(result: ProbeResult) -> list[object]:
    if (found := result.knowledge) is None:
        return [
            result.model,
            "-",
            f"{result.pending} pending",
            *"-" * (len(KINDS) + 1),
            dollars(result.spend.cost_usd),
        ]
    low, high = found.f1_interval
    accuracy = [percent(found.accuracy.get(kind), 0) for kind in KINDS]
    return [
        result.model,
        f"{found.f1:.3f}",
        f"{low:.3f}-{high:.3f}",
        *accuracy,
        found.no_answer,
        dollars(result.spend.cost_usd),
    ]
