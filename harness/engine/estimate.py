"""`--dry-run`: what a command would do, send and cost. Pays for no call and writes nothing."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from pydantic import Field

from harness.calls.bill import HALF_PRICE, Bill
from harness.calls.journal import Journal
from harness.engine.first_calls import Guess, guess
from harness.engine.forecast import Forecast, detectable, discord, forecast, tasks_needed
from harness.engine.planning import PlannedRun, Request, plan_runs, short_names_of
from harness.providers.prices import Prices
from harness.records import Key, Record, Reply
from harness.store.folders import RunFolder
from harness.store.kinds import JOURNAL
from harness.store.lines import read_lines

WANTED = (0.2, 0.1, 0.05, 0.02)  # differences in success


class Estimate(Record):
    """What one run has done and cost, and what the rest will cost."""

    model: str
    name: str = Field(description="A short one, made of what varies in the command.")
    suite: str
    run: str
    games: dict[str, int] = Field(description="The items still to be done, by split.")
    done: int
    first_games: tuple[str, ...]
    prompt: str | None
    json_schema: dict[str, Any] | None
    spent_usd: float
    cost_usd: float | None = Field(description="In all, with what is spent. None if the price is unknown.")
    cost_interval: tuple[float, float] | None
    measured_on: int = Field(
        description="The finished items that the forecast rests on. With none, it is a guess."
    )
    assumptions: tuple[str, ...]


class Plan(Record):
    """The estimates of a command, and what its tasks can show."""

    runs: tuple[Estimate, ...]
    unit: str
    spent_usd: float
    cost_usd: float | None = Field(description="Of the whole command, with what is spent.")
    cost_interval: tuple[float, float] | None
    max_cost: float | None
    discord: float = Field(description="The share of tasks that just one of two runs is taken to win.")
    tasks: dict[str, int] = Field(description="By split.")
    detectable: dict[str, float | None] = Field(
        description="By split: the difference that is found four times in five."
    )
    tasks_needed: dict[float, int] = Field(description="By the difference that is wanted.")


class _Done(NamedTuple):
    """A finished item."""

    won: bool
    steps: int
    usd: float | None
    """At the prices of this command, which may be another tier's than the pilot's."""


async def plan(requests: Sequence[Request]) -> Plan:
    runs, _ = plan_runs(requests, dry_run=True)
    spec = requests[0][1]
    tier = "batch" if spec.batch else None
    estimates, wins = [], []
    for run, name in zip(runs, short_names_of(runs), strict=True):
        journal, done = _read(run, tier)
        estimates.append(await _estimate(run, name, journal, done, tier))
        wins.append({key: item.won for key, item in done.items() if key[2] == 0})
    known = [
        Forecast(e.cost_interval[0], e.cost_usd or 0, e.cost_interval[1])
        for e in estimates
        if e.cost_interval
    ]
    total = Forecast.sum(known) if len(known) == len(estimates) else None
    tasks, discordant = Counter(split for split, _ in runs[0].work.tasks), discord(wins)
    return Plan(
        runs=tuple(estimates),
        unit=f"{runs[0].work.kind.item}s",
        spent_usd=sum(estimate.spent_usd for estimate in estimates),
        cost_usd=total.likely if total else None,
        cost_interval=(total.low, total.high) if total else None,
        max_cost=spec.max_cost,
        discord=discordant,
        tasks=tasks,
        detectable={split: detectable(count, discordant) for split, count in tasks.items()},
        tasks_needed={difference: tasks_needed(difference, discordant) for difference in WANTED},
    )


def _read(run: PlannedRun, tier: str | None) -> tuple[Journal, dict[Key, _Done]]:
    """What a run's folder holds, if there is one."""
    prices = Prices(run.player.provider) if run.player.provider else None
    bill = Bill(run.header.price, lambda: prices.guess if prices else 0.0)
    if not (run.folder / run.work.kind.header_file).exists():
        return Journal(run.folder / JOURNAL, bill), {}
    stored, done = RunFolder(run.work.kind, run.folder), {}
    for record in map(run.header.priced, read_lines(stored.kind.record, stored.records_path)):
        costs = [_price_now(reply, prices, tier) for reply in record.replies] if prices else []
        known = [cost for cost in costs if cost is not None]
        if known:
            usd: float | None = sum(known) * len(costs) / len(known)
        else:
            usd = None if costs else 0.0
        done[record.key] = _Done(record.won, len(getattr(record, "steps", [record])), usd)
    return Journal.of_folder(stored, bill), done


def _price_now(reply: Reply, prices: Prices, tier: str | None) -> float | None:
    """What a pilot's reply would cost now: in the tier that served it, unless this command asks for another."""
    if tier or reply.tier in HALF_PRICE or prices.asked_tier:
        return prices.of(reply.usage, tier)
    return reply.cost_usd


async def _estimate(
    run: PlannedRun, name: str, journal: Journal, done: dict[Key, _Done], tier: str | None
) -> Estimate:
    work, provider = run.work, run.player.provider
    left: dict[str, list[Key]] = {}
    sample: dict[str, list[float]] = defaultdict(list)
    for key in work.asked:
        todo = left.setdefault(key[0], [])
        if key not in done:
            todo.append(key)
        # Wins end early, so only the items before the first unfinished one are a fair sample.
        elif not todo and (usd := done[key].usd) is not None:
            sample[key[0]].append(usd)
    keys = [key for split in left.values() for key in split]
    guessed = await guess(run, provider, keys, tier) if provider and keys else Guess(cost=Forecast(0, 0, 0))
    priced = [(item.usd, item.steps) for item in done.values() if item.usd is not None]
    rest, assumptions = guessed.cost, guessed.assumptions
    if provider and keys and priced:
        step_usd = sum(usd for usd, _ in priced) / max(1, sum(steps for _, steps in priced))
        parts = [
            forecast(sample[split], step_usd, [*map(work.steps, todo)])
            for split, todo in left.items()
            if todo
        ]
        rest, assumptions = (
            Forecast.sum(parts),
            (f"From the calls and tokens of {len(priced):,} finished {work.kind.item}s.",),
        )
    spent = journal.bill.measured_usd + journal.bill.estimated_usd()
    under_way = sum(journal.spend_of(key).cost_usd or 0 for key in journal.histories if key in work.asked)
    total = rest.plus(-under_way).plus(spent) if rest else None
    return Estimate(
        model=run.player.label,
        name=name,
        suite=work.run.suite,
        run=str(run.folder),
        games={split: len(todo) for split, todo in left.items()},
        done=work.asked.size - len(keys),
        first_games=tuple(map(work.describe, keys[:3])),
        prompt=guessed.prompt,
        json_schema=guessed.json_schema,
        spent_usd=spent,
        cost_usd=total.likely if total else None,
        cost_interval=(total.low, total.high) if total else None,
        measured_on=len(priced) if provider else 0,
        assumptions=assumptions,
    )
