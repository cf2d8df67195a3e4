"""One command's runs, one after another, under one budget."""

import logging
from collections.abc import Sequence
from contextlib import AsyncExitStack
from pathlib import Path

from harness import identity
from harness.calls.limits import Budget, Throttle
from harness.job import Course, Job
from harness.players.entrant import Entrant
from harness.progress import Status
from harness.providers.failures import SetupError
from harness.providers.prices import Prices
from harness.records import InputError, Run, total
from harness.runner import Runner
from harness.summary import Summary, summarize
from harness.writer import RunWriter

log = logging.getLogger(__name__)


def check_payable(entrants: Sequence[Entrant], max_cost: float | None) -> None:
    for entrant in entrants:
        if entrant.provider is not None:
            entrant.provider.check_key()
            prices = Prices(entrant.provider)
            if max_cost is not None and not prices.known:
                raise InputError(
                    f"--max-cost needs a price, and that of {entrant.label} is unknown. "
                    "Give it with -o price_input=USD -o price_output=USD, per million tokens."
                )


def place(runs: Sequence[Run], out: Path) -> list[Path]:
    """The folder of each run. Says why, where a run is new."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Give --out a folder.")
    others = identity.neighbours(out, [run.hash for run in runs])
    folders = [identity.folder_for(run, out, others) for run in runs]
    strangers = [stored for stored in others if stored.folder not in folders]
    for run, folder in zip(runs, folders, strict=True):
        if all(stored.folder != folder for stored in others) and (
            why := identity.what_differs(run, strangers)
        ):
            log.info("%s is a new run. %s", run.label, why)
    return folders


class Sweep:
    """Making one checks all that can be checked, and locks the runs. `close` must follow."""

    def __init__(
        self, job: Job, entrants: Sequence[Entrant] | None = None, course: Course | None = None
    ) -> None:
        self.job = job
        entrants = entrants or job.entrants()
        check_payable(entrants, job.max_cost)
        self.course = course or Course.of(job, all(entrant.is_local for entrant in entrants))
        self.notes = list(self.course.notes)
        self.budget = Budget(job.max_cost)
        self.runners: list[Runner] = []
        self.current: Runner | None = None
        runs = [self.course.run_for(entrant, job.seed) for entrant in entrants]
        try:
            for entrant, run, folder in zip(entrants, runs, place(runs, job.out), strict=True):
                self._add(entrant, run, folder)
        except BaseException:
            self.close()
            raise

    def _add(self, entrant: Entrant, run: Run, folder: Path) -> None:
        writer = RunWriter(
            folder, run, Prices(entrant.provider).stamp if entrant.provider else lambda reply: reply
        )
        throttle = Throttle(self.job.concurrency_for(entrant), self.job.rpm)
        self.runners.append(runner := Runner(entrant, writer, self.course.distances, self.budget, throttle))
        spent = runner.spent_before.cost_usd
        if spent is None and self.budget.limit is not None and runner.pending:
            raise InputError(f"Some replies in {folder} have no cost, so --max-cost can't hold. Drop it.")
        self.budget.spent += spent or 0
        if done := sum(tally.episodes for tally in writer.tallies.values()):
            log.info(
                "%s: %s games are done already, and %s are left.",
                run.label,
                f"{done:,}",
                f"{runner.pending:,}",
            )

    async def run(self) -> None:
        waiting = [runner for runner in self.runners if runner.pending]
        async with AsyncExitStack() as stack:
            # Try every server first, so that a mistake in the last model costs nothing on the others.
            for provider in (runner.entrant.provider for runner in waiting):
                if provider is not None and not provider.in_process:
                    stack.push_async_callback(provider.close)
                    await provider.open()
            for runner in waiting:
                await self._run_one(runner)

    async def _run_one(self, runner: Runner) -> None:
        self.current = runner
        provider = runner.entrant.provider
        async with AsyncExitStack() as stack:
            if provider is not None and provider.in_process:  # one model in memory at a time
                stack.push_async_callback(provider.close)
                await provider.open()
            await runner.run()
        caller = runner.caller
        if caller and isinstance(caller.stop, SetupError) and not self._paid_for_any():
            raise InputError(f"{runner.entrant.label}: {caller.stop}")

    def _paid_for_any(self) -> bool:
        return any(
            runner.caller and (runner.caller.received or runner.writer.finished) for runner in self.runners
        )

    def status(self) -> Status | None:
        """Safe to call from another thread."""
        if (runner := self.current) is None:
            return None
        tallies, caller, before = runner.writer.tallies.values(), runner.caller, runner.spent_before
        done = sum(tally.episodes for tally in tallies)
        return Status(
            label=runner.entrant.label,
            done=done,
            total=done + runner.pending,
            successes=sum(tally.successes for tally in tallies),
            tokens=(before.usage.total or 0) + (caller.tokens if caller else 0),
            cost_usd=total([before.cost_usd, caller.cost_usd if caller else 0.0]),
            retries=caller.retried if caller else 0,
        )

    def summary(self, ranked: bool = True) -> Summary:
        return summarize(self.runners, self.notes, ranked)

    def close(self, compact: bool = True) -> None:
        for runner in self.runners:
            runner.writer.close(compact)
