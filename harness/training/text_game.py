"""One game in text: the prompts that a run would send, and each reply read as a run reads it."""

from typing import Any

from harness.calls.asking import with_reminder
from harness.game.session import Action, GiveUp
from harness.players.prompts import Prompter
from harness.providers.question import Question
from harness.training.pool import Pool, Start


class TextGame:
    """A game that is played by replies. A copy or a pickle holds only its start and replies, and plays them again."""

    _reasoning: str | None
    misses: int
    """The replies in a row that have named no option."""

    def __init__(self, pool: Pool, prompter: Prompter, start: Start, replies: tuple[str, ...] = ()) -> None:
        self._pool, self._prompter, self.start = pool, prompter, start
        self.session = pool.session(start)
        self.system = prompter.system_text
        self.replies: list[str] = []
        self._begin_decision()
        for reply in replies:
            self.read(reply)

    def __reduce__(self) -> tuple[Any, ...]:
        return TextGame, (self._pool, self._prompter, self.start, tuple(self.replies))

    @property
    def wants_reasoning(self) -> bool:
        return self._reasoning is None and self._prompter.template.reasons

    @property
    def prompt(self) -> str:
        text = self._prompter.as_sent(self.seen, self._reasoning)
        return with_reminder(text, "invalid") if self.misses else text

    def read(self, reply: str) -> Action | None:
        """Act on the reply. None for one that only brings another prompt: a reasoning, or a miss."""
        self.replies.append(reply)
        if self.wants_reasoning:
            self._reasoning = reply
            return None
        option = Question("", self.options).read(reply)
        if option is None and self.misses < self._pool.rules.re_asks:
            self.misses += 1
            return None
        action = GiveUp("no_answer") if option is None else self._prompter.action(self.seen, option)
        self.session.act(action)
        self._begin_decision()
        return action

    def _begin_decision(self) -> None:
        self.seen = self.session.observe()
        self.options = self._prompter.options(self.seen)
        self._reasoning, self.misses = None, 0
