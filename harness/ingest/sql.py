"""The rows of one table from a MySQL or MariaDB dump.

Python sees each statement, never each row: a statement's rows are checked by one regular expression,
rewritten as CSV and parsed by pyarrow.
"""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from harness.errors import InputError
from harness.graph.redirects import ArrowTable
from harness.ingest.cells import parse_block
from harness.ingest.damage import DamagedError, reading
from harness.ingest.stream import Stream

CREATE = re.compile(rb"^CREATE TABLE (?:IF NOT EXISTS )?`?(\w+)`? ?\((.*?)\)[^()]*;\r?$", re.M | re.S)
COLUMN = re.compile(rb"(?:^|,)\s*`(\w+)`\s+[A-Za-z]")
INSERT = re.compile(rb"(?:INSERT|REPLACE)(?: IGNORE)? INTO `?(\w+)`?\s*(?:\(([^)]*)\)\s*)?VALUES")
OTHER = re.compile(rb"\s*($|--|/\*|(SET|LOCK|UNLOCK|DROP|ALTER|USE|START|BEGIN|COMMIT|CREATE)\b)", re.I)
# A dump that opens as mysqldump's do must close so too: it may have been cut between two statements.
OPENING = re.compile(rb"-- (MySQL|MariaDB) dump|LOCK TABLES")
CLOSING = re.compile(rb"-- Dump completed|UNLOCK TABLES|/\*.*ENABLE KEYS")
ROW_BREAK = re.compile(rb"\),\s*\n\s*\(")
CONTROL = re.compile(rb"\\(?:(\\)|[0bnrtZ])")

VALUE = r"(?:NULL|[-+.0-9eE]+|'(?:[^'\\\n]|\\.|'')*')"
ROW = rf"\({VALUE}(?:,{VALUE})*\)"
ROWS = rf"^{ROW}(?:,{ROW})*$"
DIALECT = {"quote_char": "'", "escape_char": "\\", "newlines_in_values": True}


class Dump:
    """The dump of one table."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._stream = Stream(path)
        created = CREATE.search(self._stream.head)
        if created is None:
            raise DamagedError(f"{path} has no whole CREATE TABLE. Give the dump as Wikimedia publishes it.")
        self._table = created[1]
        self.columns = [name.decode() for name in COLUMN.findall(created[2])]

    def rows(self, columns: Mapping[str, Any]) -> Iterator[ArrowTable]:
        """The rows in batches. `columns` gives each one's type. In a binary column, NULL reads as b"NULL"."""
        if lacking := [name for name in columns if name not in self.columns]:
            raise InputError(f"{self.path} has no column {lacking[0]}. Give a dump of MediaWiki's own table.")
        with reading(self.path):
            for statements in self._statements():
                places = {name: (self.columns.index(name), kind) for name, kind in columns.items()}
                yield _parse(statements, len(self.columns), places)

    def _statements(self) -> Iterator[list[bytes]]:
        """The rows of each block, as stretches of `(...),(...)`."""
        inserting = creating = opened = False
        for text in self._stream.blocks("utf-8-sig"):
            block = text.encode(errors="surrogateescape") + b"\n"  # A dump's columns are binary.
            stretches, place = [], 0
            while place < len(block):
                if inserting:  # a string holds no real line break, so this is the statement's end
                    end = block.find(b";\n", place)
                    if end < 0:  # It goes on in the next block.
                        stretches.append(block[place:].strip().removesuffix(b","))
                        break
                    stretches.append(block[place:end].strip())
                    inserting = False
                    place = end + 2
                elif insert := INSERT.match(block, place):
                    self._start(insert)
                    inserting, place = True, insert.end()
                else:
                    line = block[place : block.index(b"\n", place)]
                    if not creating and not OTHER.match(line):
                        raise ValueError(f"a line is no SQL statement: {line[:40]!r}")
                    creating = (creating or line.startswith(b"CREATE")) and not line.endswith(b";")
                    opened = bool(OPENING.match(line)) or (opened and not CLOSING.match(line))
                    place += len(line) + 1
            if stretches := [stretch for stretch in stretches if stretch]:
                yield stretches
        if opened:
            raise EOFError("it lacks the dump's closing lines")
        if inserting or creating:
            raise EOFError("it ends inside a statement")

    def _start(self, insert: re.Match[bytes]) -> None:
        if insert[1] != self._table:
            raise InputError(f"{self.path} holds several tables. Dump each to a file of its own.")
        if insert[2] and re.findall(r"\w+", insert[2].decode()) != self.columns:
            raise ValueError("an INSERT names other columns than its CREATE TABLE")


def _parse(stretches: list[bytes], width: int, columns: Mapping[str, tuple[int, Any]]) -> ArrowTable:
    """Rewrite rows of SQL as CSV, and parse that."""
    rows = ROW_BREAK.sub(b"),(", b",".join(stretches))
    rows = rows.replace(b",_binary '", b",'")  # as MySQL 8 writes strings
    if not pc.match_substring_regex(pa.scalar(rows, pa.large_binary()), ROWS).as_py():
        raise ValueError("an INSERT holds something other than rows")
    # No title holds a control character, and pyarrow would read \n as n.
    rows = CONTROL.sub(lambda escape: b"\\\\" if escape[1] else b" ", rows)
    table = parse_block(rows[1:-1].replace(b"),(", b"\n") + b"\n", width, columns, **DIALECT)
    # Where a string itself held ),( it now holds a line break, which can have no other cause.
    mended = [pc.replace_substring(c, "\n", "),(") if c.type == pa.binary() else c for c in table.columns]
    return pa.table(mended, names=table.column_names)
