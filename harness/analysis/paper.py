"""The tables of a paper: success by split, puzzles, and the effects of settings."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from harness.analysis.columns import Row, puzzle_rows, success
from harness.analysis.effects import Effect
from harness.analysis.latex import escaped, table
from harness.analysis.parts import Answered, Part, settings_of
from harness.leaderboard.boards import SPLIT_ORDER
from harness.leaderboard.formats import money, tokens
from harness.leaderboard.names import short_names, value_order, varied
from harness.leaderboard.tally import ratio
from harness.records import Header, PuzzleAnswer, Spend, digest

Item = TypeVar("Item")

SEES_GRAPH = r"$^\dagger$"


def results_table(parts: Sequence[Part]) -> str:
    by_suite = _grouped(parts, lambda part: part.run.suite)
    return "\n".join(_results(suite, alike) for suite, alike in sorted(by_suite.items()))


def _results(suite: str, parts: Sequence[Part]) -> str:
    """A row for each player and set of rules. Seeds pool, as on the leaderboard."""
    splits = _splits(parts)
    sizes = {name: max(part.plan.limit for part in alike) for name, alike in splits.items()}
    players = list(_grouped(parts, lambda part: digest(part.run.identity() | {"seed": None})).values())
    rows = []
    for place, name in _names([own[0].run for own in players]):
        own = players[place]
        cells = [
            _success([part for part in own if any(part is each for each in alike)], sizes[split])
            for split, alike in splits.items()
        ]
        spend = Spend.sum(part.tally.spend for part in own)
        per_step = ratio(spend.usage.total, sum(part.tally.steps for part in own))
        per_game = ratio(spend.cost_usd, sum(part.finished for part in own))
        bill = ["–"] * 2 if any(part.pending for part in own) else [tokens(per_step), money(per_game)]
        rows.append([name, *cells, *map(escaped, bill)])
    head = ["Player", *(f"{escaped(name)} ($n={size}$)" for name, size in sizes.items())]
    caption = rf"Games won on {escaped(suite)}, in percent, with 95\% Wilson intervals over $n$ tasks."
    return table(caption + _footnote(part.run for part in parts), [*head, "Tokens/step", "Cost/game"], rows)


def _splits(parts: Sequence[Part]) -> dict[str, list[Part]]:
    """Splits of one name stand apart if their tasks differ."""
    groups = _grouped(parts, lambda part: digest([part.split, [task.hashed() for task in part.plan.tasks]]))
    uses = Counter(alike[0].split for alike in groups.values())
    named = {
        alike[0].split + f" {key[:6]}" * (uses[alike[0].split] > 1): alike for key, alike in groups.items()
    }
    order = sorted(named, key=lambda name: (SPLIT_ORDER.get(named[name][0].split, len(SPLIT_ORDER)), name))
    return {name: named[name] for name in order}


def _success(parts: Sequence[Part], tasks: int) -> str:
    if pending := sum(part.pending for part in parts):
        return f"{pending:,} pending"
    if not (figures := success(parts)):
        return "–"
    own = max(part.plan.limit for part in parts)
    return _rate(figures, "success", "success_rate") + rf" {{\scriptsize ($n={own}$)}}" * (own < tasks)


def puzzles_table(parts: Sequence[Answered[PuzzleAnswer]]) -> str:
    tables = []
    for suite, alike in sorted(_grouped(parts, lambda part: part.run.suite).items()):
        rows = []
        for place, name in _names([part.run for part in alike], seeds=True):
            [row] = puzzle_rows(alike[place])
            if row["pending"]:
                rates = [f"{row['pending']:,} pending"] * 2
            else:
                rates = [_rate(row, measure, measure) for measure in ("first_try", "solved")]
            rows.append([name, f"{row['size']:,}", *rates])
        caption = rf"Puzzles solved on {escaped(suite)}, in percent, with 95\% Wilson intervals."
        head = ["Player", "Puzzles", "First try", "Within three tries"]
        tables.append(table(caption + _footnote(part.run for part in alike), head, rows))
    return "\n".join(tables)


def effects_table(effects: Sequence[Effect]) -> str:
    tables = []
    for alike in _grouped(effects, lambda effect: f"{effect.measure} {effect.suite}").values():
        rows = [
            [
                escaped(effect.setting),
                escaped(f"{effect.value} vs {effect.against}") + "$^*$" * bool(effect.pending),
                _difference(effect),
                "$<0.001$" if effect.p < 0.001 else f"{effect.p:.3f}",
                f"{effect.models:,}",
                f"{effect.tasks:,}",
            ]
            for effect in alike
        ]
        measure = "games won" if alike[0].measure == "success" else "puzzles solved"
        caption = (
            f"The effect of each setting on {measure} on {escaped(alike[0].suite)}, in percentage points, with "
            r"95\% intervals over tasks. Runs that differ in nothing else are paired. The sign-flip $p$ is uncorrected."
        )
        caption += " $^*$Provisional: some runs are not finished." * any(effect.pending for effect in alike)
        tables.append(table(caption, ["Setting", "Values", "Effect", "$p$", "Models", "Tasks"], rows, left=2))
    return "\n".join(tables)


def _names(runs: Sequence[Header], seeds: bool = False) -> list[tuple[int, str]]:
    """Each run's place and short name, by model and then by what varies."""
    settings = [each if seeds else each | {"seed": None} for each in settings_of(runs)]
    keys, names = ["model", *varied(settings)], short_names(settings)
    order = sorted(range(len(runs)), key=lambda n: [value_order(settings[n].get(key)) for key in keys])
    return [(n, escaped(names[n]) + SEES_GRAPH * runs[n].player.sees_graph) for n in order]


def _footnote(runs: Iterable[Header]) -> str:
    return f" {SEES_GRAPH}Sees the graph." * any(run.player.sees_graph for run in runs)


def _rate(row: Row, measure: str, column: str) -> str:
    rate, low, high = (100 * row[name] for name in (column, f"{measure}_low", f"{measure}_high"))
    return rf"{rate:.1f} {{\scriptsize [{low:.1f}, {high:.1f}]}}"


def _difference(effect: Effect) -> str:
    difference, low, high = (100 * share for share in (effect.difference, effect.low, effect.high))
    return rf"${difference:+.1f}$ {{\scriptsize $[{low:+.1f}, {high:+.1f}]$}}"


def _grouped(items: Iterable[Item], key: Callable[[Item], str]) -> dict[str, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups
