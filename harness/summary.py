"""What a command found: a row for each model and split."""

from collections.abc import Iterator, Sequence

from pydantic import Field

from harness.leaderboard.statistics import Interval, ranks
from harness.providers.prices import HOW_TO_PRICE
from harness.records import Constraint, Record, Spend, Usage
from harness.runner import Runner
from harness.writer import RunWriter


class Result(Record):
    model: str
    suite: str
    split: str
    rank: int | None = Field(description="1 + the models that are significantly better. None while pending.")
    episodes: int = Field(description="Finished.")
    pending: int
    successes: int
    success_rate: float | None = Field(description="None while any is pending: wins end early, and flatter.")
    success_bounds: Interval = Field(description="If every pending game is lost, and if every one is won.")
    success_interval: Interval | None
    suboptimal_steps: float | None
    loop_rate: float | None
    recovery_rate: float | None
    no_answer: int
    tokens_per_step: float | None
    usage: Usage
    cost_usd: float | None
    lost_calls: int = Field(description="Calls whose reply never came, and that may have been billed.")
    constraint: Constraint | None
    sees_graph: bool
    run: str = Field(description="The run's folder.")


class Summary(Record):
    results: tuple[Result, ...]
    spend: Spend = Field(description="All that these runs have cost: other splits and server checks too.")
    notes: tuple[str, ...]

    @property
    def complete(self) -> bool:
        return not any(result.pending for result in self.results)


def summarize(runners: Sequence[Runner], notes: Sequence[str], ranked: bool = True) -> Summary:
    """Ranks need scipy, which takes longer to import than Ctrl-C may."""
    writers = [runner.writer for runner in runners]
    results: list[Result] = []
    for split in writers[0].asked.splits:
        rows = [_result(writer, split) for writer in writers]
        done = [place for place, row in enumerate(rows) if ranked and not row.pending]
        for place, rank in zip(done, ranks([writers[p].tallies[split].by_task for p in done]), strict=True):
            rows[place] = rows[place].but(rank=rank)
        results += sorted(
            rows, key=lambda row: (row.rank is None, -row.success_bounds[0], row.suboptimal_steps or 0)
        )
    remarks = [f"{runner.entrant.label}: {remark}" for runner in runners for remark in _remarks(runner)]
    return Summary(
        results=tuple(results), spend=Spend.sum(w.spend() for w in writers), notes=(*notes, *remarks)
    )


def _result(writer: RunWriter, split: str) -> Result:
    plan, tally, spend = writer.asked.splits[split], writer.tallies[split], writer.spend(split)
    asked = plan.limit * plan.trials
    pending = asked - tally.episodes
    return Result(
        model=writer.asked.label,
        suite=writer.asked.suite,
        split=split,
        rank=None,
        episodes=tally.episodes,
        pending=pending,
        successes=tally.successes,
        success_rate=None if pending else tally.successes / asked,
        success_bounds=(tally.successes / asked, (tally.successes + pending) / asked),
        success_interval=None if pending else tally.success_interval,
        suboptimal_steps=tally.suboptimal_steps,
        loop_rate=tally.loop_rate,
        recovery_rate=tally.recovery_rate,
        no_answer=tally.outcomes["no_answer"],
        tokens_per_step=tally.tokens_per_step,
        usage=spend.usage,
        cost_usd=spend.cost_usd,
        lost_calls=spend.lost_calls,
        constraint=writer.run.constraint,
        sees_graph=writer.run.player.sees_graph,
        run=str(writer.folder),
    )


def _remarks(runner: Runner) -> Iterator[str]:
    caller, writer = runner.caller, runner.writer
    if caller is None:
        return
    if caller.stop and runner.pending:
        yield f"Stopped. {caller.stop}"
    elif runner.pending:
        yield from (f"{games} pending. {problem}" for problem, games in caller.problems.most_common(3))
    if writer.asked.constraint == "json_schema" and writer.run.constraint == "none":
        yield "The server ignores or rejects the schema, so the run was not constrained. Every reply was checked."
    elif writer.run.constraint in ("none", "json_object"):
        yield "Not constrained to the links on offer. Every reply was checked."
    elif loose := writer.whole.unconstrained_replies:
        yield f"{loose:,} replies broke the schema or had none. Every reply was checked."
    if len(writer.whole.served) > 1:
        yield f"The server named more than one model: {', '.join(sorted(writer.whole.served))}."
    spend = writer.spend()
    if spend.lost_calls and not caller.provider.in_process:
        yield f"{spend.lost_calls:,} calls lost their reply, and are possibly billed on top of the cost shown."
    if spend.cost_usd is None and not caller.prices.known:
        yield f"The price is unknown. {HOW_TO_PRICE}"
