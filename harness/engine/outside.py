"""The run of an outside agent, which owns its loop and sends one move at a time.

Each move is journalled as the reply of a model that answers by title. So a game resumes from its replies.
"""

import logging
import re
from collections.abc import Iterator

from harness.calls.asking import Exchange
from harness.calls.transcript import Transcript
from harness.engine.open_run import OpenRun
from harness.errors import InputError
from harness.game.session import Action, GiveUp, PeekAt, Session, kept_links
from harness.players.llm import LLM, LLMOptions
from harness.players.ready import ReadyPlayer
from harness.providers.question import Question
from harness.records import Call, Key, PlayerInfo, Reply, digest
from harness.work.games import GameItem

log = logging.getLogger(__name__)

NAME = re.compile(r"\w([\w .+-]{0,58}\w)?")
LONGEST_KEPT = 500  # characters of a wrong call
BY_TITLE = LLM(LLMOptions(answer="title"))


def agent(name: str) -> ReadyPlayer:
    if not NAME.fullmatch(name):
        raise InputError(
            f"Bad --name: {name!r}. Use up to 60 letters and digits, with spaces or . _ + - between them."
        )
    return ReadyPlayer(f"agent/{name}", PlayerInfo(name=f"agent/{name}", kind="agent"), BY_TITLE)


class OutsideGame:
    """A game in progress. Making one replays the moves that the journal has of it."""

    def __init__(self, run: OpenRun, key: Key) -> None:
        item = run.work.item(key)
        assert isinstance(item, GameItem)
        self.key, self._journal = key, run.journal
        self.session = Session(item.start(run.work.graph), key[0], item.task)
        self._re_asks = self.re_asks_left = item.rules.re_asks
        self._transcript = Transcript()
        self._calls: list[Call] = []  # of this step
        self._replies: list[Reply] = []
        for reply in run.journal.of(key).answers.values():
            self._apply(reply)

    def prompt(self) -> str:
        """The position, as the default prompt puts it to a model."""
        return BY_TITLE.prompter.text(self.session.observe())

    def act(self, action: Action) -> None:
        """Take an action that the position allows."""
        prompter, seen = BY_TITLE.prompter, self.session.observe()
        if isinstance(action, GiveUp):
            answer = ""
        else:
            answer = next(each for each in prompter.options(seen) if prompter.action(seen, each) == action)
        self._take(Reply(text=answer))

    def refuse(self, asked: str) -> None:
        """Count a call that the position does not allow. It uses up a re-ask, or else loses the game."""
        self._take(Reply(text=asked[:LONGEST_KEPT], status="invalid"))

    def _take(self, reply: Reply) -> None:
        # The journal keeps one reply for each question, so the seed tells apart those of one position.
        question = Question(self.prompt(), seed=len(self._journal.of(self.key).answers))
        self._journal.sending(self.key)
        self._journal.received(self.key, question.digest, reply)
        self._apply(reply)

    def _apply(self, reply: Reply) -> None:
        seen, question = self.session.observe(), Question(self.prompt())
        exchange = Exchange("pick" if self.re_asks_left == self._re_asks else "re-ask", question, reply)
        stored = kept_links(self.session.real_titles(self.session.game.offer))
        self._calls.append(self._transcript.pack(exchange, stored))
        self._replies.append(reply)
        if reply.status == "ok":
            action = BY_TITLE.prompter.action(seen, reply.text) if reply.text else GiveUp("gave_up")
        elif self.re_asks_left:
            self.re_asks_left -= 1
            return
        else:
            action = GiveUp("no_answer")
        self.session.act(action, self._calls, self._replies)
        self.re_asks_left = self._re_asks
        if not isinstance(action, PeekAt):
            self._calls, self._replies = [], []


class OutsideRun:
    """Hands out each game of a run once, and stores those that end.

    A game's handle is the same under every server. It is a hash, since a split's name would tell the distance.
    """

    def __init__(self, run: OpenRun) -> None:
        self.run = run
        self.open: dict[str, OutsideGame] = {}
        """The games that this server has handed out and that are not over, by their handles."""
        self.keys = {f"g{digest([run.asked_header.hash, key])[:12]}": key for key in run.work.asked}
        begun = [handle for handle, key in self.keys.items() if key in run.journal.histories]
        for handle in begun:  # An earlier server may have died between a game's last move and its record.
            self.game(handle)
        self.open.clear()
        # The splits advance together, but in an order that does not tell which is which.
        places = {key: place for part in run.asked_header.parts() for place, key in enumerate(part.asked())}
        order = sorted(self.keys, key=lambda handle: (places[self.keys[handle]], handle))
        self._queue: Iterator[str] = iter([*begun, *order])

    def hand_out(self) -> str | None:
        """The handle of the next game, or None if each is open or over."""
        return next((handle for handle in self._queue if handle not in self.open and self.game(handle)), None)

    def game(self, handle: str) -> OutsideGame | None:
        """The game of a handle, which is open from now on. None if there is no such game, or it is over."""
        key = self.keys.get(handle)
        if key and key not in self.run.writer.finished and handle not in self.open:
            self.open[handle] = OutsideGame(self.run, key)
            self.store_if_over(handle)
        return self.open.get(handle)

    def store_if_over(self, handle: str) -> None:
        if self.open[handle].session.outcome is not None:
            self.run.add(self.open.pop(handle).session.episode())
            log.info("Games finished: %s of %s.", f"{self.run.done:,}", f"{len(self.keys):,}")
