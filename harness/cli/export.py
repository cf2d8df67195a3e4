"""harness export"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from harness.cli.shell import new_app
from harness.errors import InputError
from harness.files import replacing_file
from harness.leaderboard.folder import JSON, VIEWS
from harness.store.kinds import FILE_NAMES
from harness.store.parts import distinct
from harness.store.reader import open_source
from harness.suites import catalog, open_suite
from harness.terminal import console, plain
from harness.training.export import Naming, examples
from harness.training.rows import Format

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
    format: Annotated[
        Format,
        Option(
            metavar="KIND",
            help="messages or prompt-completion for SFT, preference for DPO, prompt-only for GRPO.",
        ),
    ] = "messages",
    answer: Annotated[
        Naming | None, Option(metavar="HOW", help="number, title or likelihood. The run's own by default.")
    ] = None,
    won_only: Annotated[bool, Option("--won-only", help="Leave out lost games.")] = False,
) -> None:
    """Write games as training data, with a row for each step. `datasets` loads the file."""
    found = distinct(part for name in runs for part in open_source(name).need_games())
    if out.is_dir() or out.name in (*FILE_NAMES, JSON, *VIEWS):
        raise InputError(
            f"{out} is a folder, or a file of a run or a leaderboard. Give --out a new name, such as chat.jsonl."
        )

    count, are_plain = 0, set()
    out.parent.mkdir(parents=True, exist_ok=True)
    with replacing_file(out) as file:
        for part in found:
            run = part.run
            home = catalog.find_by_graph(run.graph, open_suite(suite).folder if suite else run.suite_folder)
            if home is None:
                raise InputError(
                    f"The graph of {part.folder} ({run.suite}) is not here. Give it with --suite."
                )
            for example in examples(part, home.graph, answer, format):
                are_plain.add(isinstance(example.prompt, str))
                if example.won or not won_only:
                    file.write(example.model_dump_json(exclude_none=True).encode() + b"\n")
                    count += 1
        if len(are_plain) > 1:
            raise InputError(
                "Runs by likelihood give plain text and the others give messages, which no trainer takes "
                "together. Give --answer, or export them apart."
            )
        if not count:
            fix = ", or drop --won-only" if won_only else ""
            raise InputError(f"These runs have no move that gives such a row. Play more games first{fix}.")
    console().print(plain(f"Wrote {count:,} examples to {out}."))
