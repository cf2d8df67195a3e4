"""One command's runs, one after another, under one budget."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from harness import identity
from harness.calls.limits import Budget, Throttle
from harness.calls.opening import model_loaded, servers_open
from harness.cluster.nodes import Cluster
from harness.cluster.remote import runner_on
from harness.job import Course, Job
from harness.players.entrant import Entrant
from harness.progress import Status
from harness.providers.failures import SetupError
from harness.providers.prices import HOW_TO_PRICE, Prices
from harness.records import InputError, Run, total
from harness.runner import Runner
from harness.runs import RUN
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
                    f"--max-cost needs a price, and that of {entrant.label} is unknown. {HOW_TO_PRICE}"
                )


def place(runs: Sequence[Run], out: Path) -> list[Path]:
    """The folder of each run. Says why, where a run is new."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Give --out a folder.")
    if (out / RUN).exists():
        raise InputError(f"{out} is itself a run. To go on with it, give its parent: --out {out.parent}")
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

    def __init__(self, job: Job, entrants: Sequence[Entrant] | None = None) -> None:
        self.job = job
        entrants = entrants or job.entrants()
        check_payable(entrants, job.max_cost)
        self.course = Course.of(job, all(entrant.is_local for entrant in entrants))
        self.notes = list(self.course.notes)
        self.budget = Budget(job.max_cost)
        self.runners: list[Runner] = []
        self.current: Runner | None = None
        self._cluster = None if job.ray is None else Cluster(job.ray)
        runs = [self.course.run_for(entrant, job.seed) for entrant in entrants]
        try:
            for entrant, run, folder in zip(entrants, runs, place(runs, job.out), strict=True):
                self._add(entrant, run, folder)
        except BaseException:
            self.discard_empty()
            raise

    def _add(self, entrant: Entrant, run: Run, folder: Path) -> None:
        stamp = Prices(entrant.provider).stamp if entrant.provider else lambda reply: reply
        throttle = Throttle(self.job.concurrency_for(entrant), self.job.rpm)
        make = partial(runner_on, self._cluster) if self._cluster else Runner
        runner = make(entrant, RunWriter(folder, run, stamp), self.course.distances, self.budget, throttle)
        self.runners.append(runner)
        self.budget.add_earlier(runner.spent_before.cost_usd, folder)
        if done := sum(tally.episodes for tally in runner.writer.tallies.values()):
            log.info("%s", f"{run.label}: {done:,} of {done + runner.pending:,} games are done already.")

    async def run(self) -> None:
        waiting = [runner for runner in self.runners if runner.pending]
        async with servers_open(runner.entrant.provider for runner in waiting):
            for runner in waiting:  # first, so that a later player's mistake costs nothing
                await runner.prepare()
            for runner in waiting:
                self.current = runner
                async with model_loaded(runner.entrant.provider):
                    await runner.run()
                if runner.caller and isinstance(runner.caller.stop, SetupError) and not self._paid_for_any():
                    raise InputError(f"{runner.entrant.label}: {runner.caller.stop}")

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
        if self._cluster and compact:
            self._cluster.close()

    def discard_empty(self) -> None:
        """Close, and leave no folder behind for a command that was a mistake."""
        for runner in self.runners:
            runner.writer.discard_if_empty()
        self.close()
