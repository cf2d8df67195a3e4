"""The one way to step through a stored game. `verify`, the site's replays and the export all use it."""

from collections.abc import Iterator
from typing import NamedTuple

from harness.game.rules import Game
from harness.game.session import Action, Follow, GiveUp, Observation, PeekAt, Session, unanswered
from harness.graph import Distances, Graph
from harness.records import Episode, Run, Step, Task


class Decision(NamedTuple):
    """A position, what the player saw of it, and what it did. A step has one for each peek, and one for its move."""

    game: Game
    seen: Observation
    action: Action


def session_of(run: Run, episode: Episode, distances: Distances, graph: Graph | None = None) -> Session:
    """A stored game at its start. `graph` is one that has the pages' text, where the rules show it."""
    task = Task.from_fields(episode, id=episode.task_id)
    to_target = distances.to(distances.graph.page(task.target))
    rules = run.rules if graph else run.rules.replace(text=0)
    start = Game.start(graph or distances.graph, rules, task, to_target, run.seed, episode.trial)
    return Session(start, episode.split, task)


def replay(session: Session, episode: Episode) -> Iterator[tuple[Step, list[Decision]]]:
    """Play a stored game again, and give each step with its decisions."""
    for step in episode.steps:
        yield step, replay_step(session, step, episode.outcome == "gave_up")


def replay_step(session: Session, step: Step, gives_up: bool = False) -> list[Decision]:
    """Make a stored step again. Raises `ValueError` for one that the rules do not allow.

    `gives_up` says that a step without a move was the player's choice, and no want of an answer.
    """
    move: Action
    if step.kind == "back":
        move = "back"
    elif step.choice is not None:
        move = Follow(step.choice)
    else:
        move = GiveUp("gave_up") if gives_up else unanswered(step.replies)
    decisions = []
    for action in (*(PeekAt(peek.choice) for peek in step.peeks), move):
        decisions.append(Decision(session.game, session.observe(), action))
        session.act(action, step.calls, step.replies)
    return decisions
