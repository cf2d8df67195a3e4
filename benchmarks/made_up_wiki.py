"""A made-up wiki of any size, written in the formats that real ones come in.

As on Wikipedia, ids are sparse, a few pages get most links, some pages are dead ends,
and runs of stubs that link only to each other make distances of 7 and 8.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from isal import igzip

Array = Any  # of pyarrow or numpy

LINKS_PER_PAGE = 25
CHUNK = 1 << 14  # pages
STATEMENT = 40_000  # rows, about 1 MB
SYLLABLES = "an ber ca do el fi gor ha in ju ka lo mer ni or pa qui ro san ter ul vi wes ton ya zü é"
ENDINGS = [""] * 34 + [" (film)", " (1984 album)", ", Ohio", "'s law", ' "Live"', " River"]
TABLES = {
    "page": "page_id page_namespace page_title page_is_redirect page_is_new page_random page_touched "
    "page_links_updated page_latest page_len page_content_model page_lang",
    "redirect": "rd_from rd_namespace rd_title rd_interwiki rd_fragment",
    "linktarget": "lt_id lt_namespace lt_title",
    "pagelinks": "pl_from pl_from_namespace pl_target_id",
}
OLD_PAGELINKS = "pl_from pl_namespace pl_title pl_from_namespace"
PAGE_REST = ",0,0.383336510501,'20240604200122','20240604200122',1271828,3142,'wikitext',NULL),"


class Wiki:
    def __init__(self, links: int) -> None:
        self.random = random = np.random.default_rng(0)
        self.size = size = max(links // LINKS_PER_PAGE, 100)
        self.ids = pa.array(np.cumsum(random.integers(1, 20, size))).cast(pa.string())
        self.titles = self._titles()
        self.by_fame = random.permutation(size).astype(np.int32)

        stub, dead_end = np.arange(size) % 40 < 4, random.random(size) < 0.02
        weights = random.lognormal(0, 1, size) * ~stub * ~dead_end
        self.degrees = ~dead_end + random.multinomial(links - (~dead_end).sum(), weights / weights.sum())

    def _titles(self) -> Array:
        """Two words that spell a number of the page's own, so that no two titles are equal."""
        parts = SYLLABLES.split()
        words = pa.array(sorted({(a + b + c).capitalize() for a in parts for b in parts for c in parts}))
        first, second = np.divmod(self.random.choice(len(words) ** 2, self.size, replace=False), len(words))
        endings = pa.array(ENDINGS).take(self.random.integers(len(ENDINGS), size=self.size))
        return join(words.take(first), " ", words.take(second), endings)

    def links(self) -> Iterator[tuple[Array, Array]]:
        for start in range(0, self.size, CHUNK):
            degrees = self.degrees[start : start + CHUNK]
            sources = np.repeat(np.arange(start, start + len(degrees), dtype=np.int32), degrees)
            chance = self.random.random(len(sources))
            targets = self.by_fame[(chance * chance * chance * self.size).astype(np.int32)]
            firsts = (np.cumsum(degrees) - degrees)[degrees > 0]
            targets[firsts] = (sources[firsts] + 1) % self.size
            yield sources, targets

    def rows(self, as_source: Array, as_target: Array) -> Iterator[Array]:
        """Each link as two strings: the text of its source, then that of its target."""
        both = pa.concat_arrays([as_source, as_target])
        for sources, targets in self.links():
            yield both.take(np.stack([sources, targets + self.size], axis=1).ravel())


def join(*parts: Array) -> Array:
    return pc.binary_join_element_wise(*parts, "")


def text(strings: Array) -> memoryview:
    """The strings end to end."""
    _, offsets, data = strings.buffers()
    bounds = np.frombuffer(offsets, np.int32)
    return memoryview(data)[bounds[strings.offset] : bounds[strings.offset + len(strings)]]


def write_gzip(path: Path, *parts: Iterable[bytes | memoryview]) -> None:
    with igzip.open(path, "wb", compresslevel=2) as file:  # type: ignore[no-untyped-call]
        for part in parts:
            file.writelines(part)


def write_wikilinkgraphs(wiki: Wiki, folder: Path) -> None:
    header = b"page_id_from\tpage_title_from\tpage_id_to\tpage_title_to\n"
    rows = wiki.rows(join(wiki.ids, "\t", wiki.titles, "\t"), join(wiki.ids, "\t", wiki.titles, "\n"))
    write_gzip(folder / "xxwiki.wikilink_graph.2018-03-01.csv.gz", [header], map(text, rows))


def write_csv(wiki: Wiki, folder: Path) -> None:
    titles = join('"', pc.replace_substring(wiki.titles, '"', '""'), '"')
    rows = wiki.rows(join(titles, ","), join(titles, "\n"))
    write_gzip(folder / "links.csv.gz", [b"source,target\n"], map(text, rows))


def write_sql(wiki: Wiki, folder: Path, old: bool = False) -> None:
    names = pc.replace_substring_regex(pc.replace_substring(wiki.titles, " ", "_"), "(['\"])", r"\\\1")
    names = join("'", names, "'")
    redirects = np.flatnonzero(wiki.degrees == 1)[::2]
    is_redirect = pa.array(np.isin(np.arange(wiki.size), redirects).astype(np.int8)).cast(pa.string())
    onward = names.take((redirects + 1) % wiki.size)

    def write(table: str, rows: Iterable[Array], columns: str = "") -> None:
        lines = ",\n".join(f"  `{name}` varbinary(255)" for name in (columns or TABLES[table]).split())
        head = f"-- MariaDB dump 10.19\nCREATE TABLE `{table}` (\n{lines}\n) ENGINE=InnoDB;\n"
        statements = (
            b"INSERT INTO `%s` VALUES %s;\n"
            % (table.encode(), text(part.slice(start, STATEMENT))[:-1].tobytes())
            for part in rows
            for start in range(0, len(part), STATEMENT)
        )
        write_gzip(
            folder / f"xxwiki-20250101-{table}.sql.gz", [head.encode()], statements, [b"-- Dump completed\n"]
        )

    write("page", [join("(", wiki.ids, ",0,", names, ",", is_redirect, PAGE_REST)])
    write("redirect", [join("(", wiki.ids.take(redirects), ",0,", onward, ",'',''),")])
    if old:
        write("pagelinks", wiki.rows(join("(", wiki.ids, ",0,"), join(names, ",0),")), OLD_PAGELINKS)
    else:
        link_ids = pa.array(wiki.by_fame * 3).cast(pa.string())
        write("linktarget", [join("(", link_ids, ",0,", names, "),")])
        write("pagelinks", wiki.rows(join("(", wiki.ids, ",0,"), join(link_ids, "),")))


WRITERS: dict[str, Callable[[Wiki, Path], None]] = {
    "wikilinkgraphs": write_wikilinkgraphs,
    "sql": write_sql,
    "sql-old": partial(write_sql, old=True),
    "csv": write_csv,
}
