"""A person at the keyboard. Their moves are journalled as a model's replies are, so leaving undoes none."""

from harness.players.base import GiveUp, Player, Turn
from harness.players.entrant import Entrant
from harness.players.picker import Left, Picker
from harness.providers.base import Options, Provider, ProviderOptions
from harness.providers.failures import FatalError
from harness.providers.question import Question
from harness.records import PlayerInfo, Reply, Spend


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

    async def choose(self, turn: Turn) -> str:
        self._keyboard.turn = turn
        if title := await turn.ask(turn.page):
            return title
        raise GiveUp


def person(name: str) -> Entrant:
    keyboard = Keyboard(name, ProviderOptions())
    return Entrant(name, PlayerInfo(name=name, kind="person"), Person(keyboard), keyboard)
