"""The probe, which measures knowledge apart from planning: does one page link to another?"""

from functools import partial
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from harness.calls.asking import Asker, Model
from harness.errors import InputError, VerificationError
from harness.game.rules import Chance
from harness.graph import Distances, Graph
from harness.leaderboard.replays import Offer
from harness.players.base import Player
from harness.players.ready import ReadyPlayer
from harness.providers.question import Question
from harness.records import MOST_PAIRS, Flag, Key, Probe, ProbeAnswer, Rules, probed
from harness.suites import Suite
from harness.suites.pairs import KINDS, sample_pairs
from harness.work.base import Work
from harness.work.checks import short
from harness.work.prompt_check import PromptCheck
from harness.work.spec import GAMES, Spec

OPTIONS = ("yes", "no")
PROMPT = """\
In an encyclopedia, pages link to other pages.

First page: {source}
Second page: {target}

Does the first page have a direct link to the second?"""


class ProbeSpec(Spec):
    """The arguments of `harness probe`."""

    size: Annotated[int, Flag("N", "Pairs to ask about (1,000).", GAMES)] = Field(
        1000, ge=len(KINDS), le=MOST_PAIRS
    )

    def open(self, suite: Suite, distances: Distances) -> "Probing":
        return Probing(Probe(**self.header_fields(suite), size=self.size), distances)


class PairItem(NamedTuple):
    """One pair of pages, as a record that lacks its answer."""

    key: Key
    pair: ProbeAnswer
    seed: int

    async def do(self, graph: Graph, player: Player, model: Model | None) -> ProbeAnswer:
        assert model is not None, "Probing.header lets only models through"
        pair = self.pair
        asker = Asker(model, partial(Chance(self.seed, pair.id, 0).call_seed, 1), Rules().re_asks)
        answer = await asker.pick(PROMPT.format(source=pair.source, target=pair.target), OPTIONS, "answer")
        replies = tuple(exchange.reply for exchange in asker.exchanges)
        return pair.replace(answer=None if answer is None else answer == "yes", replies=replies)

    def check(self, graph: Graph, record: Any, prompts: PromptCheck) -> list[Offer]:
        pair = self.pair
        if (record.kind, record.source, record.target) != (pair.kind, pair.source, pair.target):
            raise VerificationError("this is not the pair that the seed draws")
        if not record.replies:
            raise VerificationError("there is an answer, but no reply")
        said = Question("", OPTIONS).answer_in(record.replies[-1])
        if record.answer != (None if said is None else said == "yes"):
            raise VerificationError(
                f"the answer is {record.answer}, but the reply is {short(record.replies[-1].text)}"
            )
        return []


class Probing(Work[Probe, ProbeAnswer]):
    def find_tasks(self) -> list[ProbeAnswer]:
        return sample_pairs(self.graph, self.run.size, self.run.seed)

    def item(self, key: Key) -> PairItem:
        return PairItem(key, self.tasks[key[:2]], self.run.seed)

    def header(self, player: ReadyPlayer) -> Probe:
        if player.info.kind != "llm":
            raise InputError(
                f"{player.label} is a player, and a probe asks a model. Name one, such as gpt-6-luna."
            )
        return super().header(player).replace(player=probed(player.info, PROMPT)).rehashed()
