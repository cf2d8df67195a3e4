"""The one reader of tables as people save them: CSV, TSV, JSON or JSON Lines, told by content.

Every cell is text. Rows are read one at a time, so a file may be of any size.
"""

import csv
import io
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice, tee
from typing import Any

from harness.errors import InputError
from harness.ingest.columns import Columns, listed
from harness.ingest.header import HEADER_LINES, Header, csv_rows, find_header, likely_names
from harness.ingest.json_rows import JSON_START, JsonRows
from harness.ingest.other_formats import refuse_other_formats
from harness.ingest.rows import RawRow, Row, fault_of, may_skip, skipped_note
from harness.ingest.stream import MAX_LINE, Stream

log = logging.getLogger(__name__)

FENCE_OR_COMMENT = re.compile(r"^(```\w*|// [^\t,;|\n]*) *$", re.MULTILINE)
QUOTED_CELL = '(?m)(?:^|{})"((?:[^"]|"")*+)"'  # a pattern, once it has the delimiter
QUOTING_SAMPLE = 2000  # rows with a quote, which show whether a file uses quoting


class Table:
    """A text file with rows, of which `columns` are wanted."""

    def __init__(self, stream: Stream, columns: Columns, json_rows: type[JsonRows] = JsonRows) -> None:
        refuse_other_formats(stream)
        self.path = stream.path
        self.columns = columns
        self._stream = stream
        self._json_rows = json_rows(self.path, columns)
        # Where a header may stand.
        self._top = [FENCE_OR_COMMENT.sub("", line) for line in islice(self._lines(), HEADER_LINES)]
        start = "".join(self._top)
        if not start.strip():
            raise InputError(f"{self.path} is empty. Give a file with a header and rows.")
        self.is_json = bool(JSON_START.match(start))

    @cached_property
    def header(self) -> Header:
        """The header of a delimited file."""
        header = find_header(self._top, self.columns)
        if header is None:
            raise self.columns.missing(self.path, likely_names(self._top, self.columns))
        return header

    def rows(self) -> Iterator[RawRow]:
        """Every row of data, the faulty ones included."""
        if self.is_json:  # No string of JSON spans lines, so such a line is never part of one.
            blocks = ((number, FENCE_OR_COMMENT.sub("", block)) for number, block in self._stream.text())
            return self._json_rows.read(blocks)
        return self._delimited_rows()

    def pairs(self, rows: Iterable[RawRow]) -> Iterator[tuple[Any, Any]]:
        """The two required cells of each row. A faulty row is an error, or is skipped and counted."""
        last_header = first_bad = None
        total = bad = 0
        for total, (number, values, header, fault) in enumerate(rows, 1):
            if fault:
                if not self.columns.hints.skip_bad_rows:
                    raise self._refusal(Row(number, values, header, fault), is_first=total == 1)
                first_bad = first_bad or (number, fault)
                bad += 1
                continue
            if header is not last_header:
                if last_header is None:
                    self.warn_if_unnamed(header)
                    self.columns.warn_of_rivals(self.path, header.places)
                first, second = map(header.place, self.columns.required)
                last_header = header
            yield values[first], values[second]
        if not may_skip(bad, total):
            raise InputError(
                f"{bad:,} of the {total:,} rows of {self.path} are bad, too many to skip. "
                f"Give a table with the columns {listed(self.columns.required)}."
            )
        if first_bad:
            log.warning(skipped_note(self.path, bad, total, first_bad))

    def warn_if_unnamed(self, header: Header) -> None:
        if not header.named:
            names = listed(self.columns.unnamed)
            log.warning("%s has no header that names %s: reading its columns so.", self.path, names)

    def _refusal(self, row: Row, is_first: bool) -> InputError:
        if is_first and row.header.names and not self.columns.fit(row.header.places):
            return self.columns.missing(self.path, row.header.names)
        message = (
            f"{self.path}, row {row.number:,}, can't be read. {row.fault} "
            "Check that the file is whole, or leave out such rows with --skip-bad-rows."
        )
        return InputError(message if row.header.named else f"{message} {self.columns.unread_form}".rstrip())

    def _lines(self, skip: int = 0) -> Iterator[str]:
        lines = chain.from_iterable(io.StringIO(block) for _, block in self._stream.text())
        return islice(lines, skip, None)

    def _delimited_rows(self) -> Iterator[RawRow]:
        csv.field_size_limit(MAX_LINE)  # A cell may be a whole article.
        header = self.header
        width, first_name, first_line = len(header.names), header.names[0].strip(), header.line + 2
        reader = csv_rows(self._lines(first_line - 1), header.delimiter, self._uses_quoting())
        while True:
            number = first_line + reader.line_num
            try:
                for cells in reader:
                    # Most rows are plainly data, and there may be many millions.
                    if len(cells) == width and cells[0][:1].isalnum() and cells[0].rstrip() != first_name:
                        yield number, cells, header, ""
                    elif self._is_data(cells):
                        yield number, cells, header, fault_of(cells, header, self.columns.required)
                    number = first_line + reader.line_num
                return
            except csv.Error as error:
                # An open quote swallows the rows below it, so only a row of one line can be skipped.
                if not self.columns.hints.skip_bad_rows or first_line + reader.line_num > number + 1:
                    raise InputError(
                        f"{self.path}, row {number}, can't be read ({error}). "
                        'Keep cells short, close each quote, and write a title\'s own quotes twice ("").'
                    ) from None
                yield number, [], header, f"It can't be read ({error})."

    def _is_data(self, cells: Sequence[str]) -> bool:
        """False for a blank row, a comment, a code fence, or the header again where files were joined."""
        bare = [cell.strip() for cell in cells]
        if not any(bare) or (self.header.named and bare == self.header.names):
            return False
        if bare[0].startswith("#"):
            return not self._is_comment(cells)
        return len(bare) > 1 or not FENCE_OR_COMMENT.fullmatch(bare[0])

    def _is_comment(self, cells: Sequence[str]) -> bool:
        """Whether a row that starts with # is a comment. A title may start so too."""
        first_required = self.header.place(self.columns.required[0])
        return len(cells) != len(self.header.names) or cells[first_required].startswith("# ")

    def _uses_quoting(self) -> bool:
        """Whether a writer added the quotes. Between tabs or spaces they often belong to the titles."""
        header, mark = self.header, self.header.delimiter
        if not mark.isspace() or (header.named and '"' in self._top[header.line]):
            return True
        lines, same_lines = tee(line for line in self._lines(header.line + 1) if '"' in line)
        reader = csv_rows(lines, mark, quoted=True)
        try:
            if any(any(row[len(header.names) :]) for row in islice(reader, QUOTING_SAMPLE)):
                return False
        except csv.Error:
            return False
        # The quotes are well formed, but so are those of the title "Heroes". Did a writer have cause for them?
        sample = "".join(islice(same_lines, reader.line_num))
        quoted = [set(cell) for cell in re.findall(QUOTED_CELL.format(mark), sample)]
        if any(characters & {'"', mark, "\n"} for characters in quoted):
            return True
        if quoted and all(characters & set(",;") for characters in quoted):
            return True
        cells = [
            cell.strip() for line in self._top[header.line + 1 :] if mark in line for cell in line.split(mark)
        ]
        return all(cell.startswith('"') for cell in cells if cell)
