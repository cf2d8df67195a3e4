"""A graph whose links name their pages by title alone: a row for each link, or for each page."""

import logging
import re
from collections.abc import Iterable
from itertools import compress
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.graph.build import Draft
from harness.graph.gather import MISSING, Dropped, LinkCollector, check_lengths
from harness.graph.titles import one_line
from harness.ingest.cells import Array
from harness.ingest.wikispeedia import decode_title

log = logging.getLogger(__name__)

Batch = tuple[Array, Array]  # sources, and for each a target or a list of targets

TEXT = pa.large_string()
BULK = 1 << 22  # the fewest titles that are numbered at once
ADDRESS = re.compile(r"(https?://[^/\s]+)?/wiki/")
ESCAPE = re.compile("%[0-9A-Fa-f]{2}")


def read(batches: Iterable[Batch], dropped: Dropped) -> Draft:
    """Build the graph. Where rows list a page's links, only a title with a row of its own is a page."""
    numbering = _Numbering(LinkCollector(dropped))
    for sources, targets in batches:
        numbering.add(sources, targets)
    numbering.flush()

    # Spellings that are equal once tidied are one page.
    spellings = tidied(numbering.known.to_pylist())
    titles = sorted(set(compress(spellings, numbering.is_page)) - {""})
    check_lengths(titles)
    page_of = {title: page for page, title in enumerate(titles)}
    pages = np.array([page_of.get(title, MISSING) for title in spellings], np.int32)
    return Draft(titles, numbering.links.matrix(len(titles), pages))


def is_list(column: Array) -> bool:
    return isinstance(column, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray)


class _Numbering:
    """Numbers titles as they first occur. Each round hashes the known ones anew, so rounds grow with them."""

    def __init__(self, links: LinkCollector) -> None:
        self.links = links
        self.known = pa.array([], TEXT)
        self.is_page = np.zeros(0, bool)
        self._waiting: list[tuple[Array, Array, Array | None]] = []  # with the length of each list of targets
        self._count = 0

    def add(self, sources: Array, targets: Array) -> None:
        lengths = None
        if is_list(targets):
            lengths = pc.list_value_length(targets).fill_null(0)
            targets = targets.flatten()
        self._waiting.append((sources.cast(TEXT).fill_null(""), targets.cast(TEXT).fill_null(""), lengths))
        self._count += len(sources) + len(targets)
        if self._count >= max(BULK, 3 * len(self.known)):
            self.flush()

    def flush(self) -> None:
        if not self._count:
            return
        columns = [self.known, *(column for batch in self._waiting for column in batch[:2])]
        encoded = pc.dictionary_encode(pa.chunked_array(columns, TEXT)).chunks
        numbers = np.concatenate([chunk.indices.to_numpy() for chunk in encoded])
        parts = np.split(numbers, np.cumsum([len(column) for column in columns]))
        self.known = encoded[-1].dictionary
        self.is_page = np.pad(self.is_page, (0, len(self.known) - len(self.is_page)))
        for (_, _, lengths), sources, targets in zip(self._waiting, parts[1:-1:2], parts[2::2], strict=True):
            self.is_page[sources] = True
            if lengths is None:
                self.is_page[targets] = True
                self.links.add(sources, targets)
            else:
                self.links.add(np.repeat(sources, lengths), targets)
        self._waiting, self._count = [], 0


def tidied(titles: list[str]) -> list[str]:
    """Titles are decoded only if all are written as in an address, since a title may hold a % of its own."""
    with_percent = [title for title in titles if "%" in title]
    encoded = [title for title in with_percent if ESCAPE.search(title) and "\ufffd" not in unquote(title)]
    prefix = ""
    if (
        titles
        and (address := ADDRESS.match(titles[0]))
        and all(title.startswith(address[0]) for title in titles)
    ):
        prefix = address[0]
    if encoded or prefix:
        example = (encoded or titles)[0]
        if prefix or (encoded == with_percent and not any(" " in title.strip() for title in titles)):
            decoded = decode_title(example.removeprefix(prefix))
            log.warning("The titles are written as in addresses: %r is read as %r.", example, decoded)
            return [decode_title(title.removeprefix(prefix)) for title in titles]
        log.warning(
            "Titles such as %r look percent-encoded, but others do not, so all stay as they are.", example
        )
    return [one_line(title) for title in titles]
