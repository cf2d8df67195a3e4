import asyncio
import os
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.calls.journal import Journal
from harness.errors import InputError
from harness.records import Header, JournalEntry, Reply, Task
from harness.store.lines import LineLog, read_lines


def opened(path):
    log = LineLog(path)
    return log, list(log.recover(Reply))


@given(st.lists(st.text(max_size=12), max_size=4), st.data())
def test_a_log_cut_at_any_byte_keeps_its_whole_records_and_takes_more(texts, data):
    replies = [Reply(text=text) for text in texts]
    lines = [reply.model_dump_json().encode() + b"\n" for reply in replies]
    cut = data.draw(st.integers(0, sum(map(len, lines))))
    whole = [reply for n, reply in enumerate(replies) if sum(map(len, lines[: n + 1])) - 1 <= cut]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log")
        path.write_bytes(
            b"".join(lines)[:cut]
            + data.draw(st.sampled_from([b"", b"\0" * 9]))
            * (not whole or cut > sum(map(len, lines[: len(whole)])))
        )
        log, found = opened(path)
        log.append(Reply(text="new"))
        log.close()
        assert found == whole
        assert list(read_lines(Reply, path)) == [*whole, Reply(text="new")]


def journal_at(path):
    journal = Journal(path)
    journal.open(set(), Header.model_construct())
    return journal


def test_a_journal_cut_at_every_byte_accounts_for_every_call():
    key, path = ("easy", "t", 0), Path("journal")
    journal = journal_at(path)
    for question in ("Łódź", "東京"):
        journal.sending(key)
        journal.received(key, question, Reply(text=question))
    journal.close()
    data = path.read_bytes()
    for cut in range(len(data) + 1):
        path.write_bytes(data[:cut])
        lines = data[: cut + 1].count(b"\n")
        journal = journal_at(path)
        recalled = [reply.text for reply in journal.of(key).answers.values()]
        assert (recalled, journal.bill.spend.lost_calls) == (["Łódź", "東京"][: lines // 2], lines % 2)
        journal.close()


def test_a_newer_format_is_refused_and_not_cut_off():
    path = Path("journal")
    path.write_text(line := '{"version": 4, "event": "sent", "key": ["a", "b", 0]}\n')
    with pytest.raises(InputError, match="newer format"):
        list(LineLog(path).recover(JournalEntry))
    assert path.read_text() == line


def test_half_a_surrogate_pair_can_be_stored():
    log, _ = opened(Path("log"))
    log.append(Reply(text="a\ud83db"))
    log.close()
    assert [reply.text for reply in read_lines(Reply, Path("log"))] == ["a?b"]


def test_a_slow_disk_gets_shared_flushes_and_no_line_goes_on_unflushed(monkeypatch):
    log, flushed = LineLog(Path("log.jsonl")), []
    list(log.recover(Task))
    monkeypatch.setattr(os, "fsync", lambda file: (flushed.append(os.fstat(file).st_size), time.sleep(0.005)))

    async def write(number):
        log.append(Task(id=str(number), source="a", target="b", shortest=1))
        size = log.path.stat().st_size
        await log.sync()
        assert max(flushed) >= size

    async def many():
        await asyncio.gather(*map(write, range(50)))

    asyncio.run(many())
    assert len(flushed) < 10
