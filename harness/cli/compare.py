"""harness compare"""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

from rich.console import Console
from typer import Argument, Option

from harness.cli import flags
from harness.cli.shell import INCOMPLETE, new_app, say
from harness.cli.terminal import console, percent, plain, table
from harness.ingest.hints import Hints
from harness.leaderboard.formats import counted, number
from harness.leaderboard.statistics import ALPHA, Interval

if TYPE_CHECKING:
    from harness.analysis.compare import Comparison
    from harness.analysis.people import Census
    from harness.analysis.puzzles import PuzzleComparison
    from harness.analysis.statistics import PairResult, Score, Success

app = new_app()

MOST_ROWS = 10  # of a list of tasks
PUZZLE_MEASURES = ("solved", "first_try", "probability")
SIDE = "A run, a file of games, PATH:LABEL for a player in a folder, leaderboard or file, or humans."
GraphSuite = Annotated[
    str | None,
    Option(metavar="NAME|DIR", help="Whose graph the games were played on. A run knows its own."),
]


@app.command()
def compare(
    a: Annotated[str, Argument(metavar="A", help=SIDE)],
    b: Annotated[str, Argument(metavar="B", help=SIDE)],
    suite: GraphSuite = None,
    columns: flags.Columns = None,
    skip_bad_rows: flags.SkipBadRows = False,
    as_json: flags.Json = False,
) -> int:
    """Test the difference between two players, on the games or the puzzles that both played."""
    from harness.analysis.compare import compare
    from harness.analysis.puzzles import PuzzleComparison

    found = compare(a, b, suite, Hints.of(columns, skip_bad_rows))
    if as_json:
        print(json.dumps(found.model_dump(mode="json"), indent=2, allow_nan=False))
    elif isinstance(found, PuzzleComparison):
        print_puzzles(console(), found)
    else:
        print_comparison(console(), found)
    for note in found.notes:
        say(note, "yellow")
    return 0 if found.complete else INCOMPLETE


def print_puzzles(out: Console, found: "PuzzleComparison") -> None:
    out.print(
        plain(f"A is {found.a.label}, B is {found.b.label}, on {counted(found.puzzles, 'puzzle')}", "bold")
    )
    parts = [("all", found.a, found.b, found)]
    rows = [
        [
            measure.replace("_", " "),
            distance,
            percent(getattr(a, measure)),
            percent(getattr(b, measure)),
            f"{getattr(lead, f'{measure}_difference') * 100:+.1f}",
            _span(getattr(lead, f"{measure}_interval") or (-1, 1), 100, 1),
            _p(getattr(lead, f"{measure}_p")),
        ]
        for measure in PUZZLE_MEASURES
        if getattr(found, f"{measure}_p") is not None
        for distance, a, b, lead in (
            *parts,
            *(
                (d, found.a.by_distance[d], found.b.by_distance[d], part)
                for d, part in found.by_distance.items()
            ),
        )
    ]
    out.print(table(("measure", "distance", "A", "B", "A - B", "95% interval", "p"), rows), soft_wrap=False)
    _print_disagreement(
        out,
        (
            (getattr(lead, f"{measure}_interval"), getattr(lead, f"{measure}_p"))
            for measure in PUZZLE_MEASURES
            for lead in (found, *found.by_distance.values())
        ),
    )
    if found.solved_p < ALPHA:
        leader = found.a if found.solved_difference > 0 else found.b
        out.print(plain(f"Significantly more solved: {leader.label}.", "green"))
    else:
        out.print("These puzzles show no significant difference in how many are solved.")


def print_comparison(out: Console, found: "Comparison") -> None:
    """The long lists come first, so that the result is what stays on the screen."""
    out.print(plain(f"A is {found.a.label}, B is {found.b.label}", "bold"))
    if found.people:
        _print_census(out, found.people)
    if found.a_faster is not None:
        _print_pairs(out, found)
    for side, other, ours in ((found.a, found.b, "a"), (found.b, found.a, "b")):
        tasks = set(getattr(found, f"only_{ours}"))
        rows = [
            [*_task(pair), pair.shortest, _won(score := getattr(pair, ours)), number(score.clicks, 1)]
            for pair in found.by_pair
            if pair.task_id in tasks
        ]
        if rows:
            out.print(plain(f"\nWon by {side.label}, never by {other.label}: {len(rows):,}", "bold"))
            out.print(
                table(("task", "pair", "shortest", "won", "clicks"), rows[:MOST_ROWS], left=(0, 1)),
                soft_wrap=False,
            )
            _print_rest(out, len(rows))
    _print_success(out, found)
    _print_clicks(out, found)


def _print_rest(out: Console, rows: int) -> None:
    if rows > MOST_ROWS:
        out.print(f"And {rows - MOST_ROWS:,} more, which --json lists.", style="dim")


def _print_census(out: Console, census: "Census") -> None:
    games = census.finished + census.unfinished
    out.print(
        f"\nPeople's games: {games:,} ({census.finished:,} finished), of which {census.left_out:,} are left out",
        style="bold",
    )
    rows = [[odd.description, number(odd.finished), number(odd.unfinished), odd.action] for odd in census.odd]
    out.print(
        table(("odd games", "finished", "unfinished", "what was done"), rows, left=(0, 3)), soft_wrap=False
    )


def _print_pairs(out: Console, found: "Comparison") -> None:
    out.print("\nMean clicks in won games, with 95% intervals, by the size of the difference", style="bold")
    pairs = sorted(found.by_pair, key=lambda pair: (pair.extra_clicks is None, -abs(pair.extra_clicks or 0)))
    rows = [
        [
            _task(pair)[1],
            _won(pair.a),
            _clicks(pair.a),
            _won(pair.b),
            _clicks(pair.b),
            _p(pair.p),
            _faster(pair),
        ]
        for pair in pairs[:MOST_ROWS]
    ]
    out.print(
        table(("pair", "A won", "A clicks", "B won", "B clicks", "p", "faster"), rows, left=(0, 6)),
        soft_wrap=False,
    )
    _print_rest(out, len(pairs))
    out.print("* also after Holm's correction", style="dim")


def _print_success(out: Console, found: "Comparison") -> None:
    out.print(
        "\nSuccess, with each pair counted once" + " (provisional)" * (not found.complete), style="bold"
    )
    splits: list[tuple[str, Success]] = [("all", found)]
    if len(found.splits) > 1 and "run" in (found.a.kind, found.b.kind):
        splits[:0] = found.splits.items()
    rows = [
        [
            name,
            number(row.pairs),
            percent(row.a_success),
            percent(row.b_success),
            f"{row.success_difference * 100:+.1f}",
            _span(row.success_interval, 100, 1),
            _p(row.success_p),
        ]
        for name, row in splits
    ]
    out.print(table(("split", "pairs", "A", "B", "A - B", "95% interval", "p"), rows), soft_wrap=False)
    _print_disagreement(out, ((row.success_interval, row.success_p) for _, row in splits))
    out.print(
        f"SPL: {found.a_spl:.3f} against {found.b_spl:.3f}, a difference of {found.spl_difference:+.3f} "
        f"(p {_p(found.spl_p)})."
    )
    for side in (found.a, found.b):
        out.print(
            plain(
                f"{side.label} won {side.wins:,} of {counted(side.games, 'game')} ({side.completion_rate:.1%})."
            )
        )
    if found.success_p < ALPHA:
        out.print(
            plain(
                f"Significantly more wins: {(found.a if found.success_difference > 0 else found.b).label}.",
                "green",
            )
        )
    else:
        out.print("These games show no significant difference in success.")


def _print_disagreement(out: Console, tests: Iterable[tuple[Interval | None, float | None]]) -> None:
    if any(span and p is not None and (span[0] <= 0 <= span[1]) == (p < ALPHA) for span, p in tests):
        out.print(
            "An interval and its p disagree here. The p decides, since the interval is only "
            "approximate when the sides differ on few tasks."
        )


def _print_clicks(out: Console, found: "Comparison") -> None:
    out.print("\nClicks in won games, on matched samples", style="bold")
    if found.mean_difference is None:
        out.print("No pair was won by both.")
        return
    line = f"A - B: {found.mean_difference:+.2f} over {found.matched_games:,} matched games"
    if found.mean_difference_interval is None or found.mean_difference_p is None:
        out.print(f"{line}. The difference does not vary, so there is no t-test.")
    else:
        out.print(
            f"{line} (95% interval {_span(found.mean_difference_interval, 1, 2)}, "
            f"t = {found.mean_difference_t:.2f}, p = {found.mean_difference_p:.2g})."
        )
    if found.a_faster is None:
        out.print("A test for each pair needs two wins a side: run with --trials.", style="dim")
        return
    if found.pair_difference_interval is not None:
        out.print(
            f"With each pair counted once, since its trials are not independent: {found.pair_difference:+.2f} "
            f"(95% interval {_span(found.pair_difference_interval, 1, 2)}, p = {found.pair_difference_p:.2g})."
        )
    tested = sum(pair.p is not None for pair in found.by_pair)
    out.print(
        plain(
            f"Faster, of {tested:,} pairs tested: {found.a.label} on {found.a_faster}, {found.b.label} on "
            f"{found.b_faster} (after Holm's correction {found.a_faster_corrected} and {found.b_faster_corrected})."
        )
    )


def _task(pair: "PairResult") -> tuple[str, str]:
    titles = f"{pair.source} -> {pair.target}"
    return "-" if pair.task_id == titles else pair.task_id, titles


def _won(score: "Score") -> str:
    return f"{score.wins}/{score.games}"


def _clicks(score: "Score") -> str:
    if score.clicks is None or score.clicks_interval is None:
        return number(score.clicks, 1)
    return f"{score.clicks:.1f} ±{score.clicks_interval[1] - score.clicks:.1f}"


def _faster(pair: "PairResult") -> str:
    if pair.p is None or pair.p_corrected is None or pair.p >= ALPHA or not pair.extra_clicks:
        return ""
    return ("A" if pair.extra_clicks < 0 else "B") + "*" * (pair.p_corrected < ALPHA)


def _span(interval: Interval, scale: int, digits: int) -> str:
    return " to ".join(f"{end * scale:+.{digits}f}" for end in interval)


def _p(p: float | None) -> str:
    return "-" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"
