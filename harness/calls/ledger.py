"""The bill of one run, and the journal of the calls that no finished item holds yet.

An item resumes by starting over: each question that it has asked before gets its reply from here.
So a player with a memory of its own resumes too, without knowing it.
"""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from harness.records import FORMAT, JournalEntry, Key, Reply, Spend
from harness.store.lines import LineLog, read_lines

STUCK = 3  # calls in a row without a reply
HALF_PRICE = ("batch", "flex")
RUN: Key = ("", "run", 0)  # for an event that belongs to no item


@dataclass
class _Account:
    """The calls of one item."""

    replies: list[Reply] = field(default_factory=list)
    answers: dict[str, Reply] = field(default_factory=dict)  # by the digest of the question
    lost_calls: int = 0
    unanswered: int = 0  # calls since the last usable reply
    error: str = ""  # of the last of those that failed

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


class Ledger:
    """Book what the run's records hold with `add_earlier`, and then `open` the journal."""

    def __init__(self, path: Path, guess: Callable[[], float]) -> None:
        """`guess` gives the price of a call, for as long as no reply has had one."""
        self._log, self._guess = LineLog(path), guess
        self._accounts: defaultdict[Key, _Account] = defaultdict(_Account)
        self._settled = Spend()
        self._dearest: float | None = None
        self._lost = 0
        self.replies = self.unpriced = self.tokens = self.in_flight = 0
        self.measured_usd = 0.0
        self.batch_calls: set[str] = set()
        """The names of those that are booked."""
        self.waiting = self.reserved = 0
        """Calls in a submitted batch, and calls that are about to be."""
        self.is_collecting = False
        self.stop = ""
        """Why the last command left items pending. Empty while one plays, or if it was killed."""
        self._batch_usd = self._dearest_in_batch = 0.0  # The priced replies, as if all had come in a batch.

    def add_earlier(self, replies: Sequence[Reply], lost_calls: int) -> None:
        for reply in replies:
            self._count(reply)
        self._lost += lost_calls
        if replies or lost_calls:
            self._settled = Spend.sum([self._settled, *replies], lost_calls)

    def open(self, settled: Container[Key], stamp: Callable[[Reply], Reply]) -> None:
        """`stamp` applies a price that was given after a reply came."""
        self.book(self._log.recover(JournalEntry), settled, stamp)

    def read(self, settled: Container[Key], stamp: Callable[[Reply], Reply]) -> None:
        """As `open`, but it leaves the file alone."""
        self.book(read_lines(JournalEntry, self._log.path), settled, stamp)

    def book(
        self,
        entries: Iterable[JournalEntry],
        settled: Container[Key],
        stamp: Callable[[Reply], Reply] = lambda reply: reply,
    ) -> None:
        for entry in entries:
            if entry.key not in settled:
                self._apply(entry.but(reply=stamp(entry.reply)) if entry.reply else entry)

    @property
    def lost_calls(self) -> int:
        return self._lost - self.in_flight

    @property
    def estimated_usd(self) -> float:
        """For the calls whose cost is not known. Each is taken to be as dear as the dearest that is."""
        unknown, batched = self.unpriced + self.lost_calls, self.waiting + self.reserved
        live_usd = unknown and unknown * (self._guess() if self._dearest is None else self._dearest)
        return live_usd + (batched and batched * self.dear_batch_call_usd)

    @property
    def dear_batch_call_usd(self) -> float:
        return self._guess() / 2 if self._dearest is None else self._dearest_in_batch

    @property
    def batch_call_usd(self) -> float:
        """What a call in a batch is expected to cost."""
        priced = self.replies - self.unpriced
        return self._batch_usd / priced if priced else self._guess() / 2

    @property
    def call_usd(self) -> float:
        """What a call is expected to cost."""
        priced = self.replies - self.unpriced
        return self.measured_usd / priced if priced else self._guess()

    @property
    def open_replies(self) -> int:
        """Those of unfinished items."""
        return sum(len(account.replies) for account in self._accounts.values())

    def spend(self) -> Spend:
        return Spend.sum([self._settled, *self.pending().values()])

    def pending(self) -> dict[Key, Spend]:
        """What each unfinished item has cost."""
        return {key: Spend.sum(each.replies, each.lost_calls) for key, each in list(self._accounts.items())}

    def stuck(self) -> set[Key]:
        """The items whose calls keep failing."""
        return {key for key, account in self._accounts.items() if account.unanswered > STUCK}

    def recall(self, key: Key, question: str) -> Reply | None:
        return self._accounts[key].answers.get(question)

    def calls_of(self, key: Key) -> tuple[Sequence[Reply], int]:
        """An unfinished item's replies, and the number of its lost calls."""
        account = self._accounts.get(key) or _Account()
        return account.replies, account.lost_calls

    def answers_of(self, key: Key) -> Mapping[str, Reply]:
        """The replies that an unfinished item would resume with, in order and by their questions."""
        return self._accounts.get(key, _Account()).answers

    def error_of(self, key: Key) -> str:
        """An unfinished item's last error, unless a reply has come since."""
        return self._accounts.get(key, _Account()).error

    def failed(self, key: Key, error: str) -> None:
        self._write(event="failed", key=key, error=error)

    def stopped(self, reason: str) -> None:
        if reason != self.stop:
            self._write(event="stopped", key=RUN, error=reason)

    def sending(self, key: Key) -> None:
        self._write(event="sent", key=key)

    def unbilled(self, key: Key) -> None:
        self._write(event="unbilled", key=key)

    def received(self, key: Key, question: str, reply: Reply) -> None:
        """Without a `question`, the reply is billed and never used."""
        self._write(event="reply", key=key, question=question, reply=reply)

    def collected(self, key: Key, name: str, question: str, reply: Reply | None) -> None:
        """The end of a call in a batch, in one line. Without a `reply`, the call is lost."""
        event = "reply" if reply else "sent"
        self._write(event=event, key=key, question=question, reply=reply, batch_call=name)

    async def sync(self) -> None:
        await self._log.sync()

    def settle(self, key: Key) -> None:
        """The item's calls are now in a record."""
        if account := self._accounts.pop(key, None):
            self._settled = Spend.sum([self._settled, *account.replies], account.lost_calls)

    def void(self, least_failures: int) -> None:
        """Where an item's last replies named no option so often, keep them on the bill but ask afresh."""
        for key, account in list(self._accounts.items()):
            doubtful = account.doubtful()
            if sum(reply.constraint is not None for reply in doubtful.values()) >= least_failures:
                for question in doubtful:
                    self._write(event="void", key=key, question=question)

    def compact(self, also_keep: Key | None) -> None:
        """Drop the calls of finished items."""
        entries = read_lines(JournalEntry, self._log.path)
        kept = (e.but(version=FORMAT) for e in entries if e.key in self._accounts or e.key == also_keep)
        stop = JournalEntry(version=FORMAT, event="stopped", key=RUN, error=self.stop)
        self._log.rewrite(chain(kept, [stop] if self.stop else []), terse=True)

    def close(self) -> None:
        self._log.close()

    def _write(self, **fields: Any) -> None:
        self._log.append(entry := JournalEntry(version=FORMAT, **fields), terse=True)
        self._apply(entry)

    def _apply(self, entry: JournalEntry) -> None:
        if entry.event == "stopped":
            self.stop = entry.error
            return
        account = self._accounts[entry.key]
        if entry.event == "failed":
            account.error = entry.error
            return
        if entry.event == "void":  # Format 1 named no question, and meant them all.
            account.answers = {
                q: reply for q, reply in account.answers.items() if entry.question not in ("", q)
            }
            return
        change = 1 if entry.event == "sent" else 0 if entry.batch_call else -1
        if entry.batch_call:
            self.batch_calls.add(entry.batch_call)
        account.lost_calls += change
        self._lost += change
        account.unanswered += entry.event == "sent"
        if entry.reply is not None:
            self._count(entry.reply)
            account.replies.append(entry.reply)
            if entry.question:
                account.unanswered, account.error, account.answers[entry.question] = 0, "", entry.reply

    def _count(self, reply: Reply) -> None:
        self.replies += 1
        self.tokens += reply.usage.total or 0
        if reply.cost_usd is None:
            self.unpriced += 1
        else:
            self.measured_usd += reply.cost_usd
            in_batch = reply.cost_usd if reply.tier in HALF_PRICE else reply.cost_usd / 2
            self._batch_usd += in_batch
            if reply.status not in ("blocked", "context_full"):  # That says nothing of what an answer costs.
                self._dearest = max(self._dearest or 0, reply.cost_usd)
                self._dearest_in_batch = max(self._dearest_in_batch, in_batch)
