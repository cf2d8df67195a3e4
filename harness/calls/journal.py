"""The journal of one run: the calls that no finished item holds yet.

An item resumes by starting over: each question that it has asked before gets its reply from here.
So a player with a memory of its own resumes too, without knowing it.
"""

from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from harness.calls.bill import Bill
from harness.records import FORMAT, Header, JournalEntry, Key, Reply, Spend
from harness.store.folders import RunFolder
from harness.store.kinds import JOURNAL
from harness.store.lines import LineLog, read_lines
from harness.store.migrations import voids

# The keys of what belongs to no item.
RUN: Key = ("", "run", 0)
CHECK: Key = ("", "server check", 0)
CONTROL: Key = ("", "control question", 0)


@dataclass
class CallHistory:
    """The calls of one unfinished item."""

    replies: list[Reply] = field(default_factory=list)
    """All that were billed."""
    answers: dict[str, Reply] = field(default_factory=dict)
    """The replies that it resumes with, in order, by the digests of their questions."""
    lost_calls: int = 0
    failures: int = 0
    """The calls since its last usable reply."""
    error: str = ""
    """Of the last of those."""

    def unused(self, used: Iterable[Reply]) -> list[Reply]:
        """The replies that were billed, beyond these."""
        left = list(self.replies)
        for reply in used:
            if reply in left:
                left.remove(reply)
        return left

    def doubtful(self) -> dict[str, Reply]:
        """The last replies that named no option, and the free text that led up to them."""
        found: dict[str, Reply] = {}
        for question, reply in reversed(self.answers.items()):
            if reply.constraint is None:
                return found | {question: reply}
            if reply.status == "ok":
                break
            found[question] = reply
        return found


class Journal:
    """Writes each event of a call to disk, and adds it to the item's history and to the run's bill."""

    def __init__(self, path: Path, bill: Bill | None = None) -> None:
        self._log = LineLog(path)
        self.bill = bill or Bill()
        self.histories: dict[Key, CallHistory] = {}
        self._last_failed = RUN
        self.batch_calls: set[str] = set()
        """The names of the calls of batches that it has."""
        self.stop = ""
        """Why the last command left items pending. Empty while one plays, or if it was killed."""

    @classmethod
    def of_folder(cls, folder: RunFolder[Any, Any], bill: Bill | None = None) -> "Journal":
        """The journal of a stored run, with the run's whole bill. It leaves the files alone."""
        journal = cls(folder.path / JOURNAL, bill or Bill(folder.run.price))
        finished = set()
        for record in read_lines(folder.kind.record, folder.records_path):
            journal.bill.add(record.replies, record.lost_calls)
            finished.add(record.key)
        journal.take(read_lines(JournalEntry, journal._log.path), journal._with_check(finished, folder.run))
        return journal

    def open(self, finished: set[Key], run: Header) -> None:
        """Read the file and get ready to write."""
        self.take(self._log.recover(JournalEntry), self._with_check(finished, run))

    def _with_check(self, finished: set[Key], run: Header) -> set[Key]:
        """The finished items, and the server's check if the header has it. Its calls go on the bill."""
        if run.check is None:
            return finished
        self.bill.add(run.check.replies, run.check.lost_calls)
        return finished | {CHECK}

    def take(self, entries: Iterable[JournalEntry], finished: Container[Key]) -> None:
        """Apply stored entries, but for those of finished items, whose records hold their calls."""
        for entry in entries:
            if entry.key not in finished:
                self._apply(entry)

    def spend_of(self, key: Key) -> Spend:
        """What an unfinished item has cost."""
        history = self.of(key)
        return Spend.sum(map(self.bill.priced, history.replies), history.lost_calls)

    @property
    def newest_error(self) -> str:
        """That of the call which failed last, unless its item has had a reply since."""
        return self.of(self._last_failed).error

    def of(self, key: Key) -> CallHistory:
        return self.histories.get(key) or CallHistory()

    def sending(self, key: Key) -> None:
        self._write(event="sent", key=key)

    def received(self, key: Key, question: str, reply: Reply) -> None:
        """Record a reply. Without a `question`, it is billed and never used."""
        self._write(event="reply", key=key, question=question, reply=reply)

    def unbilled(self, key: Key) -> None:
        self._write(event="unbilled", key=key)

    def failed(self, key: Key, error: str) -> None:
        self._write(event="failed", key=key, error=error)

    def collected(self, key: Key, name: str, question: str, reply: Reply | None) -> None:
        """Record the end of a call in a batch, in one line. Without a `reply`, the call is lost."""
        self._write(
            event="reply" if reply else "sent", key=key, question=question, reply=reply, batch_call=name
        )

    def stopped(self, reason: str) -> None:
        if reason != self.stop:
            self._write(event="stopped", key=RUN, error=reason)

    def void(self, least_failures: int) -> None:
        """Where an item's last replies named no option so often, keep them on the bill but ask afresh."""
        for key, history in self.histories.items():
            doubtful = history.doubtful()
            if sum(reply.constraint is not None for reply in doubtful.values()) >= least_failures:
                for question in doubtful:
                    self._write(event="void", key=key, question=question)

    async def sync(self) -> None:
        await self._log.sync()

    def settle(self, key: Key) -> None:
        """Forget an item whose calls are now in a record."""
        self.histories.pop(key, None)

    def compact(self, also_keep: Key | None) -> None:
        """Drop the calls of finished items from the file."""
        entries = read_lines(JournalEntry, self._log.path)
        kept = (e.replace(version=FORMAT) for e in entries if e.key in self.histories or e.key == also_keep)
        stop = JournalEntry(version=FORMAT, event="stopped", key=RUN, error=self.stop)
        self._log.rewrite(chain(kept, [stop] if self.stop else []), terse=True)

    def close(self) -> None:
        self._log.close()

    def _write(self, **fields: Any) -> None:
        entry = JournalEntry(version=FORMAT, **fields)
        self._log.append(entry, terse=True)
        self._apply(entry)

    def _apply(self, entry: JournalEntry) -> None:
        if entry.event == "stopped":
            self.stop = entry.error
            return
        history = self.histories.setdefault(entry.key, CallHistory())
        if entry.event == "failed":
            history.error, self._last_failed = entry.error, entry.key
        elif entry.event == "void":
            history.answers = {
                asked: reply for asked, reply in history.answers.items() if not voids(entry, asked)
            }
        else:
            self._apply_call(history, entry)

    def _apply_call(self, history: CallHistory, entry: JournalEntry) -> None:
        if entry.event == "sent":
            unanswered = 1
            history.failures += 1
        elif entry.batch_call:  # Its reply has no `sent` before it.
            unanswered = 0
        else:
            unanswered = -1
        if entry.batch_call:
            self.batch_calls.add(entry.batch_call)
        replies = [entry.reply] if entry.reply else []
        self.bill.add(replies, unanswered)
        history.replies += replies
        history.lost_calls += unanswered
        if entry.reply and entry.question:
            history.answers[entry.question] = entry.reply
            history.failures, history.error = 0, ""
