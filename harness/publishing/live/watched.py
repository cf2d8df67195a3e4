"""A run folder that another process may be writing. Each look reads only the lines that are new."""

import secrets
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, Generic

from harness.calls.caller import CHECK
from harness.calls.ledger import Ledger
from harness.errors import InputError
from harness.files import load
from harness.leaderboard.replays import facts_of
from harness.leaderboard.tally import Tally
from harness.publishing.privacy import public_run, public_text
from harness.records import Episode, JournalEntry, Key, Run, Spend
from harness.store.lines import Tail
from harness.store.reader import BATCHES, JOURNAL, H, R, Stored


@dataclass
class Split:
    """What is kept of finished games. Their steps stay on disk until a reader opens one."""

    tally: Tally = field(default_factory=Tally)
    facts: dict[int, list[Any]] = field(default_factory=dict)
    """By the offset of a game's line."""


class Watched(Generic[H, R]):
    def __init__(self, stored: Stored[H, R]) -> None:
        self.stored, self.header = stored, stored.run
        self._header_time = 0
        self.problem = ""
        """Why the last look did not get to the end."""
        self._start_over()

    def _start_over(self) -> None:
        self.public = public_run(self.header)
        self.reading = secrets.token_hex(4)
        """Names this pass over the records, so that no page mixes up two."""
        self.records = Tail(self.stored.layout.record, self.stored.records_path)
        self.finished: set[Key] = set()
        self.won, self._recorded = 0, Spend()
        self.splits: defaultdict[str, Split] = defaultdict(Split)
        self.answers: list[R] = []
        """Of a run that is not of games."""
        plans = self.header.splits if isinstance(self.header, Run) else {}
        self._trials = {
            (split, task.id): plan.trials_at(place)
            for split, plan in plans.items()
            for place, task in enumerate(plan.tasks)
        }
        self._start_journal()

    def _start_journal(self) -> None:
        path = self.stored.folder / JOURNAL
        self._journal, self.ledger = Tail(JournalEntry, path), Ledger(path, lambda: 0.0)

    def look(self) -> None:
        try:
            self._read_header()
            if self.records.is_replaced():
                self._start_over()
            for offset, record in self.records.fresh():
                self._add(offset, record)
            if self._journal.is_replaced():
                self._start_journal()
            self.ledger.book((entry for _, entry in self._journal.fresh()), self.finished)
            self.problem = ""
        except (InputError, OSError) as error:
            self.problem = public_text(str(error))

    def _read_header(self) -> None:
        layout = self.stored.layout
        path = self.stored.folder / layout.header_file
        if (time := path.stat().st_mtime_ns) != self._header_time:
            before, self.header, self._header_time = self.header, load(layout.header, path), time
            self.public = public_run(self.header)
            if before.but(check=self.header.check, constraint=self.header.constraint) != self.header:
                self._start_over()

    def _add(self, offset: int, record: R) -> None:
        if record.key in self.finished or (isinstance(record, Episode) and not self.asks_for(record.key)):
            return
        self.finished.add(record.key)
        self.ledger.settle(record.key)
        self.won += record.won
        if isinstance(record, Episode):
            split = self.splits[record.split]
            split.tally.add(record)
            split.facts[offset] = facts_of(record)
        else:
            self.answers.append(record)
            self._recorded = Spend.sum([self._recorded, *record.replies], record.lost_calls)

    def asks_for(self, key: Key) -> bool:
        return 0 <= key[2] < self._trials.get(key[:2], 0)

    @property
    def size(self) -> int:
        header: Any = self.header
        return sum(plan.size for plan in header.splits.values()) if isinstance(header, Run) else header.size

    def spend(self) -> Spend:
        """All that the run has cost: its pending items, its control questions and its server check too."""
        check = self.header.check
        unsettled = [spend for key, spend in self.ledger.pending().items() if not (check and key == CHECK)]
        settled = [self._recorded, *(split.tally.spend for split in self.splits.values())]
        return Spend.sum(
            [*settled, *unsettled, *(check.replies if check else ())], check.lost_calls if check else 0
        )

    @property
    def waits_for_batch(self) -> bool:
        return (self.stored.folder / BATCHES).exists()

    @property
    def written(self) -> float:
        """When any of its files last changed, in seconds since 1970. Its lock would tell more, but only if taken."""
        return max(self._header_time / 1e9, self.records.written, self._journal.written)
