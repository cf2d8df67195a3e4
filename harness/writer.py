"""A run folder that is open for writing: locked, recovered, and tallied as it grows."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from harness.calls import server_check
from harness.calls.journal import Journal
from harness.episode import with_bill
from harness.files import save
from harness.leaderboard.tally import Tally
from harness.linelog import LineLog, read_lines
from harness.records import Episode, EpisodeKey, InputError, Reply, Run, Spend, load
from harness.runs import EPISODES, JOURNAL, RUN

LOCK = ".lock"


def lock_folder(folder: Path) -> FileLock:
    """The system frees this lock when its process dies, however it dies."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK, blocking=False, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"Another process is playing {folder}. Wait for it, or stop it first.") from None
    return lock


class RunWriter:
    def __init__(self, folder: Path, asked: Run, stamp: Callable[[Reply], Reply]) -> None:
        """`asked` is the run as this command wants it. `stamp` prices a reply."""
        self.folder, self.asked = folder, asked
        self._lock = lock_folder(folder)
        self._log = LineLog(folder / EPISODES)
        try:
            self.run = load(Run, folder / RUN) if (folder / RUN).exists() else asked
            self._recover(stamp)
            checked = {server_check.KEY} if self.run.check else set()
            self.journal = Journal(folder / JOURNAL, self.finished | checked, stamp)
            self._merge_plans()
        except BaseException:
            self._log.close()
            self._lock.release()
            raise

    def _recover(self, stamp: Callable[[Reply], Reply]) -> None:
        self.finished: set[EpisodeKey] = set()
        self.tallies = {split: Tally() for split in self.asked.splits}
        """Of the episodes that this command asks for."""
        self.whole = Tally()
        self._places = {
            split: {t.id: n for n, t in enumerate(p.tasks)} for split, p in self.asked.splits.items()
        }
        self._last: EpisodeKey | None = None
        repriced = False
        for stored in self._log.recover(Episode):
            if stored.key in self.finished:
                raise InputError(
                    f"{self._log.path} holds {stored.task_id} twice. Delete one of the two lines."
                )
            episode = _priced(stored, stamp)
            repriced |= episode is not stored
            self._count(episode)
        if repriced:
            self._log.rewrite(_priced(episode, stamp) for episode in read_lines(Episode, self._log.path))
        if check := self.run.check:
            self.update(check=check.but(replies=tuple(map(stamp, check.replies))))

    def _merge_plans(self) -> None:
        """A quick look with --limit must not turn a finished run into a partial one."""
        plans = dict(self.run.splits)
        for split, plan in self.asked.splits.items():
            old = plans.get(split, plan)
            if old.protocol != plan.protocol or self.run.hash != self.asked.hash:
                raise InputError(
                    f"Another process has just started a different run in {self.folder}. Try again."
                )
            bigger = (old.limit, old.trials) > (plan.limit, plan.trials)
            plans[split] = old if bigger and self.finished.issuperset(old.keys(split)) else plan
        self.update(splits=plans, suite_folder=self.asked.suite_folder)

    def update(self, **changes: object) -> None:
        run = self.run.but(**changes)
        if run != self.run or not (self.folder / RUN).exists():
            save(run, self.folder / RUN)
            self.run = run

    def add(self, episode: Episode) -> None:
        if account := self.journal.accounts.get(episode.key):
            episode = with_bill(episode, account.unused, account.lost_calls)
        self._log.append(episode)
        self.journal.accounts.pop(episode.key, None)
        self._count(episode)

    def _count(self, episode: Episode) -> None:
        self.finished.add(episode.key)
        self._last = episode.key
        self.whole.add(episode)
        if self.is_asked(episode.key):
            self.tallies[episode.split].add(episode)

    def is_asked(self, key: EpisodeKey) -> bool:
        split, task_id, trial = key
        plan = self.asked.splits.get(split)
        return (
            plan is not None
            and trial < plan.trials
            and self._places[split].get(task_id, plan.limit) < plan.limit
        )

    def spend(self, split: str | None = None) -> Spend:
        """Of the episodes asked for in a split, pending ones too. Without a split, of the whole folder."""
        accounts = list(self.journal.accounts.items())
        if split is not None:
            pending = [account.spend for key, account in accounts if key[0] == split and self.is_asked(key)]
            return Spend.sum([self.tallies[split].spend, *pending])
        check = [Spend.sum(self.run.check.replies, self.run.check.lost_calls)] if self.run.check else []
        return Spend.sum([self.whole.spend, *check, *(account.spend for _, account in accounts)])

    def discard_if_empty(self) -> None:
        if not self.finished and self.spend() == Spend():
            self.close(compact=False)
            for name in (RUN, EPISODES, JOURNAL, LOCK):
                (self.folder / name).unlink(missing_ok=True)
            with suppress(OSError):
                self.folder.rmdir()

    def close(self, compact: bool = True) -> None:
        try:
            if self._log.close() and compact:
                # The last episode's calls stay, in case its line is ever torn. A full disk only delays this.
                with suppress(OSError):
                    self.journal.compact(also_keep=self._last)
            self.journal.close()
        finally:
            self._lock.release()


def _priced(episode: Episode, stamp: Callable[[Reply], Reply]) -> Episode:
    """A price may be given or corrected after the games, and --max-cost needs it for them too."""
    if all(stamp(reply) is reply for reply in episode.replies):
        return episode
    steps = tuple(step.but(replies=tuple(map(stamp, step.replies))) for step in episode.steps)
    return with_bill(episode.but(steps=steps), [*map(stamp, episode.unused_replies)], episode.lost_calls)
