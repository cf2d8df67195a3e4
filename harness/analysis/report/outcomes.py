"""Who wins, in how many clicks, and what each varied setting does."""

import math
from collections import Counter
from collections.abc import Mapping
from itertools import accumulate
from statistics import fmean

import numpy as np
from matplotlib.figure import Figure

from harness.analysis.effects import Effect
from harness.analysis.games import Pair, by_pair, won_clicks
from harness.analysis.report import chart as draw
from harness.analysis.report.chart import Drawn, Key, Missing, Rows, chart, fitted, keys_of
from harness.analysis.report.drawing import MUTED, percents
from harness.analysis.report.means import Bound, bounded_mean, shares
from harness.analysis.report.subject import Subject
from harness.analysis.sides import Side

LAST_STEP = 30  # unless a run may go on for longer
MOST_PAIRS, PAIRS_DOWN = 80, 20  # drawn in all, and in a tile
MOST_EFFECTS = 24
ENDINGS = {
    "reached": Key("reached the target", draw.GREEN),
    "step_limit": Key("ran out of steps", draw.ORANGE),
    "loop": Key("were stopped in a loop", draw.PURPLE),
    "dead_end": Key("hit a dead end", draw.BROWN),
    "no_answer": Key("got no valid answer", draw.RED),
    "gave_up": Key("were given up", draw.GREY),
    "ended_short": Key("ended short", draw.GOLD),
    "blocked": Key("were blocked by a filter", draw.PINK),
    "context_full": Key("filled the context", draw.TEAL),
}

Lengths = dict[Pair, tuple[int, int, int, float, Bound, Bound]]  # shortest, games, wins, clicks, low, high


def last_step(subject: Subject) -> int:
    return max([LAST_STEP, *(game.moves for side in subject.sides if side.run for game in side.episodes)])


def ending_shares(side: Side) -> dict[str, float]:
    """A file does not say why a path stops: the player may have given up, or been cut off."""
    is_file = side.kind == "file"
    return shares(side.episodes, lambda game: ["ended_short" if is_file and not game.won else game.outcome])


@chart(
    "endings",
    "How games end",
    "A bar divides a player's games by how they ended. A small part has no label.",
    has_everyone=True,
)
def endings(subject: Subject) -> Drawn:
    found = {side.label: ending_shares(side) for side in subject.sides}
    seen = {name: key for name, key in ENDINGS.items() if any(name in own for own in found.values())}
    cells = {player: [own[name] for name in seen] for player, own in found.items()}
    rows: Rows = [(player, name, own[name]) for player, own in found.items() for name in seen]
    figure = draw.stacked(cells, [key.colour for key in seen.values()])
    remark = "A game from a file ended short if its path stops before the target, for whatever reason."
    return Drawn(
        figure, ("player", "outcome", "share"), rows, seen.values(), remark * ("ended_short" in seen)
    )


@chart(
    "completed-by-step",
    "Games completed by step",
    "A line's height is the share of a player's games that were won within so many clicks.",
)
def completed_by_step(subject: Subject) -> Drawn:
    runs = [game for side in subject.sides if side.run for game in side.episodes]
    names = {(game.source, game.target): game.split for game in sorted(runs, key=lambda game: game.shortest)}
    splits = list(dict.fromkeys(names.values())) or ["all"]
    steps, keys = range(last_step(subject) + 1), keys_of(subject.drawn)
    titles = splits if len(splits) > 1 else [""]
    figure, tiles = draw.tiles(titles, xlabel="clicks", ylabel="games won", ylim=(-0.03, 1.03))
    rows: Rows = []
    for split, axes in zip(splits, tiles, strict=True):
        axes.yaxis.set_major_formatter(percents())
        for place, side in enumerate(subject.sides):
            games = [e for e in side.episodes if len(splits) == 1 or names.get((e.source, e.target)) == split]
            won = shares(games, lambda game: [game.moves] * game.won)
            line = list(accumulate(won[step] for step in steps)) if games else []
            rows += [(side.label, split, *point) for point in enumerate(line)]
            if key := keys.get(side.label):
                every = (place % 5 + 1, len(steps) // 6)
                axes.plot(line, color=key.colour, marker=key.marker, markevery=every)
    return Drawn(figure, ("player", "split", "step", "share_won"), rows, keys.values())


@chart(
    "effects",
    "The effect of each setting",
    "The share of games won with the first value minus that with the second, with its 95% interval. Runs that "
    "differ in nothing else are paired, task by task. The intervals are not corrected for their number.",
    has_everyone=True,
)
def effects(subject: Subject) -> Drawn:
    found = subject.effects
    if not found:
        raise Missing("No two runs of a model differ in just one setting and share a finished task.")
    shown, several = found[:MOST_EFFECTS], len({effect.suite for effect in found}) > 1
    figure, rows = draw.row_tiles(
        [f"{e.setting}: {e.value} vs {e.against}" + f" ({e.suite})" * several for e in shown]
    )
    reach = 1.1 * max(max(-effect.low, effect.high) for effect in shown)
    for (axes, y), effect in zip(rows, shown, strict=True):
        draw.interval(axes, y, effect.difference, effect.low, effect.high, f"{effect.difference:+.1%}")
        axes.vlines(0, y - 0.2, y + 0.2, color=MUTED, linewidth=1)
        axes.set_xlim(-reach, reach)
    remarks = [f"These are the first {len(shown)} of {len(found):,}; the CSV has all."] * (shown != found)
    remarks += ["Some games are pending, so only the tasks before them count."] * any(
        e.pending for e in found
    )
    return Drawn(figure, Effect._fields, list(found), remark=" ".join(remarks))


@chart(
    "length-by-pair",
    "Length by pair",
    "A mark is a player's mean number of clicks in the games of a pair that it won. Its line is the 95% "
    "interval, cut to the lengths that a win could have. A hollow mark is a single win, which has no interval.",
)
def length_by_pair(subject: Subject) -> Drawn:
    onlookers = [*filter(None, [subject.onlookers])]
    found = {side.label: _lengths(side) for side in [*subject.sides, *onlookers]}
    shortest = {pair: length[0] for own in found.values() for pair, length in own.items()}
    if not shortest:
        raise Missing("No game was won.")
    keys = keys_of([*subject.drawn, *(side.label for side in onlookers)])
    lines = {key: found[name] for name, key in keys.items() if found[name]}
    winners = Counter(pair for own in lines.values() for pair in own)
    theirs = {pair for side in onlookers for pair in found[side.label]}
    shown = sorted(shortest, key=lambda pair: (pair not in theirs, -winners[pair], pair))
    is_repeated = any(length[2] > 1 for own in lines.values() for length in own.values())
    shown = shown[: MOST_PAIRS if is_repeated else MOST_PAIRS // 2]
    figure = _dot_plot(lines, {pair: shortest[pair] for pair in sorted(shown, key=shortest.__getitem__)})
    rows: Rows = [(name, *pair, *own[pair]) for name, own in found.items() for pair in sorted(own)]
    columns = ("player", "source", "target", "shortest", "games", "wins", "clicks", "low", "high")
    remark = f"These are {len(shown)} of the {len(shortest):,} pairs with a win; the CSV has all."
    legend = [*lines, Key("shortest path", draw.GREY, "|")]
    return Drawn(figure, columns, rows, legend, remark * (len(shown) < len(shortest)))


def _lengths(side: Side) -> Lengths:
    limit = side.rules.max_steps if side.rules else max(LAST_STEP, *(game.moves for game in side.episodes))
    extra = [game.moves - game.shortest for game in side.episodes if game.won]
    spread, found = fmean(extra or [0]), {}  # Wins differ by about as many clicks as they waste.
    for pair, games in by_pair(side.episodes).items():
        if clicks := won_clicks(games):
            least = games[0].shortest
            found[pair] = (least, len(games), len(clicks), *bounded_mean(clicks, spread, (least, limit)))
    return found


def _dot_plot(lines: Mapping[Key, Lengths], shortest: Mapping[Pair, int]) -> Figure:
    pairs = [*shortest]
    down = math.ceil(len(pairs) / math.ceil(len(pairs) / PAIRS_DOWN))
    pieces = [pairs[start : start + down] for start in range(0, len(pairs), down)]
    ends = [own[pair][5] or own[pair][3] for own in lines.values() for pair in pairs if pair in own]
    right = 1.04 * max([*ends, *shortest.values()])
    figure, tiles = draw.tiles([""] * len(pieces), 0.6 + 0.38 * down, xlabel="clicks", xlim=(0, right))
    for axes, piece in zip(tiles, pieces, strict=True):
        draw.name_rows(axes, [f"{fitted(a, 20, 0)}\n→ {fitted(b, 18, 0)}" for a, b in piece], down)
        for y in range(1, len(piece), 2):
            axes.axhspan(y - 0.5, y + 0.5, color=draw.GREY, alpha=0.1, linewidth=0)
        axes.plot([shortest[pair] for pair in piece], range(len(piece)), "|", color=draw.GREY, markersize=20)
        for place, (key, own) in enumerate(lines.items()):
            lift = 0.8 * ((place + 0.5) / len(lines) - 0.5)
            dots = [(y + lift, *own[pair][3:]) for y, pair in enumerate(piece) if pair in own]
            for fill in ("none", "full"):
                some = [(clicks, y) for y, clicks, low, _ in dots if (low is None) == (fill == "none")]
                axes.plot(*np.reshape(some, (-1, 2)).T, key.marker, color=key.colour, fillstyle=fill)
            spans = np.reshape([(y, low, high) for y, _, low, high in dots if low and high], (-1, 3))
            axes.hlines(*spans.T, color=key.colour, linewidth=1, alpha=0.7)
    return figure
