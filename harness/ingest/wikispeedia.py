"""Wikispeedia's layout: comments, then tab-separated titles that are percent-encoded."""

from collections.abc import Iterator
from typing import IO
from urllib.parse import unquote

import numpy as np

from harness.graph.build import Draft
from harness.graph.gather import Dropped, LinkCollector, check_lengths
from harness.graph.titles import plain_title
from harness.ingest.bundle import Bundle
from harness.ingest.stream import MAX_LINE

PAGES, LINKS = "articles.tsv", "links.tsv"


def read_graph(bundle: Bundle, dropped: Dropped | None = None) -> Draft:
    with bundle.open(PAGES) as file:
        titles = sorted({decode_title(row[0]) for row in rows(file)})
    check_lengths(titles)
    ids = {title: page for page, title in enumerate(titles)}
    with bundle.open(LINKS) as file:
        try:
            pairs = [(ids[decode_title(source)], ids[decode_title(target)]) for source, target in rows(file)]
        except KeyError as error:
            raise ValueError(f"it links {error}, which is not in {PAGES}") from None
    links = LinkCollector(dropped or Dropped())
    links.add(*np.array(pairs, np.int32).reshape(-1, 2).T)
    return Draft(titles, links.matrix(len(titles)))


def rows(file: IO[bytes]) -> Iterator[list[str]]:
    while stretch := file.readline(MAX_LINE):
        if len(stretch) == MAX_LINE:
            raise ValueError(f"a line is over {MAX_LINE >> 20} MiB, the limit")
        for line in stretch.decode("utf-8-sig").splitlines():
            if line.strip() and not line.startswith("#"):
                yield line.strip().split("\t")


def decode_title(field: str) -> str:
    return plain_title(unquote(field))
