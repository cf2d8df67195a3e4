"""Play a stored game or puzzle again by the rules, and compare every field with what was stored."""

import math
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
from pydantic import BaseModel

from harness.errors import VerificationError
from harness.game.puzzle import Puzzle
from harness.game.replay import Decision, replay_step
from harness.game.session import Action, Follow, GiveUp, PeekAt, Session
from harness.leaderboard.replays import Offer
from harness.players.llm import TAKES_TARGET
from harness.players.prompts import Prompter
from harness.providers.question import MOVE, Question, best
from harness.records import Episode, PuzzleAnswer, Reply, Step, Task
from harness.work.prompt_check import PromptCheck, replies_by_decision

LONGEST_VALUE = 80


def check_game(session: Session, episode: Episode, prompts: PromptCheck) -> list[Offer]:
    """The offer at each step. Raises `VerificationError` at the first thing that can't have happened."""
    offers = []
    gives_up = episode.outcome == "gave_up" and prompts.player.kind != "llm"
    for number, step in enumerate(episode.steps, 1):
        try:
            if session.outcome is not None:
                raise VerificationError(f"the game was already over ({session.outcome})")
            decisions = _check_step(session, step, episode.path[number : number + 1], prompts, gives_up)
        except VerificationError as error:
            raise VerificationError(f"step {number}: {error}") from None
        offers.append(offer_at(decisions[0], step))
    if session.outcome is None:
        raise VerificationError(f"the game stops after {len(episode.steps)} steps, before its end")
    replayed = session.episode(episode.steps)
    if episode.unused_replies or episode.lost_calls:
        replayed = replayed.billed(episode.unused_replies, episode.lost_calls)
    _compare(episode, replayed)
    return offers


def offer_at(decision: Decision, step: Step) -> Offer:
    """The links of a step, for the site. Without a reply their order meant nothing, so visits share one list."""
    game = decision.game
    links = game.offer if step.replies else np.sort(game.offer)
    distances, here = game.setup.distances.take(links).tolist(), game.distance or 0
    closer = tuple(place for place, distance in enumerate(distances) if 0 <= distance < here)
    return Offer(step.offered or tuple(game.setup.graph.titles.of(links)), closer)


def check_puzzle(puzzle: Puzzle, task: Task, answer: PuzzleAnswer, prompts: PromptCheck) -> None:
    """Check each try as a step of a game."""
    if (answer.source, answer.target) != (task.source, task.target):
        raise VerificationError("this is not the puzzle that the seed draws")
    for number, step in enumerate(answer.steps, 1):
        try:
            if puzzle.session is None:
                raise VerificationError("the puzzle was already over")
            arrival = [link for link in answer.tries[number - 1 : number] if link is not None]
            _check_step(puzzle.session, step, arrival, prompts)
        except VerificationError as error:
            raise VerificationError(f"try {number}: {error}") from None
        puzzle.go_on()
    if puzzle.session is not None:
        raise VerificationError(f"the puzzle stops after try {len(answer.steps)}, before its end")
    _compare(answer, puzzle.answer().billed(answer.unused_replies, answer.lost_calls))


def _check_step(
    session: Session, step: Step, arrival: Sequence[str], prompts: PromptCheck, gives_up: bool = False
) -> list[Decision]:
    """Replay a step. `arrival` holds the page that the record says it led to, if it says any."""
    try:
        decisions = replay_step(session, step, gives_up)
    except ValueError as error:
        raise VerificationError(str(error)) from None
    if arrival:
        _check_arrival(decisions[-1], session, arrival[0])
    if vars(step) != session.fields_of(session.moves[-1]):
        _compare(step, session.step_of(session.moves[-1]))
    if prompts.player.kind == "llm":
        prompter = prompts.prompters[0]
        for decision, replies in replies_by_decision(prompter, decisions, step.replies):
            tries = replies[prompter.template.reasons :]
            if prompter.answer == "likelihood":
                _check_scores(decision, tries, prompter, prompts.player.wording >= TAKES_TARGET)
            else:
                _check_replies(decision, tries, prompter)
    prompts.check(step, decisions)
    return decisions


def _check_arrival(move: Decision, session: Session, page: str) -> None:
    graph = move.game.setup.graph
    reached = graph.titles[session.game.page]
    if page == reached and not isinstance(move.action, GiveUp):
        return
    if move.action != "back" and page not in graph.titles.of(move.game.offer):
        start = graph.titles[move.game.page]
        is_linked = page in graph.titles.of(graph.links.of(move.game.page))
        raise VerificationError(
            f"{page!r} {'was not on offer at' if is_linked else 'is not a link of'} {start!r}"
        )
    if not isinstance(move.action, GiveUp):
        how = f"link {move.action.choice}" if isinstance(move.action, Follow) else "going back"
        raise VerificationError(f"{how} leads to {reached!r}, but the path has {page!r}")


def _check_replies(decision: Decision, tries: Sequence[Reply], prompter: Prompter) -> None:
    """Check that the action is the one that the model named, at its first valid try."""
    seen, action, rules = decision.seen, decision.action, decision.game.setup.rules
    if not 1 <= len(tries) <= 1 + rules.re_asks:
        raise VerificationError(
            f"the model was asked {len(tries)} times, and the rules allow 1 to {1 + rules.re_asks}"
        )
    tools = (MOVE,) if prompter.answer == "tool" else ()
    named = Question("", prompter.options(seen), tools=tools).answer_in(tries[-1])
    if not prompter.conversation and any(reply.status == "context_full" for reply in tries):
        raise VerificationError("the context is full, but the player holds no conversation")
    if any(reply.status == "ok" for reply in tries[:-1]):
        raise VerificationError("the model was asked again after a valid reply")
    agrees = isinstance(action, GiveUp) if named is None else prompter.action(seen, named) == action
    if not agrees:
        raise VerificationError(f"the reply is {short(tries[-1].said)}, but {_done(action)}")
    if named is None and len(tries) <= rules.re_asks:
        raise VerificationError("the game was lost before its re-asks were used up")


def _check_scores(decision: Decision, tries: Sequence[Reply], prompter: Prompter, takes_target: bool) -> None:
    """Check that the move is to a target on offer, or else the one that the model scored highest."""
    seen, action, options = decision.seen, decision.action, prompter.options(decision.seen)
    if len(tries) != 1:
        raise VerificationError(f"the links were scored {len(tries)} times, and not once")
    text, scores = tries[0].text, tries[0].scores
    if len(scores) != len(options):
        raise VerificationError(f"there are {len(scores)} scores for {len(options)} links")
    if max(scores) > 0:
        raise VerificationError(f"{max(scores)} is no log-probability")
    title = options[best(scores)]
    if takes_target and seen.target in seen.links:
        if action != prompter.action(seen, seen.target):
            raise VerificationError(f"the target is on offer, but {_done(action)}")
    elif action != prompter.action(seen, title):
        raise VerificationError(f"link {best(scores) + 1} has the best score, but {_done(action)}")
    if text != title:
        raise VerificationError(f"the reply is {short(text)}, but {title!r} has the best score")


def _done(action: Action) -> str:
    if isinstance(action, Follow | PeekAt):
        return f"link {action.choice} was {'taken' if isinstance(action, Follow) else 'peeked at'}"
    return "the player went back" if action == "back" else "no move was made"


def _compare(stored: BaseModel, expected: BaseModel) -> None:
    """Check each field of a record that the replay has made again."""
    fields = vars(stored)
    for name, value in vars(expected).items():
        if name != "version" and fields[name] != value:
            for difference in differences(fields[name], value, name):
                raise VerificationError(difference)


def is_close(stored: float, expected: float) -> bool:
    """Whether two figures are equal but for their last digits, which may depend on the machine."""
    return math.isclose(stored, expected, abs_tol=1e-11)


def differences(stored: Any, expected: Any, place: str) -> Iterator[str]:
    """A phrase for each value, at any depth, that is not as expected."""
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
    elif not (isinstance(stored, float) and isinstance(expected, float) and is_close(stored, expected)):
        yield f"{place} is {short(stored)}, but should be {short(expected)}"


def short(value: object) -> str:
    """A value for a message."""
    try:
        text = repr(value)
    except ValueError:
        text = "a number of thousands of digits"
    return text if len(text) <= LONGEST_VALUE else f"{text[:LONGEST_VALUE]}..."
