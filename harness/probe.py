"""Knowledge apart from planning: ask a model whether one page links to another."""

import asyncio
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from harness import identity
from harness.calls.asking import insist, with_instruction
from harness.calls.caller import Caller, Interrupted
from harness.calls.journal import Journal
from harness.calls.limits import Budget, Throttle
from harness.calls.opening import model_loaded, servers_open
from harness.files import save
from harness.game import Chance
from harness.job import Job
from harness.leaderboard.knowledge import Knowledge, knowledge
from harness.linelog import LineLog
from harness.pairs import sample_pairs
from harness.players.entrant import Entrant
from harness.progress import Status
from harness.providers.base import Provider
from harness.providers.failures import SetupError
from harness.providers.prices import Prices
from harness.providers.question import Question
from harness.records import (
    EpisodeKey,
    InputError,
    Probe,
    ProbeAnswer,
    Record,
    Rules,
    Spend,
    load,
    probe_hash,
    probed,
)
from harness.runs import ANSWERS, JOURNAL, PROBE
from harness.suites import Suite
from harness.sweep import check_payable
from harness.writer import lock_folder

PROMPT = """\
In an encyclopedia, pages link to other pages.

First page: {source}
Second page: {target}

Does the first page have a direct link to the second?"""


class ProbeResult(Record):
    model: str
    suite: str
    pending: int
    knowledge: Knowledge | None
    """None while any pair is pending."""
    spend: Spend
    folder: str
    note: str | None


def _key(pair: ProbeAnswer) -> EpisodeKey:
    return ("probe", pair.id, 0)


def question_about(pair: ProbeAnswer, seed: int, provider: Provider) -> Question:
    prompt = PROMPT.format(source=pair.source, target=pair.target)
    question = Question(prompt, ("yes", "no"), Chance(seed, pair.id, 0).call_seed(1, 1), key="answer")
    return with_instruction(question, provider.constraint)


def provider_of(entrant: Entrant) -> Provider:
    if entrant.provider is None or entrant.info.kind != "llm":
        raise InputError(
            f"{entrant.label} is a player, and a probe asks a model. Name one, such as gpt-5-mini."
        )
    return entrant.provider


class Prober:
    """One model's probe: a folder that is locked, journalled and resumed as a run's is."""

    def __init__(
        self,
        entrant: Entrant,
        suite: Suite,
        pairs: Sequence[ProbeAnswer],
        seed: int,
        out: Path,
        files: ExitStack,
    ) -> None:
        """`files` closes what this opens."""
        self.entrant, self.provider, self.pairs = entrant, provider_of(entrant), pairs
        player = probed(entrant.info, PROMPT)
        self.probe = Probe(
            hash=probe_hash(suite.graph.hash, player, seed),
            label=entrant.label,
            suite=suite.name,
            graph=suite.graph.hash,
            player=player,
            seed=seed,
            size=len(pairs),
            date=identity.today(),
        )
        name = identity.folder_name(entrant.label, f"{suite.name}-probe", self.probe.hash)
        self.folder = next(out.glob(f"*-probe-{self.probe.hash[:8]}"), out / name)
        files.callback(lock_folder(self.folder).release)

        self._log = LineLog(self.folder / ANSWERS)
        files.callback(self._log.close)
        self.answers = {_key(answer): answer for answer in self._log.recover(ProbeAnswer)}
        self._stamp = Prices(self.provider).stamp
        self._journal = Journal(self.folder / JOURNAL, self.answers, self._stamp)
        files.callback(self._journal.close)
        old = load(Probe, self.folder / PROBE) if (self.folder / PROBE).exists() else self.probe
        save(old.but(size=len(self.answers.keys() | map(_key, pairs))), self.folder / PROBE)
        self.caller: Caller | None = None

    @property
    def pending(self) -> list[ProbeAnswer]:
        return [pair for pair in self.pairs if _key(pair) not in self.answers]

    async def run(self, budget: Budget, throttle: Throttle) -> None:
        caller = self.caller = Caller(self.provider, self._journal, budget, throttle)
        caller.answered = any(answer.answer is not None for answer in self.answers.values())
        waiting = iter(self.pending)
        held: list[ProbeAnswer] = []  # until the model has given one valid answer

        async def work() -> None:
            for pair in waiting:
                with suppress(Interrupted):
                    held.append(await self._ask(caller, pair))
                while held and not caller.bad_start():
                    self._add(held.pop())
                if caller.stop:
                    break

        await asyncio.gather(*(work() for _ in range(int(throttle.allowed))))
        if caller.settle():
            for answer in held:
                self._add(answer)

    async def _ask(self, caller: Caller, pair: ProbeAnswer) -> ProbeAnswer:
        asked = question_about(pair, self.probe.seed, self.provider)
        answer, _ = await insist(partial(caller.ask, _key(pair)), asked, Rules().re_asks)
        return pair.but(answer=None if answer is None else answer == "yes")

    def _add(self, answer: ProbeAnswer) -> None:
        account = self._journal.accounts[_key(answer)]
        answer = answer.but(replies=tuple(account.replies), lost_calls=account.lost_calls)
        self._log.append(answer)
        self.answers[_key(answer)] = answer
        del self._journal.accounts[_key(answer)]

    def spend(self) -> Spend:
        answers, accounts = list(self.answers.values()), list(self._journal.accounts.values())
        replies = [self._stamp(reply) for answer in answers for reply in answer.replies]
        lost = sum(answer.lost_calls for answer in answers)
        return Spend.sum([*replies, *(account.spend for account in accounts)], lost)

    def status(self) -> Status:
        done = [self.answers[_key(pair)] for pair in self.pairs if _key(pair) in self.answers]
        right = sum(answer.answer == (answer.kind == "link") for answer in done)
        tokens, cost = (self.caller.tokens, self.caller.cost_usd) if self.caller else (0, 0.0)
        return Status(
            self.entrant.label, len(done), len(self.pairs), right, tokens, cost, 0, "pairs", "right"
        )

    def result(self) -> ProbeResult:
        pending, caller = len(self.pending), self.caller
        reasons = [caller.stop, *caller.problems] if caller and pending else []
        return ProbeResult(
            model=self.entrant.label,
            suite=self.probe.suite,
            pending=pending,
            knowledge=None if pending else knowledge([self.answers[_key(pair)] for pair in self.pairs]),
            spend=self.spend(),
            folder=str(self.folder),
            note=next((str(reason) for reason in reasons if reason), None),
        )


class Probes:
    """One command's probes, one after another, under one budget."""

    def __init__(self, job: Job, size: int, files: ExitStack) -> None:
        self.job = job
        entrants = job.entrants()
        check_payable(entrants, job.max_cost)
        suite = job.find_suite(all(entrant.is_local for entrant in entrants))
        pairs = sample_pairs(suite.graph, size, job.seed)
        self.probers = [Prober(entrant, suite, pairs, job.seed, job.out, files) for entrant in entrants]
        self.budget = Budget(job.max_cost)
        for prober in self.probers:
            self.budget.add_earlier(prober.spend().cost_usd, prober.folder)

    async def run(self) -> None:
        waiting = [prober for prober in self.probers if prober.pending]
        async with servers_open([prober.provider for prober in waiting]):
            for prober in waiting:
                async with model_loaded(prober.provider):
                    await prober.run(
                        self.budget, Throttle(self.job.concurrency_for(prober.entrant), self.job.rpm)
                    )
                paid = any(other.caller and (other.caller.received or other.answers) for other in waiting)
                if prober.caller and isinstance(prober.caller.stop, SetupError) and not paid:
                    raise InputError(f"{prober.entrant.label}: {prober.caller.stop}")

    def status(self) -> Status | None:
        return next((prober.status() for prober in reversed(self.probers) if prober.caller), None)
