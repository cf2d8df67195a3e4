"""A run folder that another process may be writing. Each look reads only the lines that are new."""

import secrets
import time
from collections import defaultdict
from typing import Any, Generic

from harness.calls.bill import Bill
from harness.calls.journal import CHECK, Journal
from harness.errors import InputError
from harness.files import load
from harness.leaderboard.replays import facts_of
from harness.publishing.privacy import public_run, public_text
from harness.records import Episode, JournalEntry, Key, Spend
from harness.store.folders import RunFolder
from harness.store.kinds import JOURNAL, H, R, new_tally
from harness.store.lines import Tail


class Watched(Generic[H, R]):
    """What the viewer knows of a run. The steps of its games stay on disk until a reader opens one."""

    def __init__(self, folder: RunFolder[H, R]) -> None:
        self.folder, self.header = folder, folder.run
        self._header_time = 0
        self.problem = ""
        """Why the last look did not get to the end."""
        self._start_over()

    def _start_over(self) -> None:
        self.public, self.asked = public_run(self.header), self.header.asked()
        self.reading = secrets.token_hex(4)
        """Names this pass over the records, so that no page mixes up two."""
        self.records = Tail(self.folder.kind.record, self.folder.records_path)
        self.finished: set[Key] = set()
        self._running_since: tuple[int, float] | None = None
        """The items that were finished then, and the time."""
        self.tallies = {part.split: new_tally(part) for part in self.header.parts()}
        self.facts: defaultdict[str, dict[int, list[Any]]] = defaultdict(dict)
        """What a list says of each game, by its split and the offset of its line."""
        self._start_journal()

    def _start_journal(self) -> None:
        path = self.folder.path / JOURNAL
        self._entries, self.journal = Tail(JournalEntry, path), Journal(path, Bill(self.header.price))

    def look(self) -> None:
        """Read what is new."""
        try:
            self._read_header()
            if self.records.is_replaced():
                self._start_over()
            for offset, record in self.records.fresh():
                self._add(offset, self.header.priced(record))
            if self._entries.is_replaced():
                self._start_journal()
            self.journal.take((entry for _, entry in self._entries.fresh()), self.finished)
            self.problem = ""
        except (InputError, OSError) as error:
            self.problem = public_text(str(error))

    def _read_header(self) -> None:
        kind = self.folder.kind
        path = self.folder.path / kind.header_file
        changed = path.stat().st_mtime_ns
        if changed != self._header_time:
            before, self.header, self._header_time = self.header, load(kind.header, path), changed
            self.public = public_run(self.header)
            if before.replace(check=self.header.check, constraint=self.header.constraint) != self.header:
                self._start_over()

    def _add(self, offset: int, record: R) -> None:
        if record.key in self.finished or record.key not in self.asked:
            return
        self.finished.add(record.key)
        self.journal.settle(record.key)
        self.tallies[record.key[0]].add(record)
        if isinstance(record, Episode):
            self.facts[record.split][offset] = facts_of(record)

    def spend(self) -> Spend:
        """All that the run has cost: its pending items, its control questions and its server check too."""
        check = self.header.check
        spends = {key: self.journal.spend_of(key) for key in self.journal.histories}
        if check:
            spends[CHECK] = Spend.sum(map(self.journal.bill.priced, check.replies), check.lost_calls)
        return Spend.sum([*spends.values(), *(tally.spend for tally in self.tallies.values())])

    def final_cost(self, cost: float | None) -> float | None:
        """An estimate of the whole bill, from the `cost` so far. An item that has begun counts as half of one."""
        if not (cost and self.finished):
            return None
        begun = self.asked.among(key for key, history in self.journal.histories.items() if history.replies)
        return cost * self.asked.size / (len(self.finished) + len(begun) / 2)

    def seconds_left(self, is_running: bool) -> float | None:
        """An estimate from the pace since the run was first seen running. None until an item has ended since."""
        done, now = len(self.finished), time.monotonic()
        self._running_since = (self._running_since or (done, now)) if is_running else None
        done_then, then = self._running_since or (done, now)
        return (now - then) / (done - done_then) * (self.asked.size - done) if done > done_then else None
