"""The tables of a paper: success by split, puzzles, and the effects of settings."""

from collections import Counter
from collections.abc import Iterable, Sequence

from harness.analysis.effects import Effect, by_suite
from harness.analysis.latex import escaped, table
from harness.analysis.settings import settings_of
from harness.leaderboard.boards import grouped, split_order
from harness.leaderboard.columns import capitalized, shown_metrics
from harness.leaderboard.formats import NONE, p_value
from harness.leaderboard.groups import WHY_APART
from harness.leaderboard.metrics import GAME_METRICS, PUZZLE_METRICS, Metric
from harness.leaderboard.names import short_names, value_order, varied
from harness.leaderboard.scores import Figures, GameScore, PuzzleScore, spend_columns
from harness.leaderboard.tally import Tally
from harness.records import Header, digest
from harness.store.parts import AnyPart
from harness.store.reader import player_key

SEES_GRAPH = r"$^\dagger$"


def results_table(parts: Sequence[AnyPart]) -> str:
    return "\n".join(map(_results, by_suite(parts)))


def _results(parts: Sequence[AnyPart]) -> str:
    """A row for each player and set of rules, with its success by split and its other metrics over them all.

    Seeds pool, as on the leaderboard.
    """
    splits = _splits(parts)
    sizes = {name: max(part.run.plan.limit for part in alike) for name, alike in splits.items()}
    players = grouped(parts, lambda part: player_key(part.run))
    overall = [GameScore.of(Tally.pooled([part.tally for part in own])).columns() for own in players]
    metrics = shown_metrics(GAME_METRICS, overall)
    rows = []
    for place, name in _names([own[0].run for own in players]):
        cells = [
            _success([part for part in players[place] if part in splits[split]], sizes[split])
            for split in splits
        ]
        rows.append([name, *cells, *(escaped(metric.shown(overall[place])) for metric in metrics)])
    head = ["Player", *(f"{escaped(name)} ($n={size}$)" for name, size in sizes.items()), *_headings(metrics)]
    caption = (
        rf"Games won on {escaped(parts[0].run.suite)}, in percent, with 95\% Wilson intervals over $n$ tasks."
    )
    if len(splits) > 1:
        caption += " The other columns are of all splits together."
    if parts[0].run.player.is_outside:
        caption += f" {WHY_APART}"
    return table(caption + _footnote(part.run for part in parts), head, rows)


def _splits(parts: Sequence[AnyPart]) -> dict[str, list[AnyPart]]:
    """The parts by the name of their split. Splits of one name stand apart if their tasks differ."""

    def key(part: AnyPart) -> str:
        return digest([part.run.split, [task.hashed() for task in part.run.plan.tasks]])

    groups = sorted(grouped(parts, key), key=lambda alike: (split_order(alike[0].run.split), key(alike[0])))
    uses = Counter(alike[0].run.split for alike in groups)
    named = {}
    for alike in groups:
        split = alike[0].run.split
        named[split if uses[split] == 1 else f"{split} {key(alike[0])[:6]}"] = alike
    return named


def _success(parts: Sequence[AnyPart], tasks: int) -> str:
    if not parts:
        return NONE
    tally = Tally.pooled([part.tally for part in parts])
    cell = _with_interval(GAME_METRICS[0], GameScore.of(tally).columns(), tally.pending)
    return (
        rf"{cell} {{\scriptsize ($n={len(tally.asked)}$)}}"
        if len(tally.asked) < tasks and not tally.pending
        else cell
    )


def puzzles_table(parts: Sequence[AnyPart]) -> str:
    tables = []
    for alike in by_suite(parts):
        scores = [
            PuzzleScore.of(p.tally, p.run.player).columns() | spend_columns(p.tally.spend) for p in alike
        ]
        rates, others = PUZZLE_METRICS[:2], shown_metrics(PUZZLE_METRICS[1:], scores)
        rows = []
        for place, name in _names([part.run for part in alike], seeds=True):
            figures = scores[place]
            cells = [_with_interval(metric, figures, alike[place].tally.pending) for metric in rates]
            rows.append(
                [name, f"{figures['size']:,}", *cells, *(escaped(each.shown(figures)) for each in others)]
            )
        caption = rf"Puzzles solved on {escaped(alike[0].run.suite)}, in percent, with 95\% Wilson intervals."
        head = ["Player", "Puzzles", *_headings([*rates, *others])]
        tables.append(table(caption + _footnote(part.run for part in alike), head, rows))
    return "\n".join(tables)


def effects_table(effects: Sequence[Effect]) -> str:
    tables = []
    for alike in grouped(effects, lambda effect: (effect.measure, effect.suite)):
        rows = [
            [
                escaped(effect.setting),
                escaped(f"{effect.value} vs {effect.against}") + ("$^*$" if effect.pending else ""),
                _difference(effect),
                f"${p_value(effect.p)}$",
                f"{effect.models:,}",
                f"{effect.tasks:,}",
            ]
            for effect in alike
        ]
        measure = "games won" if alike[0].measure == "success" else "puzzles solved"
        caption = (
            f"The effect of each setting on {measure} on {escaped(alike[0].suite)}, in percentage points, with "
            r"95\% intervals over tasks. Runs that differ in nothing else are paired. The $p$ is uncorrected."
        )
        if any(effect.pending for effect in alike):
            caption += " $^*$Provisional: some runs are not finished."
        tables.append(table(caption, ["Setting", "Values", "Effect", "$p$", "Models", "Tasks"], rows, left=2))
    return "\n".join(tables)


def _names(runs: Sequence[Header], seeds: bool = False) -> list[tuple[int, str]]:
    """Each run's place and short name, by model and then by what varies."""
    settings = settings_of(runs, seeds)
    keys, names = ["model", *varied(settings)], short_names(settings)
    order = sorted(range(len(runs)), key=lambda n: [value_order(settings[n].get(key)) for key in keys])
    return [(n, escaped(names[n]) + (SEES_GRAPH if runs[n].player.sees_graph else "")) for n in order]


def _footnote(runs: Iterable[Header]) -> str:
    return f" {SEES_GRAPH}Sees the graph." if any(run.player.sees_graph for run in runs) else ""


def _headings(metrics: Iterable[Metric]) -> list[str]:
    return [escaped(capitalized(metric.heading).replace(" /", "/")) for metric in metrics]


def _with_interval(metric: Metric, figures: Figures, pending: int) -> str:
    if pending:
        return f"{pending:,} pending"
    names = (metric.name, f"{metric.interval_name}_low", f"{metric.interval_name}_high")
    rate, low, high = (escaped(metric.format(figures[name]).removesuffix("%")) for name in names)
    return rf"{rate} {{\scriptsize [{low}, {high}]}}"


def _difference(effect: Effect) -> str:
    difference, low, high = (100 * share for share in (effect.difference, effect.low, effect.high))
    return rf"${difference:+.1f}$ {{\scriptsize $[{low:+.1f}, {high:+.1f}]$}}"
