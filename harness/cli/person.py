"""A person at the keyboard. Their moves are journalled as a model's replies are, so leaving undoes none."""

from harness.cli.picker import Left, Picker
from harness.game.session import GiveUp, PeekAt
from harness.players import named
from harness.players.base import BACK, Choice, Player, Turn
from harness.players.prompts import map_lines
from harness.players.ready import ReadyPlayer
from harness.providers.base import Options, Provider, ProviderOptions
from harness.providers.failures import FatalError
from harness.providers.question import Question
from harness.records import PlayerInfo, Reply, Spend
from harness.terminal import console, plain


class Keyboard(Provider):
    constraint = "grammar"
    in_process = True
    turn: Turn

    async def ask(self, question: Question) -> Reply:
        try:
            return Reply(text=await Picker(self.turn).pick() or "", usage=Spend().usage)
        except (Left, EOFError):
            raise FatalError("You left.") from None


class Person(Player):
    def __init__(self, keyboard: Keyboard) -> None:
        super().__init__(Options())
        self._keyboard = keyboard

    async def choose(self, turn: Turn) -> Choice:
        self._keyboard.turn = turn
        if turn.map and turn.step == 1:  # It is too long for the picker, so it stays above it.
            console().print("\nThe map holds a route. Each page has those of its links that stay on the map.")
            console().print(*map(plain, map_lines(turn.map).split("\n")), sep="\n")
        while True:
            answer = await turn.ask(turn.page)
            action = named.answers(turn.seen, "title").get(answer)
            if not isinstance(action, PeekAt):
                return BACK if action == "back" else answer or GiveUp("gave_up")
            turn.peek(turn.links[action.choice - 1])


def person(name: str) -> ReadyPlayer:
    keyboard = Keyboard(name, ProviderOptions())
    return ReadyPlayer(name, PlayerInfo(name=name, kind="person"), Person(keyboard), keyboard)
