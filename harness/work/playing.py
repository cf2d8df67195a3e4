"""The loop: one player, one game."""

import inspect
from functools import partial
from typing import Any

from harness.calls.asking import Asker, Model
from harness.calls.conversation import Conversation
from harness.calls.transcript import Transcript
from harness.errors import InputError
from harness.game.session import Action, Follow, GiveUp, Observation, Session, kept_links, unanswered
from harness.players.base import BACK, Player, Turn
from harness.records import Episode


class Playing:
    """A player in one game or puzzle, with its memory and what it has sent."""

    def __init__(self, player: Player, model: Model | None) -> None:
        self._player, self._model = player, model
        self._memory: dict[str, Any] = {}
        self._transcript = Transcript()
        self._conversation = Conversation()

    async def to_the_end(self, session: Session) -> Episode:
        while session.outcome is None:
            await self.step(session)
        return session.episode()

    async def step(self, session: Session) -> None:
        model, game = self._model, session.game
        seeds = partial(game.setup.chance.call_seed, game.step)
        asker = Asker(model, seeds, game.setup.rules.re_asks, self._conversation) if model else None
        turn = Turn(session, self._memory, self._player.sees_graph, asker)
        seen = turn.seen  # It is taken before the player can change it.
        choice: object = self._player.choose(turn)
        if inspect.isawaitable(choice):
            choice = await choice

        exchanges = asker.exchanges if asker else []
        if choice is None:
            last = exchanges[-1] if exchanges else None
            if model and last and last.purpose == "ask":
                # The player could make nothing of a free reply, which may be the server's doing.
                await model.confirm()
            choice = unanswered([exchange.reply for exchange in exchanges])
        offered = kept_links(session.real_titles(game.offer)) if exchanges else ()
        calls = [self._transcript.pack(exchange, offered) for exchange in exchanges]
        session.act(_action(choice, seen), calls, [exchange.reply for exchange in exchanges])


def _action(choice: object, seen: Observation) -> Action:
    if isinstance(choice, GiveUp) and choice.outcome in ("gave_up", "no_answer", "blocked", "context_full"):
        return choice
    if choice is BACK:
        if seen.back_to is None:
            raise InputError(
                "The player went back, which takes --back and a page to go back to. Check turn.back_to first."
            )
        return "back"
    if not isinstance(choice, str) or choice not in seen.links:
        raise InputError(
            f"The player chose {choice!r}, which is not on offer. Return one of turn.links, or None."
        )
    return Follow(seen.links.index(choice) + 1)
