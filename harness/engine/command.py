"""One command's runs, under one cap. Endpoints play at the same time, and this machine's players in turn."""

import asyncio
import errno
import logging
import time
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import AsyncExitStack, asynccontextmanager

from harness.calls.batches import Batches, batch_api_of
from harness.calls.caller import Caller
from harness.calls.cap import RECHECK, Cap
from harness.calls.journal import Journal
from harness.calls.rounds import Collector, Rounds
from harness.calls.throttle import Throttle
from harness.calls.transport import Transport
from harness.engine.background import run_in_background
from harness.engine.open_run import OpenRun
from harness.engine.pacing import Pacer
from harness.engine.planning import Request, plan_runs, short_names_of
from harness.engine.ray.nodes import Cluster
from harness.engine.ray.remote import RayRunner, RayTransport
from harness.engine.runner import BatchRunner, Progress, Runner
from harness.errors import InputError
from harness.leaderboard.formats import counted
from harness.providers.compatible import Compatible
from harness.providers.failures import FatalError, SetupError
from harness.records import Launch
from harness.store.folders import find_folders
from harness.store.kinds import BATCHES

log = logging.getLogger(__name__)

CONCURRENCY, LOCAL_CONCURRENCY = 16, 32
DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EROFS, errno.EBADF)
HEARTBEAT = 0.25  # seconds


class _HungError(Exception):
    """A plug-in has shown no sign of life for too long."""


class Command:
    """The runs that one command plays.

    Making one checks all that can be checked, and locks the runs. `execute` or `close` must follow.
    """

    def __init__(
        self, requests: Sequence[Request], short_names: bool = False, shares_cap: Collection[str] = ()
    ) -> None:
        """`shares_cap` names more folders in `out`, whose bills count against the cap."""
        self._spec = spec = requests[0][1]  # What holds for the whole command is the same in each.
        planned, self.notes = plan_runs(requests)
        names = short_names_of(planned) if short_names else [run.player.label for run in planned]
        self.names = {run.folder: name for run, name in zip(planned, names, strict=True)}
        """What tables call each run, by its folder."""
        own = {run.folder.name for run in planned}
        self._shares_cap = () if spec.max_cost is None else tuple(sorted({*own, *shares_cap}))
        others = (each for each in find_folders(spec.out) if each.path.name in {*self._shares_cap} - own)
        bills = [Journal.of_folder(folder).bill for folder in others]
        self._cap = Cap(spec.max_cost, sum(bill.measured_usd + bill.estimated_usd() for bill in bills))
        self._cluster = None if spec.ray is None else Cluster(spec.ray)
        self._throttles: dict[object, Throttle] = {}
        self._started: list[Runner] = []
        self.runners: list[Runner] = []
        self.was_interrupted = False
        try:
            for run in planned:
                self._add(OpenRun(run))
        except BaseException:
            self._undo()
            raise

    def execute(self, show: Callable[[Sequence[Progress]], None] = lambda progress: None) -> None:
        """Play until nothing more can be done, or until Ctrl-C. `show` is called several times a second."""

        def tick() -> None:
            show([runner.progress(self.names[runner.run.folder]) for runner in list(self._started)])
            self._check_plugins()

        may_compact = True  # Nothing is left that could still write.
        try:
            run_in_background(self.play(), tick, self._let_calls_land)
        except (KeyboardInterrupt, _HungError) as stop:
            self.was_interrupted, may_compact = isinstance(stop, KeyboardInterrupt), False
        except Exception as error:
            if not (isinstance(error, OSError) and error.errno in DISK_ERRORS):
                self._undo()
                raise
            self.notes.append(
                f"Stopped. Could not write {error.filename or self._spec.out} ({error.strerror}). Make room."
            )
        finally:
            self.close(compact=may_compact)

    async def play(self) -> None:
        waiting = [runner for runner in self.runners if runner.run.pending]
        scripts = [runner for runner in waiting if runner.caller is None]
        hosted = [runner for runner in waiting if _is_hosted(runner)]
        local = [runner for runner in waiting if runner not in scripts + hosted]
        pacer = Pacer(self._cap, [runner.pace for runner in hosted])
        async with AsyncExitStack() as stack:
            stack.callback(asyncio.create_task(self._check_alive()).cancel)
            for runner in waiting:  # This comes first, so that a mistake in the last player costs nothing.
                with runner.watchdog.active():
                    try:
                        if runner in hosted:
                            await stack.enter_async_context(_connected(runner))
                    except InputError as error:
                        if len(waiting) == 1 or not runner.run.has_begun:
                            raise
                        runner.guard.halt(FatalError(str(error)))  # It worked before, so it is no typo.
                    await runner.prepare()
            # A player without a provider never yields, and would keep the replies of the others waiting.
            mistakes = [await self._in_turn(scripts, pacer)]
            queues = [*([runner] for runner in hosted), local]
            mistakes += await asyncio.gather(*(self._in_turn(queue, pacer) for queue in queues))
        for mistake in filter(None, mistakes):
            raise mistake
        self._refuse_wrong_setups(waiting)

    def close(self, compact: bool = True) -> None:
        for runner in self.runners:
            runner.close(compact)
        if self._cluster and compact:
            self._cluster.close()

    def _let_calls_land(self) -> None:
        """After a first Ctrl-C: start no more calls, and wait for those that are paid for."""
        for runner in self.runners:
            runner.guard.stop = runner.guard.stop or FatalError("The command was interrupted.")
        paying = [runner.caller for runner in self.runners if runner.caller and _is_hosted(runner)]
        if calls := sum(caller.in_flight for caller in paying):
            replies = counted(calls, "paid reply", "paid replies")
            log.warning("Waiting for %s. Press Ctrl-C again to leave at once.", replies)
        while any(caller.in_flight for caller in paying):
            time.sleep(RECHECK)

    def _add(self, run: OpenRun) -> None:
        try:
            player, provider = run.player, run.player.provider
            if run.pending:
                fields = {
                    "model": player.typed,
                    "options": player.unhashed_options,
                    "shares_cap": self._shares_cap,
                }
                run.writer.launched(Launch.from_fields(self._spec, fields))
            self.runners.append(self._runner_of(run))
        except BaseException:
            run.undo()
            run.close("", compact=False)
            raise
        if not run.pending and isinstance(provider, Compatible) and provider.preset.self_hosted:
            self.notes.append(
                f"{player.label} had finished this already, so it was not called. "
                "If its server now has another checkpoint, name that with -o revision=NAME."
            )

    def _runner_of(self, run: OpenRun) -> Runner:
        spec, provider = self._spec, run.player.provider
        at_once = spec.concurrency or (LOCAL_CONCURRENCY if provider and provider.in_process else CONCURRENCY)
        if provider is None:
            return RayRunner(run, at_once, self._cluster) if self._cluster else Runner(run, None, at_once)
        endpoint = run if provider.in_process else provider.base_url or type(provider).__qualname__
        throttle = self._throttles.setdefault(endpoint, Throttle(at_once, spec.rpm))
        parts = (run.journal, run.guard, self._cap, throttle, spec.count_blocked)
        api, path = batch_api_of(provider), run.folder / BATCHES
        if api and (spec.batch or path.exists()):
            batches = Batches(api, path, run.journal, run.guard)
            if spec.batch:
                return BatchRunner(run, Rounds(batches, *parts))
            return Runner(run, Collector(batches, *parts), at_once)
        transport = RayTransport(provider, self._cluster, at_once) if self._cluster else Transport(provider)
        return Runner(run, Caller(transport, *parts), at_once)

    async def _in_turn(self, runners: Sequence[Runner], pacer: Pacer) -> Exception | None:
        """Play runs one after another. A mistake stops every run, but is raised only once their calls have landed."""
        try:
            for runner in (runner for runner in runners if not runner.guard.stop):
                async with AsyncExitStack() as stack:
                    stack.enter_context(runner.watchdog.active())
                    self._started.append(runner)
                    if runner.caller and not _is_hosted(runner):  # Local models take turns in memory.
                        await stack.enter_async_context(_connected(runner))
                    await runner.play(pacer)
                # Another command may then resume it at once. A wrong setup may yet have to be undone.
                if runner.run.has_progressed or not isinstance(runner.guard.stop, SetupError):
                    runner.close(compact=True)
        except Exception as error:
            for runner in self.runners:
                runner.guard.halt(FatalError(str(error)))
            return error
        return None

    def _refuse_wrong_setups(self, played: Sequence[Runner]) -> None:
        """A wrong key, model or option is bad input, unless the command has paid for something."""
        paying = [runner.run for runner in self.runners if runner.caller]
        for runner in played:
            if isinstance(runner.guard.stop, SetupError):
                if not any(run.has_progressed or run.done for run in paying):
                    raise InputError(f"{runner.run.player.label}: {runner.guard.stop}")
                if runner.run.done:
                    runner.run.undo()

    async def _check_alive(self) -> None:
        while True:
            await asyncio.sleep(HEARTBEAT)
            for runner in self.runners:
                runner.check_alive()

    def _check_plugins(self) -> None:
        for runner in self.runners:
            if runner.watchdog.has_expired:
                cause = f"Its code has shown no sign of life for {runner.watchdog.limit:g} s."
                runner.guard.stop = FatalError(f"{cause} If it is only slow, raise -o timeout.")
                raise _HungError

    def _undo(self) -> None:
        for runner in self.runners:
            runner.run.undo()
        self.close()


def _is_hosted(runner: Runner) -> bool:
    provider = runner.run.player.provider
    return provider is not None and not provider.in_process


@asynccontextmanager
async def _connected(runner: Runner) -> AsyncIterator[None]:
    assert runner.caller is not None
    try:
        await runner.caller.transport.open()
        yield
    finally:
        with runner.watchdog.active():
            await runner.caller.transport.close()
