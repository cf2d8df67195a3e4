"""MediaWiki's SQL dumps."""

import gzip
from unittest.mock import patch

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.errors import InputError
from harness.graph.resolver import Resolver
from harness.ingest import mediawiki, stream
from harness.ingest.sql import Dump
from harness.suites import open_suite
from tests.conftest import shared
from tests.support.sources import LINKS, PAGELINKS, TITLES, dump, dump_folder, read, write

COLUMNS = {"number": pa.int64(), "title": pa.binary()}
REDIRECTS = {
    "Sampa": "São Paulo",
    "SP": "Sampa",
    "S.P.": "SP",
    "Ping": "Pong",
    "Pong": "Ping",
    "Into the cycle": "Ping",
    "Itself": "Itself",
    "Gone": "Deleted",
    "Chat": "Talk:1984",
}
PIECES = [*"ab_é東'\"\\(),;`", "),(", "');", "NULL", "\\n", "--", "/*", "INSERT"]
WORDS = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)
ANY_CELL = st.none() | st.floats(allow_nan=False, allow_infinity=False) | WORDS | st.just("a\n);\r\0")


def rows_of(path):
    tables = Dump(path).rows(COLUMNS)
    return [(row["number"], row["title"].decode()) for table in tables for row in table.to_pylist()]


@given(
    rows=st.lists(st.tuples(ANY_CELL, st.integers(-(2**63), 2**63 - 1), WORDS, ANY_CELL), max_size=8),
    per_statement=st.integers(1, 5),
    row_break=st.sampled_from(["", "\n", "\n  "]),
    block=st.sampled_from([40, 301, 1 << 20]),
)
def test_any_rows_are_read_back_however_they_are_laid_out(rows, per_statement, row_break, block):
    path = write("table.sql", dump("table", "first number title last", rows, per_statement, row_break))
    with patch.object(stream, "BLOCK", block):
        assert rows_of(path) == [(number, title) for _, number, title, _ in rows]


@given(packed=st.booleans(), data=st.data())
def test_a_dump_that_is_cut_anywhere_is_an_error(packed, data):
    text = dump("table", "number title", [(n, f"Page_{n}") for n in range(12)])
    whole = gzip.compress(text, mtime=0) if packed else text
    last = len(whole) - 1 if packed else text.rindex(b"/*!40000")
    with pytest.raises(InputError):
        rows_of(write("table.sql.gz" if packed else "table.sql", whole[: data.draw(st.integers(0, last))]))


@pytest.mark.parametrize(
    ("sound", "corrupt"),
    [
        (b"(1,'A')", b"(1,'A)"),
        (b"(1,'A')", b"(1)"),
        (b"(1,'A')", b"(x,'A')"),
        (b"(1,'A')", b"(NULL,'A')"),
        (b"INSERT", b"INSURT"),
    ],
)
def test_a_corrupt_statement_is_an_error(sound, corrupt):
    text = dump("table", "number title", [(1, "A"), (2, "B")])
    with pytest.raises(InputError, match=r"table\.sql.*corrupt"):
        rows_of(write("table.sql", text.replace(sound, corrupt)))


@pytest.mark.parametrize("bulk", [1, mediawiki.BULK])
@pytest.mark.parametrize("schema", PAGELINKS)
def test_redirects_are_resolved_and_only_articles_kept(schema, bulk, monkeypatch):
    monkeypatch.setattr(mediawiki, "BULK", bulk)
    odd = {("NaN", title) for title in [*REDIRECTS, "Talk:1984", "Unwritten", "NaN"]}
    odd |= {("Talk:1984", "007"), ("Sampa", "São Paulo")}
    titles, links, dropped = read(dump_folder(schema, LINKS | odd, REDIRECTS))
    assert titles == TITLES
    assert links == LINKS | {("NaN", "São Paulo")}
    assert +dropped.pages == {
        "not articles": 1,
        "redirects, whose links now lead to the article": 3,
        "redirects that lead to no article": 6,
    }
    assert +dropped.links == {
        "from a redirect or a page that is not an article": 2,
        "to a page that does not exist": 1,
        "to a page that is not an article": 1,
        "to a redirect that leads to no article": 6,
        "to their own page": 1,
        "repeats": 2,
    }


def test_a_redirects_name_finds_its_page_in_a_trimmed_suite_and_in_one_made_of_that(cli):
    links = {link for link in LINKS if link[1] != "São Paulo"} | {("O'Hare", "1984")}
    folder = dump_folder(links=links, redirects=REDIRECTS | {"Bond": "007"})
    assert cli("suite create first --graph", folder).status == 0
    assert cli("suite create second --graph first").status == 0
    graph = open_suite("second").graph
    assert Resolver(graph).find("Bond") == graph.page("007")
    assert Resolver(graph).find("Sampa") is None


def test_one_dump_stands_for_its_set_and_a_missing_one_is_named():
    folder = dump_folder()
    write(folder / "yywiki-20250101-page.sql.gz", b"")
    with pytest.raises(InputError, match="xxwiki-20250101, yywiki-20250101"):
        read(folder)
    assert read(folder / "xxwiki-20250101-page.sql.gz")[1] == LINKS
    (folder / "xxwiki-20250101-linktarget.sql.gz").unlink()
    with pytest.raises(InputError, match=r"Put xxwiki-20250101-linktarget\.sql\.gz in"):
        read(folder / "xxwiki-20250101-page.sql.gz")


def test_dumps_without_a_redirect_table_lose_only_the_links_to_redirects(cli):
    folder = dump_folder(links=LINKS | {("1984", "Sampa")}, redirects={"Sampa": "São Paulo"})
    (folder / "xxwiki-20250101-redirect.sql.gz").unlink()
    _, links, dropped = read(folder)
    assert (links, dropped.links["to a redirect that leads to no article"]) == (LINKS, 1)
    assert "no dump of the redirect table" in cli("suite create s --graph", folder).err


def test_published_dumps():
    real = shared("mediawiki/aawiki-20260101-pagelinks.sql.gz")
    text = gzip.decompress(real.read_bytes())
    count = sum(len(table) for table in Dump(real).rows({"pl_target_id": pa.int64()}))
    assert count == text.count(b"),(") + text.count(b"INSERT INTO") > 100
    assert ("Categoria:Testi in romancio", "Allegra, allegra") in read(
        shared("mediawiki/itwikibooks-20240301-page.sql.gz")
    )[1]
    titles, _, dropped = read(shared("mediawiki/rmwiki-20240301-page.sql.gz"))
    assert "Turitg" in titles
    assert "Zürich" not in titles
    assert dropped.pages["not articles"] > 0
