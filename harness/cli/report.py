"""harness report"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from harness.cli import flags
from harness.cli.compare import GraphSuite
from harness.cli.shell import INCOMPLETE, new_app, say

app = new_app()


@app.command()
@flags.with_flags(only=flags.FILE_HINTS)
def report(
    runs: Annotated[
        list[str],
        Argument(
            metavar="RUNS...", help="Runs, leaderboards, files of games, PATH:LABEL, or the word humans."
        ),
    ],
    out: Annotated[
        Path, Option(metavar="DIR", help="Gets index.html, figures/ (SVG, PDF, CSV) and tables/ (LaTeX).")
    ],
    suite: GraphSuite = None,
    limit: flags.Limit = None,
    task: Annotated[
        str | None, Option(metavar="ID|PAIR", help="The task to draw, such as hard-007 or 'Cat -> Dog'.")
    ] = None,
    link_positions: Annotated[
        Path | None, Option(metavar="FILE", help="Where links stand on their pages: source, target, x, y.")
    ] = None,
    embedding_model: Annotated[
        str, Option(metavar="NAME|DIR|none", help="The sentence-transformers model for title similarity.")
    ] = "all-MiniLM-L6-v2",
    episodes: Annotated[
        bool, Option("--episodes", help="Also write people's and imported games as episode records.")
    ] = False,
    **hints: Any,
) -> int:
    """Say where each player's games are lost, and chart it beside other players and people."""
    from harness.analysis.report.page import INDEX, write_report
    from harness.analysis.report.subject import prepare

    model = None if embedding_model == "none" else embedding_model
    subject = prepare(runs, suite, link_positions, task, model, flags.hints_of(hints), limit)
    for note in subject.notes:
        say(note, "yellow")
    say(f"Drawing {sum(len(side.episodes) for side in subject.sides):,} games.", "dim")
    for figure in write_report(subject, out, episodes):
        if not figure.files:
            say(f"Left out: {figure.chart.title}. {figure.remark}", "dim")
    print(out / INDEX)
    return INCOMPLETE if any(side.pending for side in subject.sides) else 0
