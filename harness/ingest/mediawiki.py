"""MediaWiki's SQL dumps, with the link table of before 2024 or of after."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.errors import InputError
from harness.graph.build import Draft
from harness.graph.gather import MISSING, Dropped, IdTable, LinkCollector, Numbers, distinct_titles
from harness.graph.redirects import ArrowTable
from harness.graph.store import Pages
from harness.graph.titles import plain_title
from harness.ingest.cells import Array
from harness.ingest.damage import reading
from harness.ingest.sql import Dump

log = logging.getLogger(__name__)

FORMAT = "MediaWiki SQL dumps"
NAME = re.compile(r"(|.*[-_.])(page|pagelinks|redirect|linktarget)\.sql(?:\.(?:gz|bz2|xz|zst|zip))*")
NUMBER, BYTES = pa.int64(), pa.binary()
ARTICLES = 0  # the namespace
BULK = 1 << 21  # the fewest titles that are looked up at once

ELSEWHERE, BROKEN = -2, -3
REASONS = {
    MISSING: "to a page that does not exist",
    ELSEWHERE: "to a page that is not an article",
    BROKEN: "to a redirect that leads to no article",
}


def find_dumps(path: Path) -> dict[str, Path]:
    """By table: the dumps in a folder, or those that belong with one file."""
    folder = path if path.is_dir() else path.parent
    wikis: dict[str, dict[str, Path]] = {}
    for file in sorted(folder.iterdir()):
        if (name := NAME.fullmatch(file.name)) and not file.name.startswith("."):
            wikis.setdefault(name[1], {})[name[2]] = file
    if not path.is_dir():
        name = NAME.fullmatch(path.name)
        return wikis.get(name[1], {}) | {name[2]: path} if name else {}
    if len(wikis) > 1:
        found = ", ".join(prefix.rstrip("-_.") for prefix in wikis)
        raise InputError(f"{path} holds the dumps of {found}. Give one file of the wiki that you mean.")
    return next(iter(wikis.values()), {})


def needs_link_targets(pagelinks: Path) -> bool:
    return "pl_title" not in Dump(pagelinks).columns


def read(dumps: Mapping[str, Path], dropped: Dropped) -> Draft:
    def dump(table: str) -> Dump:
        if table not in dumps:
            other = next(iter(dumps.values()))
            name = NAME.sub(rf"\g<1>{table}.sql.gz", other.name)
            raise InputError(f"The dump of the {table} table is missing. Put {name} in {other.parent}.")
        return Dump(dumps[table])

    page, pagelinks = dump("page"), dump("pagelinks")
    link_targets = dump("linktarget") if needs_link_targets(pagelinks.path) else None
    with reading(page.path):
        wiki = _Wiki(page, dropped)
    redirects = int(wiki.is_redirect.sum())
    if redirects and "redirect" in dumps:
        with reading(dumps["redirect"]):
            wiki.follow_redirects(dump("redirect"), dropped)
    elif redirects:
        dropped.pages["redirects that can't be followed"] += redirects
        log.warning(
            "There is no dump of the redirect table beside %s, so links to redirects are dropped.", page.path
        )

    links = LinkCollector(dropped)
    with reading(pagelinks.path):
        batches = _by_id(wiki, pagelinks, link_targets) if link_targets else _by_title(wiki, pagelinks)
        for ids, targets in batches:
            sources = wiki.article_of[ids]
            from_article = sources >= 0
            dropped.links["from a redirect or a page that is not an article"] += int((~from_article).sum())
            for code, reason in REASONS.items():
                dropped.links[reason] += int((from_article & (targets == code)).sum())
            keep = from_article & (targets >= 0)
            links.add(sources[keep], targets[keep])
    matrix = links.matrix(int((~wiki.is_redirect).sum()))
    return Draft(wiki.titles(), matrix, wiki.redirects())


class _Wiki:
    """The main namespace: articles and redirects, each in a row, in the order of their ids."""

    def __init__(self, page: Dump, dropped: Dropped) -> None:
        columns = {
            "page_id": NUMBER,
            "page_namespace": NUMBER,
            "page_title": BYTES,
            "page_is_redirect": NUMBER,
        }
        parts = [pa.schema(columns).empty_table()]
        for table in page.rows(columns):
            parts.append(table.filter(pc.equal(table["page_namespace"], ARTICLES)))
            dropped.pages["not articles"] += len(table) - len(parts[-1])
        rows = pa.concat_tables(parts).sort_by("page_id")
        self.ids: Numbers = rows["page_id"].to_numpy()
        if (np.diff(self.ids) == 0).any():
            raise ValueError("two pages have one id")
        self.names = rows["page_title"].combine_chunks()
        self.is_redirect = rows["page_is_redirect"].to_numpy() != 0
        self.leads_to = np.where(self.is_redirect, BROKEN, np.cumsum(~self.is_redirect) - 1).astype(np.int32)
        self.article_of = IdTable()
        self.article_of[self.ids] = self.leads_to

    def follow_redirects(self, redirect: Dump, dropped: Dropped) -> None:
        size, row_of = len(self.ids), IdTable()
        row_of[self.ids[self.is_redirect]] = np.flatnonzero(self.is_redirect)
        onward = np.arange(size)  # an article leads to itself, and so does a redirect that leads nowhere
        columns = {"rd_from": NUMBER, "rd_namespace": NUMBER, "rd_title": BYTES}
        if "rd_interwiki" in redirect.columns:
            columns["rd_interwiki"] = BYTES
        for table in self.in_bulk(redirect.rows(columns)):
            if "rd_interwiki" in columns:
                table = table.filter(pc.is_in(table["rd_interwiki"], pa.array([b"", b"NULL"])))
            starts, ends = row_of[table["rd_from"].to_numpy()], self._rows(table["rd_title"])
            keep = (starts >= 0) & (ends >= 0) & (table["rd_namespace"].to_numpy() == ARTICLES)
            onward[starts[keep]] = ends[keep]
        for _ in range(size.bit_length()):  # each round doubles the hops; a cycle never gets to an article
            further = onward[onward]
            if np.array_equal(further, onward):
                break
            onward = further
        self.leads_to = self.leads_to[onward]
        broken = int((self.leads_to == BROKEN).sum())
        dropped.pages["redirects, whose links now lead to the article"] += (
            int(self.is_redirect.sum()) - broken
        )
        dropped.pages["redirects that lead to no article"] += broken

    def targets(self, namespaces: Array, titles: Array) -> Pages:
        """The article that each link leads to, or the code of the reason why there is none."""
        found = np.append(self.leads_to, np.int32(MISSING))[self._rows(titles)]
        found[namespaces.to_numpy() != ARTICLES] = ELSEWHERE
        return found

    def in_bulk(self, tables: Iterable[ArrowTable]) -> Iterator[ArrowTable]:
        """Join tables into large ones, since each look-up hashes all the wiki's titles anew."""
        waiting, count = [], 0
        for table in tables:
            waiting.append(table)
            count += len(table)
            if count >= max(BULK, len(self.ids)):
                yield pa.concat_tables(waiting)
                waiting, count = [], 0
        if waiting:
            yield pa.concat_tables(waiting)

    def titles(self) -> list[str]:
        articles = ~self.is_redirect
        return distinct_titles(_plain(self.names.filter(articles)), self.ids[articles])

    def redirects(self) -> ArrowTable:
        followed = self.is_redirect & (self.leads_to >= 0)
        names = pa.array(_plain(self.names.filter(followed)), pa.large_string())
        return pa.table({"name": names, "page": self.leads_to[followed]})

    def _rows(self, titles: Array) -> Pages:
        rows: Pages = pc.index_in(titles, self.names).fill_null(MISSING).to_numpy()
        return rows


def _plain(names: Array) -> list[str]:
    return [plain_title(name.decode(errors="replace")) for name in names.to_pylist()]


def _by_title(wiki: _Wiki, pagelinks: Dump) -> Iterator[tuple[Numbers, Pages]]:
    columns = {"pl_from": NUMBER, "pl_namespace": NUMBER, "pl_title": BYTES}
    for table in wiki.in_bulk(pagelinks.rows(columns)):
        yield table["pl_from"].to_numpy(), wiki.targets(table["pl_namespace"], table["pl_title"])


def _by_id(wiki: _Wiki, pagelinks: Dump, link_targets: Dump) -> Iterator[tuple[Numbers, Pages]]:
    target_of = IdTable()
    with reading(link_targets.path):
        for table in wiki.in_bulk(
            link_targets.rows({"lt_id": NUMBER, "lt_namespace": NUMBER, "lt_title": BYTES})
        ):
            target_of[table["lt_id"].to_numpy()] = wiki.targets(table["lt_namespace"], table["lt_title"])
    for table in pagelinks.rows({"pl_from": NUMBER, "pl_target_id": NUMBER}):
        yield table["pl_from"].to_numpy(), target_of[table["pl_target_id"].to_numpy()]
