"""A run that a command has open: its locked folder, its journal and bill, and its scores so far."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from harness.calls.bill import Bill
from harness.calls.guard import Guard
from harness.calls.journal import Journal
from harness.engine.planning import PlannedRun
from harness.leaderboard.formats import counted
from harness.providers.prices import HOW_TO_PRICE, Prices
from harness.records import Finished, is_other_model
from harness.store.kinds import BATCHES, JOURNAL, new_tally
from harness.store.writer import Writer


class OpenRun:
    """Making one locks the run's folder and reads what it holds. `close` must follow."""

    def __init__(self, planned: PlannedRun) -> None:
        self.player, self.work, self.asked_header, self.folder = planned
        self.prices = Prices(self.player.provider) if self.player.provider else None
        self.bill = Bill(planned.header.price, lambda: self.prices.guess if self.prices else 0.0)
        self.journal = Journal(self.folder / JOURNAL, self.bill)
        self.writer: Writer[Any, Any] = Writer(self.folder, planned.header)
        self.tallies = {part.split: new_tally(part) for part in planned.header.parts()}
        """By split, of the items that this command asks for."""
        self.done = self.calls = 0
        """Of those items."""
        self.guard = Guard()
        self._is_open = True
        self._unconstrained = 0
        try:
            self._recover()
        except BaseException:
            self.journal.close()
            self.writer.close()
            raise
        self._at_first = (self.bill.replies, self.done)

    @property
    def pending(self) -> int:
        return self.work.asked.size - self.done

    @property
    def has_begun(self) -> bool:
        """Whether a call of this run may have been billed, in this command or an earlier one."""
        return bool(self.bill.replies or self.bill.spend.lost_calls) or (self.folder / BATCHES).exists()

    @property
    def has_progressed(self) -> bool:
        """Whether this command has got a reply or finished an item."""
        return (self.bill.replies, self.done) != self._at_first

    def add(self, record: Finished) -> Finished:
        """Store a finished item, and return it with the calls that were billed but led to no step."""
        history = self.journal.of(record.key)
        if history.replies or history.lost_calls:
            record = record.billed(history.unused(record.replies), history.lost_calls)
        self.writer.add(record)
        self.journal.settle(record.key)
        self._count(record)
        return record

    def notes(self) -> Iterator[str]:
        """What a user should know beside its score."""
        provider, run, bill = self.player.provider, self.writer.run, self.bill
        if others := len(self.writer.finished) - self.done:
            items = counted(others, f"more {self.work.kind.item}")
            yield f"Its folder holds {items} than this command asks for. A leaderboard counts them all."
        if provider is None:
            return
        checked, settings = "Every reply was checked.", run.player.settings
        if run.constraint == "none" and (provider.constraint == "json_schema" or provider.check_schema):
            yield f"The server ignores or rejects the schema, so the run was not constrained. {checked}"
        elif run.constraint in ("none", "json_object"):
            yield f"Not constrained to the options. {checked}"
        elif self._unconstrained and (settings.get("conversation") or settings.get("answer") == "tool"):
            yield f"Conversations and tools allow any answer, so that the vendor can cache them. {checked}"
        elif self._unconstrained:
            yield f"{counted(self._unconstrained, 'reply', 'replies')} broke the schema or had none. {checked}"
        if models := sorted(name for name in self.guard.served if is_other_model(provider.model, name)):
            yield f"The server says that it has played with {', '.join(models)}."
        if bill.spend.lost_calls and not provider.in_process:
            lost = counted(
                bill.spend.lost_calls, "call lost its reply, and is", "calls lost their reply, and are"
            )
            yield f"{lost} possibly billed on top of the cost shown."
        if bill.unpriced and not Prices(provider).known:
            yield f"The price is unknown. {HOW_TO_PRICE}"
        elif bill.unpriced:
            theirs = "its cost" if bill.unpriced == 1 else "theirs"
            replies = counted(bill.unpriced, "reply", "replies")
            yield f"{replies} came without a cost or believable token counts, so {theirs} is estimated."

    def undo(self) -> None:
        """Leave no trace of a command that was a mistake, unless it has got something."""
        if self._is_open and not self.has_progressed:
            self.journal.close()
            self.writer.undo(is_empty=not self.has_begun)

    def close(self, reason: str, compact: bool) -> None:
        """Unlock the folder. `reason` is stored if items are pending."""
        if not self._is_open:
            return
        self._is_open = False
        if self.pending:
            with suppress(OSError):  # The disk may be full, and a command that was undone leaves no trace.
                self.journal.stopped(reason)
        if self.writer.flush() and compact:
            # The last item's calls stay, in case its line is ever torn. A full disk only delays this.
            with suppress(OSError):
                self.journal.compact(also_keep=self.writer.last)
        self.journal.close()
        self.writer.close()

    def _recover(self) -> None:
        for record in self.writer.recover():
            self.bill.add(record.replies, record.lost_calls)
            self.guard.add_earlier(record.replies)
            self._count(record)
        self.journal.open(self.writer.finished, self.writer.run)
        for history in self.journal.histories.values():
            self.guard.add_served(history.answers.values())

    def _count(self, record: Finished) -> None:
        replies = [reply for reply in record.replies if reply.status != "fault"]
        self.guard.add_served(replies)
        self._unconstrained += sum(reply.constraint in ("none", "json_object") for reply in replies)
        if record.key in self.work.asked:
            self.tallies[record.key[0]].add(self.asked_header.priced(record))
            self.done += 1
            self.calls += len(record.replies) + record.lost_calls
