"""harness export"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from harness.cli.shell import new_app
from harness.cli.terminal import console, plain
from harness.errors import InputError
from harness.files import replacing_file
from harness.leaderboard.folder import JSON, VIEWS
from harness.store.reader import FILE_NAMES
from harness.store.sources import games_in
from harness.suites import catalog, open_suite
from harness.training.export import examples

app = new_app()


@app.command()
def export(
    runs: Annotated[
        list[str],
        Argument(
            metavar="RUNS...",
            help="Runs, leaderboards, or PATH:LABEL. For shortest paths, run `oracle` first.",
        ),
    ],
    out: Annotated[Path, Option(metavar="FILE", help="The JSON Lines file to write.")],
    suite: Annotated[
        str | None, Option(metavar="NAME|DIR", help="Where the graph is, if it has moved.")
    ] = None,
    answer: Annotated[Literal["number", "title"] | None, Option(help="The run's own by default.")] = None,
    won_only: Annotated[bool, Option("--won-only", help="Leave out lost games.")] = False,
) -> None:
    """Write games as chat examples for training, one for each step. `datasets` loads the file."""
    found = games_in(runs)
    if out.is_dir() or out.name in (*FILE_NAMES, JSON, *VIEWS):
        raise InputError(
            f"{out} is a folder, or a file of a run or a leaderboard. Give --out a new name, such as chat.jsonl."
        )

    count = 0
    out.parent.mkdir(parents=True, exist_ok=True)
    with replacing_file(out) as file:
        for stored in found:
            run = stored.run
            home = catalog.find_by_graph(run.graph, open_suite(suite).folder if suite else run.suite_folder)
            if home is None:
                raise InputError(
                    f"The graph of {stored.folder} ({run.suite}) is not here. Give it with --suite."
                )
            for example in examples(stored, home.graph, answer):
                if example.won or not won_only:
                    file.write(example.model_dump_json(exclude_none=True).encode() + b"\n")
                    count += 1
        if not count:
            raise InputError("These runs have no such games. Play some first, or drop --won-only.")
    console().print(plain(f"Wrote {count:,} examples to {out}."))
