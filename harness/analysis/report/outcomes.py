"""Figures of who wins, in how many clicks, and what each varied setting does."""

from itertools import accumulate

from harness.analysis.effects import Effect, effects
from harness.analysis.games import by_pair, won_clicks
from harness.analysis.report.chart import Axis, Chart, percent
from harness.analysis.report.means import FEW, shares, with_interval
from harness.analysis.report.subject import Subject
from harness.leaderboard.boards import grouped, split_order
from harness.leaderboard.names import flat_settings, short_names

MOST_PAIRS, MOST_EFFECTS = 80, 20


def completed_by_step(subject: Subject) -> Chart:
    games = (game for side in subject.sides if side.run for game in side.episodes)
    splits = {(game.source, game.target): game.split for game in games}
    rest = "other pairs" if splits else "all pairs"
    rows = []
    for side in subject.sides:
        for some in grouped(side.episodes, lambda game: splits.get((game.source, game.target), rest)):
            split = splits.get((some[0].source, some[0].target), rest)
            won = shares(some, lambda game: [game.moves] if game.won else [])
            line = accumulate(won[step] for step in range(subject.last_step + 1))
            rows += [(side.label, split, *point) for point in enumerate(line) if not side.pending]
    has_wins = any(game.won for side in subject.drawn for game in side.episodes)
    return Chart(
        "completed-by-step",
        "Games won, click by click",
        "The share of a player's games that were won within so many clicks. A partial run has no line.",
        ("player", "split", "step", "share_won"),
        sorted(rows, key=lambda row: split_order(row[1])) if has_wins else [],
        "line",
        Axis("step", "clicks"),
        Axis("share_won", "games won", percent),
        tile="{split}",
        colour="{player}",
        colours=subject.colours,
    )


def setting_effects(subject: Subject) -> Chart:
    rows = [(f"{each.models} models together", *each) for each in subject.effects if each.models > 1]
    by_model = grouped(subject.parts, lambda part: flat_settings(part.run)["model"])
    names = short_names([{"model": flat_settings(own[0].run)["model"]} for own in by_model])
    for model, own in zip(names, by_model, strict=True):
        found = effects(own, "success") if len(by_model) > 1 else subject.effects
        rows += [(model, *each) for each in found]
    return Chart(
        "effects",
        "The effect of each setting",
        "The share of games won with the first value, minus that with the second. Runs that differ in nothing "
        "else are paired, task by task, up to the first pending game. A line is a 95% interval, not corrected "
        f"for their number. A setting has at most {MOST_EFFECTS} rows.",
        ("model", *Effect._fields),
        rows,
        "dot",
        Axis("difference", "percentage points", lambda share: f"{100 * share:+.3g}" if share else "0"),
        "{model}\n{value} vs {against}",
        tile="{setting}, on {suite}",
        most=MOST_EFFECTS,
    )


def length_by_pair(subject: Subject) -> Chart:
    rows = [
        (
            side.label,
            *pair,
            games[0].shortest,
            len(games),
            len(clicks),
            *with_interval(clicks, games[0].shortest),
        )
        for side in subject.sides
        for pair, games in sorted(by_pair(side.episodes).items(), key=lambda item: (-len(item[1]), item[0]))
        if (clicks := won_clicks(games))
    ]
    return Chart(
        "length-by-pair",
        "Length by pair",
        f"The mean number of clicks in a player's wins, with its 95% interval where there are at least {FEW}. "
        f"The pairs that people played most come first, and at most {MOST_PAIRS} are drawn.",
        ("player", "source", "target", "shortest", "games", "wins", "clicks", "low", "high"),
        rows,
        "dot",
        Axis("clicks", "clicks"),
        "{source}\n→ {target}",
        tile="",
        colour="{player}",
        colours=subject.colours,
        most=MOST_PAIRS,
    )
