"""Play a stored game again by the rules, and compare every field with what was stored."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel

from harness.game.puzzle import Puzzle
from harness.game.session import Action, Follow, GiveUp, PeekAt, Session, action_of, unanswered
from harness.graph import Distances, DistancesTo, Graph
from harness.graph.distances import BATCH
from harness.leaderboard.folder import Mismatch
from harness.leaderboard.replays import Offer
from harness.players.prompts import Prompter
from harness.providers.question import MOVE, Question, best
from harness.publishing.sent import Decision, Sent, decisions
from harness.records import (
    Episode,
    Outcome,
    PlayerInfo,
    ProbeAnswer,
    PuzzleAnswer,
    Rules,
    Spend,
    Step,
    Task,
)

AHEAD = 256  # records held while their distances are found
AHEAD_BYTES = 32 << 20  # of their JSON
LONGEST_VALUE = 80

Aimed = TypeVar("Aimed", bound=Episode | Task | ProbeAnswer | PuzzleAnswer)


def with_distances(
    items: Iterable[Aimed], distances: Distances
) -> Iterator[tuple[Aimed, DistancesTo | None]]:
    """Each with the distances to its target, found a batch at a time. None where that is no page."""
    held: list[Aimed] = []
    targets: dict[str, int | None] = {}

    def release() -> Iterator[tuple[Aimed, DistancesTo | None]]:
        found = distances.to_each(page for page in targets.values() if page is not None)
        for item in held:
            page = targets[item.target]
            yield item, None if page is None else found[page]
        held.clear()
        targets.clear()

    size = 0
    try:
        for item in items:
            page = distances.graph.titles.find(item.target)
            if not held and (known := distances.known(page)) is not None:
                yield item, known
                continue
            size += len(item.model_dump_json())
            held.append(item)
            targets[item.target] = page
            if len(targets) == BATCH or len(held) == AHEAD or size > AHEAD_BYTES:
                size = 0
                yield from release()
    except Mismatch:  # a wrong checksum says less than the edited record itself will
        yield from release()
        raise
    yield from release()


def distance_of(graph: Graph, item: Episode | Task | ProbeAnswer, distances: DistancesTo | None) -> int:
    source = graph.titles.find(item.source)
    if source is None or distances is None:
        raise Mismatch(f"the graph has no page {item.source if source is None else item.target!r}")
    return int(distances[source])


def check_task(graph: Graph, task: Task, distances: DistancesTo | None) -> None:
    if (distance := distance_of(graph, task, distances)) != task.shortest:
        raise Mismatch(f"shortest is {task.shortest}, but the graph gives {max(distance, 0) or 'no path'}")


def check_answer(graph: Graph, answer: ProbeAnswer, distances: DistancesTo | None) -> None:
    distance = distance_of(graph, answer, distances)
    if answer.kind == "reversed":
        fits = distance != 1 and graph.page(answer.source) in graph.links.of(graph.page(answer.target))
    else:
        fits = distance == (1 if answer.kind == "link" else int(answer.kind.removeprefix("distance_")))
    if not fits:
        raise Mismatch(
            f"in the graph, {answer.source!r} to {answer.target!r} is not of the kind {answer.kind}"
        )
    if not answer.replies:
        raise Mismatch("there is an answer, but no reply")
    last = answer.replies[-1]
    said = Question("", ("yes", "no")).read(last.text) if last.status == "ok" else None
    if answer.answer != (said and said == "yes"):
        raise Mismatch(f"the answer is {answer.answer}, but the reply is {short(last.text)}")


def replay(session: Session, episode: Episode, player: PlayerInfo, sent: Sent) -> list[Offer]:
    """The offer at each step. Raises `Mismatch` at the first thing that can't have happened."""
    offers = []
    for number, step in enumerate(episode.steps, 1):
        offers.append(offer_at(session, step))
        try:
            if session.outcome is not None:
                raise Mismatch(f"the game was already over ({session.outcome})")
            gave_up = episode.outcome == "gave_up" and player.kind != "llm"
            _replay_step(session, step, episode.path[number : number + 1], player, sent, gave_up)
        except Mismatch as mismatch:
            raise Mismatch(f"step {number}: {mismatch}") from None
    if session.outcome is None:
        raise Mismatch(f"the game stops after {len(episode.steps)} steps, before its end")
    spend = Spend.sum(episode.replies)
    _compare(episode, session.episode_fields() | {"usage": spend.usage, "cost_usd": spend.cost_usd})
    return offers


def offer_at(session: Session, step: Step) -> Offer:
    """Without a reply the order meant nothing, and page order lets visits to a page share one list."""
    game, here = session.game, session.game.distance or 0
    pages = game.offer if step.replies else np.sort(game.offer)
    links = session.links() if step.replies else tuple(game.setup.graph.titles.of(pages))
    distances = game.setup.distances.take(pages).tolist()
    return Offer(links, tuple([place for place, distance in enumerate(distances) if 0 <= distance < here]))


def replay_puzzle(puzzle: Puzzle, answer: PuzzleAnswer, player: PlayerInfo, sent: Sent) -> None:
    """Each try is checked as a step of a game is."""
    for number, step in enumerate(answer.steps, 1):
        try:
            if (session := puzzle.session) is None:
                raise Mismatch("the puzzle was already over")
            arrival = [link for link in answer.tries[number - 1 : number] if link is not None]
            _replay_step(session, step, arrival, player, sent)
        except Mismatch as mismatch:
            raise Mismatch(f"try {number}: {mismatch}") from None
        puzzle.go_on()
    if puzzle.session is not None:
        raise Mismatch(f"the puzzle stops after try {len(answer.steps)}, before its end")
    _compare(answer, vars(puzzle.answer().billed(answer.unused_replies, answer.lost_calls)))


def _replay_step(
    session: Session,
    step: Step,
    arrival: Sequence[str],
    player: PlayerInfo,
    sent: Sent,
    gave_up: bool = False,
) -> None:
    """`gave_up` says how the game ends if this step makes no move."""
    game, is_llm = session.game, player.kind == "llm"
    titles = game.setup.graph.titles
    if step.kind == "link" and arrival and arrival[0] not in session.links():
        linked = arrival[0] in titles.of(game.setup.graph.links.of(game.page))
        fault = "was not on offer at" if linked else "is not a link of"
        raise Mismatch(f"{arrival[0]!r} {fault} {titles[game.page]!r}")
    ending: Outcome = "gave_up" if gave_up else unanswered(step.replies).outcome
    actions = [*[PeekAt(peek.choice) for peek in step.peeks], action_of(step, ending)]
    views = []  # What a model saw before each peek, and before its move.
    try:
        for action in actions:
            if is_llm:
                views.append(session.observe())
            session.act(action, step.calls, step.replies)
    except ValueError as error:
        raise Mismatch(str(error)) from None
    if session.game is not game and arrival and arrival[0] != (reached := titles[session.game.page]):
        how = "going back" if step.kind == "back" else f"link {step.choice}"
        raise Mismatch(f"{how} leads to {reached!r}, but the path has {arrival[0]!r}")
    _compare(step, session.step_fields(session.moves[-1]))
    if is_llm:
        prompter = sent.prompters[0]
        for decision, action in zip(decisions(prompter, views, step.replies), actions, strict=True):
            _check_replies(decision, action, prompter, game.setup.rules)
    sent.check(step, views)


def _check_replies(decision: Decision, action: Action, prompter: Prompter, rules: Rules) -> None:
    """The action is the one that the model named, at its first valid try."""
    seen, tries = decision.seen, decision.replies[prompter.template.reasons :]
    if prompter.answer == "likelihood":
        _check_scores(Decision(seen, tries), action, prompter)
        return
    if not 1 <= len(tries) <= 1 + rules.re_asks:
        raise Mismatch(
            f"the model was asked {len(tries)} times, and the rules allow 1 to {1 + rules.re_asks}"
        )
    tools = (MOVE,) * (prompter.answer == "tool")
    named = Question("", prompter.options(seen), tools=tools).answer_in(tries[-1])
    if not prompter.conversation and any(reply.status == "context_full" for reply in tries):
        raise Mismatch("the context is full, but the player holds no conversation")
    if any(reply.status == "ok" for reply in tries[:-1]):
        raise Mismatch("the model was asked again after a valid reply")
    if not (isinstance(action, GiveUp) if named is None else prompter.action(seen, named) == action):
        raise Mismatch(f"the reply is {short(tries[-1].said)}, but {_done(action)}")
    if named is None and len(tries) <= rules.re_asks:
        raise Mismatch("the game was lost before its re-asks were used up")


def _check_scores(decision: Decision, action: Action, prompter: Prompter) -> None:
    """The move is the one that the model scored highest."""
    tries, options = decision.replies, prompter.options(decision.seen)
    if len(tries) != 1:
        raise Mismatch(f"the links were scored {len(tries)} times, and not once")
    text, scores = tries[0].text, tries[0].scores
    if len(scores) != len(options):
        raise Mismatch(f"there are {len(scores)} scores for {len(options)} links")
    if max(scores) > 0:
        raise Mismatch(f"{max(scores)} is no log-probability")
    title = options[best(scores)]
    if action != prompter.action(decision.seen, title):
        raise Mismatch(f"link {best(scores) + 1} has the best score, but {_done(action)}")
    if text != title:
        raise Mismatch(f"the reply is {short(text)}, but {title!r} has the best score")


def _done(action: Action) -> str:
    if isinstance(action, Follow | PeekAt):
        return f"link {action.choice} was {'taken' if isinstance(action, Follow) else 'peeked at'}"
    return "the player went back" if action == "back" else "no move was made"


def _compare(stored: BaseModel, expected: Mapping[str, Any]) -> None:
    fields = vars(stored)
    if not expected.items() <= fields.items():
        for name, value in expected.items():
            for difference in differences(fields[name], value, name):
                raise Mismatch(difference)


def differences(stored: Any, expected: Any, place: str) -> Iterator[str]:
    if stored == expected:
        return
    if isinstance(stored, BaseModel) and isinstance(expected, BaseModel):
        stored, expected = dict(stored), dict(expected)
    if isinstance(stored, dict) and isinstance(expected, dict):
        for key in expected | stored:
            yield from differences(stored.get(key), expected.get(key), f"{place}.{key}".lstrip("."))
    elif isinstance(stored, tuple | list) and isinstance(expected, tuple | list):
        for index, pair in enumerate(zip_longest(stored, expected)):
            yield from differences(pair[0], pair[1], f"{place}[{index}]")
    elif not (isinstance(stored, float) and isinstance(expected, float) and math.isclose(stored, expected)):
        yield f"{place} is {short(stored)}, but should be {short(expected)}"


def short(value: object) -> str:
    try:
        text = repr(value)
    except ValueError:
        text = "a number of thousands of digits"
    return text if len(text) <= LONGEST_VALUE else f"{text[:LONGEST_VALUE]}..."
