"""Every call of the episodes in progress.

An episode resumes by starting over: each question that it has asked before gets the reply from here.
So a player with a memory of its own resumes too, without knowing it.
"""

from collections import defaultdict
from collections.abc import Callable, Container
from dataclasses import dataclass, field
from pathlib import Path

from harness.linelog import LineLog, read_lines
from harness.records import EpisodeKey, JournalEntry, Reply, Spend


@dataclass
class Account:
    """The calls of one episode."""

    replies: list[Reply] = field(default_factory=list)
    answers: dict[str, int] = field(default_factory=dict)  # from a question's digest to its place in replies
    used: set[int] = field(default_factory=set)
    lost_calls: int = 0
    unanswered: int = 0  # calls since the last usable reply

    @property
    def unused(self) -> tuple[Reply, ...]:
        return tuple(reply for place, reply in enumerate(self.replies) if place not in self.used)

    @property
    def spend(self) -> Spend:
        return Spend.sum(self.replies, self.lost_calls)


class Journal:
    def __init__(self, path: Path, finished: Container[EpisodeKey], stamp: Callable[[Reply], Reply]) -> None:
        """`stamp` applies a price that was given after a reply came."""
        self.accounts: defaultdict[EpisodeKey, Account] = defaultdict(Account)
        self._log = LineLog(path)
        for entry in self._log.recover(JournalEntry):
            if entry.key not in finished:
                self._apply(entry.but(reply=stamp(entry.reply)) if entry.reply else entry)

    def recall(self, key: EpisodeKey, question: str) -> Reply | None:
        account = self.accounts[key]
        place = account.answers.get(question)
        if place is None:
            return None
        account.used.add(place)
        return account.replies[place]

    def sending(self, key: EpisodeKey) -> None:
        self._write(JournalEntry(event="sent", key=key))

    def unbilled(self, key: EpisodeKey) -> None:
        self._write(JournalEntry(event="unbilled", key=key))

    async def received(self, key: EpisodeKey, question: str, reply: Reply) -> None:
        """Without a `question`, the reply is billed and never used."""
        self._write(JournalEntry(event="reply", key=key, question=question, reply=reply))
        await self._log.sync()

    def void(self) -> None:
        """Keep every reply on the bill, but ask its question afresh next time."""
        for key in list(self.accounts):
            self._write(JournalEntry(event="void", key=key))

    def compact(self, also_keep: EpisodeKey | None) -> None:
        """Drop the calls of finished episodes."""
        entries = read_lines(JournalEntry, self._log.path)
        self._log.rewrite((e for e in entries if e.key in self.accounts or e.key == also_keep), terse=True)

    def close(self) -> None:
        self._log.close()

    def _write(self, entry: JournalEntry) -> None:
        self._log.append(entry, terse=True)
        self._apply(entry)

    def _apply(self, entry: JournalEntry) -> None:
        account = self.accounts[entry.key]
        if entry.event == "void":
            account.answers.clear()
        else:
            account.lost_calls += 1 if entry.event == "sent" else -1
            account.unanswered += entry.event == "sent"
        if entry.reply is not None:
            if entry.question:
                account.unanswered = 0
                account.answers[entry.question] = len(account.replies)
            account.replies.append(entry.reply)
