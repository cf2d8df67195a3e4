"""Installing a suite's text, and what happens when it is absent or has changed."""

import csv
import gzip
import hashlib
import io
import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.errors import InputError
from harness.graph.text import FILE, read_text, text_hash
from harness.ingest import stream
from harness.ingest.articles import prose
from harness.suites import catalog, open_suite, wikispeedia
from harness.work.games import GamesSpec
from tests.suites.test_fetch import mirror, snap  # noqa: F401
from tests.support.sources import tarred, write

TEXTS = {
    "007": 'He said "no", and left.\n\nA {target} and 100%s of <b>[red]it\x1b[2J.',
    "São Paulo": "Ç" * 140_000,
    "NaN": "Not a number.",
}
STORED = {
    "007": 'He said "no", and left. A {target} and 100%s of <b>[red]it [2J.',
    "NaN": "Not a number.",
    "Oak": "",
    "São Paulo": "Ç" * 140_000,
}
ROWS = [{"title": title, "text": text} for title, text in [*TEXTS.items(), ("Elsewhere", "No page.")]]
CREATE = "suite create own --graph links.csv --tasks pairs.csv"
RUN = "run --suite own --model gpt-5-mini --max-steps 2 --text 70"
ARTICLE = """\
   #copyright

Oak

2007 Schools Wikipedia Selection. Related subjects: Plants

                  iOaks
   Kingdom:  Plantae
   Genus:    Quercus

   An old oak stands alone in a field near the village.
   An old oak stands alone in a field near the village.

   The oak ( Quercus) is a tree of the north, and it has been known for its
   hard wood since the first ships were built.^[1]
   A plank that was cut from such a tree.
   Enlarge
   A plank that was cut from such a tree.

Uses

   Barrels for wine are made of it.
     * A list of other uses follows here.
   Retrieved from " http://en.wikipedia.org/wiki/Oak"

   This reference article is available under a licence.
"""


@pytest.fixture(autouse=True)
def links(isolated):
    write("links.csv", "source,target\n007,NaN\nNaN,Oak\nOak,São Paulo\nSão Paulo,007\n".encode())
    write("pairs.csv", "source,target\n007,Oak\n")


def delimited(rows=ROWS, **dialect):
    file = io.StringIO()
    csv.writer(file, **dialect).writerows([("title", "text"), *(row.values() for row in rows)])
    return file.getvalue().encode()


def parquet():
    pq.write_table(pa.Table.from_pylist(ROWS), file := io.BytesIO())
    return file.getvalue()


def stored(name="own"):
    graph = open_suite(name).graph
    return {t: read_text(graph, page, 10**6, text_hash(graph)) for page, t in enumerate(graph.titles.all())}


FILES = {
    "text.csv": delimited,
    "excel.csv": lambda: b"\xef\xbb\xbf" + delimited(delimiter=";"),
    "text.tsv.gz": lambda: gzip.compress(delimited(delimiter="\t")),
    "text.jsonl": lambda: "\n".join(map(json.dumps, reversed(ROWS))).encode(),
    "text.parquet": parquet,
    "text.tar.gz": lambda: tarred({f"{t.replace(' ', '_')}.txt": x.encode() for t, x in TEXTS.items()}, "a/"),
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_text(cli, name):
    printed = cli(f"{CREATE} --text-from", write(name, FILES[name]()))
    assert "3 pages have some, and 1 got none" in printed.out
    assert stored() == STORED


def test_an_unquoted_tsv_keeps_the_quotes_of_its_prose(cli):
    cli(f"{CREATE} --text-from", write("t.tsv", 'title\ttext\nOak\t"Oak" is a word.\n'))
    assert stored()["Oak"] == '"Oak" is a word.'


@pytest.mark.parametrize("delimiter", [",", "\t"])
def test_a_quoted_cell_keeps_its_comments_and_code_fences(cli, delimiter):
    rows = [{"title": "Oak", "text": "Code:\n```c\n// note\n# more\n```\nEnd."}]
    cli(f"{CREATE} --text-from", write("t.csv", delimited(rows, delimiter=delimiter)))
    assert stored()["Oak"] == "Code: ```c // note # more ``` End."


def test_a_file_may_be_far_longer_than_a_row_though_every_block_ends_in_a_cell(cli, monkeypatch):
    monkeypatch.setattr(stream, "BLOCK", 64)
    monkeypatch.setattr("harness.ingest.table.MAX_LINE", 4000)
    rows = [{"title": title, "text": "A line.\n" * 200} for title in [*map(str, range(9)), "Oak"]]
    cli(f"{CREATE} --text-from", write("t.csv", delimited(rows)))
    assert stored()["Oak"] == " ".join(["A line."] * 200)


def test_columns_can_be_named(cli):
    cli(f"{CREATE} --column title=a --column text=c --text-from", write("t.csv", "a,b,c\nOak,x,A tree.\n"))
    assert stored()["Oak"] == "A tree."


def test_a_dataset_on_the_hub(cli, mirror):  # noqa: F811
    mirror.add_dataset("some/prose", {"data/train-00000.parquet": parquet()})
    cli(f"{CREATE} --text-from some/prose")
    assert stored() == STORED


def test_a_suite_lends_its_text(cli):
    cli(f"{CREATE} --text-from", write("t.csv", delimited()))
    cli("suite create copy --graph own --tasks pairs.csv --text-from own")
    assert text_hash(open_suite("copy").graph) == text_hash(open_suite("own").graph)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("title,text\nElm,A tree.\n", "no text for any page"),
        ("title,b,c\nOak,x,y\n", "--column text=NAME"),
        ("title,text\nOak,A tree, and a wood.\n", "row 2"),
        ('{"title": "Oak", "text": ["A", "tree"]}\n{"title": "NaN", "text": "x"}\n', "a list where text"),
    ],
)
def test_bad_text_leaves_the_suite_as_it_was(cli, content, message):
    cli(f"{CREATE} --text-from", write("t.csv", delimited()))
    assert message in cli(f"{CREATE} --text-from", write("bad.txt", content)).err
    assert stored() == STORED


def test_a_suite_without_text_says_how_to_add_it(cli):
    cli(CREATE)
    assert "--text-from" in cli("run --suite own --model oracle --text 9").err


def test_an_article_gives_only_its_paragraphs():
    assert prose(ARTICLE) == (
        "The oak (Quercus) is a tree of the north, and it has been known for its hard wood since the first "
        "ships were built. Barrels for wine are made of it."
    )


@pytest.fixture
def played(cli, vendor):
    cli(f"{CREATE} --text-from", write("t.csv", delimited()))
    assert cli(RUN).status == 0


def test_a_prompt_and_its_export_hold_the_text_as_it_is(cli, vendor, played):
    cli("export runs --out chat.jsonl")
    prompt = json.loads(Path("chat.jsonl").read_text().splitlines()[0])["messages"][0]["content"]
    assert f"\n{STORED['007']}\n" in prompt
    assert any(json.dumps(prompt) in json.dumps(request) for request in vendor.requests)


def test_other_text_is_another_run_and_the_first_still_verifies_its_moves(cli, played):
    cli(f"{CREATE} --text-from", write("t.csv", "title,text\n007,Other.\n"))
    verified = cli("verify runs")
    assert verified.status == 0
    assert "not the prompts" in " ".join((verified.out + verified.err).split())
    assert "does not hold" in cli("export runs --out chat.jsonl").err
    cli(RUN)
    assert len(list(Path("runs").glob("*/run.json"))) == 2


def test_a_board_names_the_rule_and_verifies_without_the_text(cli, played):
    cli("leaderboard runs --out site")
    Path("own/graph", FILE).unlink()
    assert "the first 70 characters of a page" in Path("site/index.html").read_text()
    assert cli("verify site/leaderboard.json --suite own").status == 0


def test_damaged_text_is_refused_before_a_call(cli, played):
    path = Path("own/graph", FILE)
    path.write_bytes(path.read_bytes()[:-1])
    assert "is damaged" in cli(RUN).err


def test_the_environment_shows_the_text(cli):
    env = pytest.importorskip("harness.env")
    cli(f"{CREATE} --text-from", write("t.csv", delimited()))
    _, info = env.WikiRace("own", text=7).reset(seed=0)
    assert info["text"] == "He said"
    assert "\nHe said\n" in info["prompt"]


@pytest.fixture
def articles(snap, monkeypatch):  # noqa: F811
    """An archive with one article, which the harness now takes for Wikispeedia's."""
    title = catalog.fetch("wikispeedia").graph.titles[0]
    archive = tarred({f"{title}.txt": ARTICLE.encode()}, "plaintext_articles/")
    monkeypatch.setattr(wikispeedia, "TEXT_SHA256", hashlib.sha256(archive).hexdigest())
    snap.files[wikispeedia.TEXT_URL] = archive
    return snap


def first_use():
    return GamesSpec.of({"text": 9}).rules_on(open_suite("wikispeedia"))


def test_wikispeedia_downloads_its_text_once_and_keeps_it_over_a_new_fetch(articles):
    first_use()
    catalog.fetch("wikispeedia")
    first_use()
    assert len(articles.ranges(wikispeedia.TEXT_URL)) == 1
    assert prose(ARTICLE) in stored("wikispeedia").values()


def test_another_archive_is_refused_as_a_download_and_taken_as_a_copy(cli, articles, monkeypatch):
    monkeypatch.setattr(wikispeedia, "TEXT_SHA256", "0" * 64)
    with pytest.raises(InputError, match=r"SHA-256.*--text-from"):
        first_use()
    cli("suite fetch wikispeedia --text-from", write("copy.tgz", articles.files[wikispeedia.TEXT_URL]))
    assert first_use().text_hash


def test_a_suite_that_is_made_again_of_itself_keeps_its_text(cli):
    cli("suite create s --graph foldoc --around Unix --max-pages 60 --split near:2:1 --text-from foldoc")
    before = text_hash(open_suite("s").graph)
    assert cli("suite create s --graph s --split near:3:1").status == 0
    assert text_hash(open_suite("s").graph) == before is not None
