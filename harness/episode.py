"""The loop: one player, one task, to its end."""

import inspect
from collections.abc import Sequence
from itertools import chain
from typing import Any

from harness.game import Game, loops
from harness.graph.distances import shortest_path
from harness.players.base import GiveUp, Model, Player, Turn
from harness.records import Episode, InputError, Outcome, Reply, Spend, Step, Task, offer_digest

LONGEST_LIST = 100  # of links kept in a step; the rules can recompute any list from the path


async def play(game: Game, split: str, task: Task, player: Player, model: Model | None = None) -> Episode:
    titles = game.board.graph.titles
    path: tuple[str, ...] = (task.source,)
    memory: dict[str, Any] = {}
    steps: list[Step] = []
    outcome = game.outcome
    while outcome is None:
        turn = Turn(path, task.target, tuple(titles.of(game.offer)), memory, game, player.sees_graph, model)
        try:
            answer = player.choose(turn)
            title = await answer if inspect.isawaitable(answer) else answer
            outcome = "no_answer"
        except GiveUp:
            title, outcome = None, "gave_up"

        choice = None if title is None else _place(title, turn.links)
        after = game if choice is None else game.follow(choice)
        steps.append(record_step(game, after, choice, turn.links, [*chain(*turn._replies)]))
        if title is not None:
            game, path, outcome = after, (*path, title), after.outcome
    return record_episode(game, split, task, outcome, steps)


def _place(title: object, links: Sequence[str]) -> int:
    if title not in links:
        raise InputError(
            f"The player chose {title!r}, which is not on offer. Return one of turn.links, or None."
        )
    return links.index(title) + 1


def record_step(
    before: Game, after: Game, choice: int | None, offered: Sequence[str], replies: Sequence[Reply] = ()
) -> Step:
    return Step(
        choice=choice,
        distance=after.distance,
        link_count=len(before.board.graph.links.of(before.page)),
        offered_count=len(offered),
        offered_digest=offer_digest(offered),
        offered=tuple(offered) if replies and len(offered) <= LONGEST_LIST else (),
        replies=tuple(replies),
    )


def record_episode(game: Game, split: str, task: Task, outcome: Outcome, steps: Sequence[Step]) -> Episode:
    graph = game.board.graph
    looped = loops(game.path)
    spend = Spend.sum(reply for step in steps for reply in step.replies)
    return Episode(
        split=split,
        task_id=task.id,
        trial=game.board.chance.trial,
        source=task.source,
        target=task.target,
        shortest=task.shortest,
        shortest_path=tuple(
            graph.titles[p] for p in shortest_path(graph, game.board.distances, game.path[0])
        ),
        path=tuple(graph.titles[page] for page in game.path),
        outcome=outcome,
        **looped._asdict(),
        recovered=outcome == "reached" and looped.revisits > 0,
        usage=spend.usage,
        cost_usd=spend.cost_usd,
        steps=tuple(steps),
    )


def with_bill(episode: Episode, unused_replies: Sequence[Reply], lost_calls: int) -> Episode:
    """The episode, charged for the calls that led to no step as well."""
    episode = episode.but(unused_replies=tuple(unused_replies), lost_calls=lost_calls)
    spend = Spend.sum(episode.replies)
    return episode.but(usage=spend.usage, cost_usd=spend.cost_usd)
