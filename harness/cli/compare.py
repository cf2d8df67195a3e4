"""harness compare"""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

from rich.console import Console
from typer import Argument, Option

from harness.cli import flags
from harness.cli.shell import INCOMPLETE, new_app, say
from harness.leaderboard.formats import counted, number, p_equals, p_value, percent
from harness.leaderboard.statistics import ALPHA, Difference, Interval
from harness.terminal import console, plain, table

if TYPE_CHECKING:
    from harness.analysis.compare import Comparison
    from harness.analysis.games import PairResult, PairScore, Success
    from harness.analysis.gate import Gate
    from harness.analysis.people import Census
    from harness.analysis.puzzles import PuzzleComparison

app = new_app()

GATE_STATUS = {"pass": 0, "fail": 3, "too_few_tasks": 4}
MOST_ROWS = 10  # of a list of tasks
SIDE = "A run, a file of games, PATH:LABEL for a player in a folder, leaderboard or file, or humans."
GraphSuite = Annotated[
    str | None,
    Option(metavar="NAME|DIR", help="Whose graph the games were played on. A run knows its own."),
]


@app.command()
@flags.with_flags(only=flags.FILE_HINTS)
def compare(
    a: Annotated[str, Argument(metavar="A", help=SIDE)],
    b: Annotated[str, Argument(metavar="B", help=SIDE)],
    suite: GraphSuite = None,
    limit: flags.Limit = None,
    fail_if_worse: Annotated[
        float | None,
        Option(
            metavar="POINTS",
            min=0,
            max=100,
            help="For CI: pass only if A is less than this much worse than B.",
        ),
    ] = None,
    as_json: flags.Json = False,
    **hints: Any,
) -> int:
    """Test the difference between two players, or against people.

    It takes the games or the puzzles that both played.
    """
    from harness.analysis.compare import compare
    from harness.analysis.puzzles import PuzzleComparison

    found = compare(a, b, suite, flags.hints_of(hints), limit, fail_if_worse)
    if as_json:
        print(json.dumps(found.model_dump(mode="json"), indent=2, allow_nan=False))
    elif isinstance(found, PuzzleComparison):
        print_puzzles(console(), found)
    else:
        print_comparison(console(), found)
    for note in found.notes:
        say(note, "yellow")
    if found.gate:
        say(
            _verdict(found.gate),
            "green" if found.gate.outcome == "pass" else "red",
        )
        return GATE_STATUS[found.gate.outcome]
    return 0 if found.complete else INCOMPLETE


def _verdict(gate: "Gate") -> str:
    found = (
        f"The 95% interval of A - B is {_span(gate.interval, 100, 1)} points, and you allow -{gate.points:g}."
    )
    if gate.outcome != "too_few_tasks":
        return f"{'Passed' if gate.outcome == 'pass' else 'Failed: A is worse'}. {found}"
    if gate.tasks_needed is None:
        return f"Too few tasks to tell. {found} Allow more points."
    return f"Too few tasks to tell. {found} About {gate.tasks_needed:,} tasks would settle it, with results like these."


def print_puzzles(out: Console, found: "PuzzleComparison") -> None:
    from harness.analysis.puzzles import MEASURES

    out.print(
        plain(f"A is {found.a.label}, B is {found.b.label}, on {counted(found.puzzles, 'puzzle')}", "bold")
    )
    parts: list[tuple[object, Any, Any, Any]] = [("all", found.a, found.b, found)]
    parts += [
        (d, found.a.by_distance[d], found.b.by_distance[d], part) for d, part in found.by_distance.items()
    ]
    rows = [
        (
            (measure.replace("_", " "), distance),
            getattr(a, measure),
            getattr(b, measure),
            _test(tests, measure),
        )
        for measure in MEASURES
        if getattr(found, f"{measure}_p") is not None
        for distance, a, b, tests in parts
    ]
    _print_differences(out, ("measure", "distance"), rows, by_p=not found.gate)
    if found.gate:
        return
    if found.solved_p < ALPHA:
        leader = found.a if found.solved_difference > 0 else found.b
        out.print(plain(f"Significantly more solved: {leader.label}.", "green"))
    else:
        out.print("These puzzles show no significant difference in how many are solved.")


def _test(record: object, measure: str) -> Difference:
    return Difference(*(getattr(record, f"{measure}_{part}") for part in ("difference", "interval", "p")))


def _print_differences(
    out: Console,
    headings: tuple[str, str],
    rows: Sequence[tuple[tuple[object, object], float, float, Difference]],
    by_p: bool,
) -> None:
    """A table of paired tests. Each row has two cells under `headings`, the two sides' rates, and their test."""
    cells = [
        [
            *names,
            percent(a),
            percent(b),
            f"{test.mean * 100:+.1f}",
            _span(test.interval, 100, 1),
            p_value(test.p),
        ]
        for names, a, b, test in rows
    ]
    out.print(table((*headings, "A", "B", "A - B", "95% interval", "p"), cells), soft_wrap=False)
    if by_p and any((test.interval[0] <= 0 <= test.interval[1]) == (test.p < ALPHA) for *_, test in rows):
        out.print(
            "An interval and its p disagree here. The p decides, since the interval is only "
            "approximate when the sides differ on few tasks."
        )


def print_comparison(out: Console, found: "Comparison") -> None:
    """Print a comparison of games. The long lists come first, so that the result stays on the screen."""
    out.print(plain(f"A is {found.a.label}, B is {found.b.label}", "bold"))
    if found.people:
        _print_census(out, found.people)
    if found.a_faster is not None:
        _print_pairs(out, found)
    for side, other, ours in ((found.a, found.b, "a"), (found.b, found.a, "b")):
        tasks = set(getattr(found, f"only_{ours}"))
        rows = [
            [*_task(pair), pair.shortest, _won(getattr(pair, ours)), number(getattr(pair, ours).clicks, 1)]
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
            p_value(pair.p),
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
        f"\nSuccess, with each pair counted once{'' if found.complete else ' (provisional)'}", style="bold"
    )
    splits: list[tuple[str, Success]] = [("all", found)]
    if len(found.splits) > 1 and "run" in (found.a.kind, found.b.kind):
        splits[:0] = found.splits.items()
    rows = [
        ((name, number(row.pairs)), row.a_success, row.b_success, _test(row, "success"))
        for name, row in splits
    ]
    _print_differences(out, ("split", "pairs"), rows, by_p=not found.gate)
    out.print(
        f"SPL: {found.a_spl:.3f} against {found.b_spl:.3f}, a difference of {found.spl_difference:+.3f} "
        f"({p_equals(found.spl_p)})."
    )
    for side in (found.a, found.b):
        out.print(
            plain(
                f"{side.label} won {side.wins:,} of {counted(side.games, 'game')} ({side.completion_rate:.1%})."
            )
        )
    if found.gate:  # It goes by the interval, and has the last word.
        return
    if found.success_p < ALPHA:
        out.print(
            plain(
                f"Significantly more wins: {(found.a if found.success_difference > 0 else found.b).label}.",
                "green",
            )
        )
    else:
        out.print("These games show no significant difference in success.")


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
            f"t = {found.mean_difference_t:.2f}, {p_equals(found.mean_difference_p)})."
        )
    if found.a_faster is None:
        out.print("A test for each pair needs two wins a side: run with --trials.", style="dim")
        return
    if found.pair_difference_interval is not None and found.pair_difference_p is not None:
        out.print(
            f"With each pair counted once, since its trials are not independent: {found.pair_difference:+.2f} "
            f"(95% interval {_span(found.pair_difference_interval, 1, 2)}, {p_equals(found.pair_difference_p)})."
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


def _won(score: "PairScore") -> str:
    return f"{score.wins}/{score.games}"


def _clicks(score: "PairScore") -> str:
    if score.clicks is None or score.clicks_interval is None:
        return number(score.clicks, 1)
    return f"{score.clicks:.1f} ±{score.clicks_interval[1] - score.clicks:.1f}"


def _faster(pair: "PairResult") -> str:
    if pair.p is None or pair.p_corrected is None or pair.p >= ALPHA or not pair.extra_clicks:
        return ""
    side = "A" if pair.extra_clicks < 0 else "B"
    return f"{side}*" if pair.p_corrected < ALPHA else side


def _span(interval: Interval, scale: int, digits: int) -> str:
    return " to ".join(f"{end * scale:+.{digits}f}" for end in interval)
