"""Every format gives the same graph, and a damaged file gives none."""

import bz2
import csv
import gzip
import io
import json
import logging
import lzma
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from benchmarks.made_up_wiki import WRITERS, Wiki
from harness.errors import InputError
from harness.graph import gather
from harness.ingest import bundle, edges, npz, stream, titled
from tests.conftest import needs_posix
from tests.support.sources import (
    IDS,
    LINKS,
    LISTS,
    TITLES,
    benchmark_files,
    edge_list,
    read,
    tarred,
    wikispeedia_files,
    write,
    zipped,
)

ROWS = sorted(LINKS)
PAGES = {"article": list(LISTS), "links": [[*linked, "Unwritten"] for linked in LISTS.values()]}


def delimited(rows, **dialect):
    csv.writer(text := io.StringIO(), **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue().encode()


def parquet(columns):
    pq.write_table(pa.table(columns), packed := io.BytesIO())
    return packed.getvalue()


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def wikihop():
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE core_articles (title TEXT PRIMARY KEY, links_json TEXT)")
        rows = zip(PAGES["article"], map(json.dumps, PAGES["links"]), strict=True)
        database.executemany("INSERT INTO core_articles VALUES (?, ?)", rows)
        database.commit()
        return database.serialize()


CSV = delimited([("source", "target"), *ROWS])
WITH_IDS = [("page_id_from", "page_title_from", "page_id_to", "page_title_to")]
WITH_IDS += [(IDS[a], a, IDS[b], b) for a, b in ROWS]
FORMATS = {
    "csv": CSV,
    "tsv": delimited([("source", "target"), *ROWS], delimiter="\t"),
    "json lines": json_lines({"source": a, "target": b} for a, b in ROWS),
    "parquet": parquet({"source": [a for a, _ in ROWS], "target": [b for _, b in ROWS]}),
    "wikihop": wikihop(),
    "wikilinkgraphs": delimited(WITH_IDS, delimiter="\t"),
}
PACKINGS = {  # by the file's name
    "graph.dat": bytes,
    "graph.gz": gzip.compress,
    "twice.GZ": lambda data: gzip.compress(gzip.compress(data)),
    "graph.bz2": bz2.compress,
    "graph.xz": lambda data: lzma.compress(data, preset=0),
    "graph.zst": lambda data: pa.compress(data, "zstd", asbytes=True),
    "graph.zip": lambda data: zipped({"folder/": b"", "__MACOSX/links": b"x", "folder/links": data}),
    "graph.gz.bz2": lambda data: bz2.compress(gzip.compress(data)),
    "gzip.zip": lambda data: zipped({"links.gz": gzip.compress(data)}),
}
SAVED = {
    "bom": b"\xef\xbb\xbf" + CSV,
    "utf-16": CSV.decode().encode("utf-16"),
    "utf-16, big-endian": f"\ufeff{CSV.decode()}".encode("utf-16-be"),
    "windows-1252": CSV.decode().encode("cp1252"),
    "crlf and blank rows": CSV.replace(b"\n", b"\r\n\r\n"),
    "no last line end": CSV.rstrip(),
    "decomposed": CSV.replace("ã".encode(), "a\u0303".encode(), 1),
    "title above": b"My links\n\n" + CSV,
    "no header": delimited(ROWS),
    "other columns": delimited([("n", "To", "From"), *((1, b, a) for a, b in ROWS)], delimiter=";"),
    "unquoted tsv": "".join(f"{a}\t{b}\n" for a, b in [("source", "target"), *ROWS]).encode(),
    "unquoted wikilinkgraphs": "".join("\t".join(map(str, row)) + "\n" for row in WITH_IDS).encode(),
    "json numbers": FORMATS["json lines"].replace(b'"1984"', b"1984").replace(b'"NaN"', b"NaN"),
    "json pairs": json_lines(ROWS),
    "json pages": json_lines({"article": title, "links": linked} for title, linked in LISTS.items()),
    "parquet pages": parquet(PAGES),
    "a comment with commas": CSV + b"#made in May, by me, at home\n",
    "json list": json.dumps([{"from": a, "to": b} for a, b in ROWS], indent=1).encode(),
    "json nested pages": json_lines(
        {"source": {"id": 1, "title": a}, "target": {"title": b}} for a, b in ROWS
    ),
    "json links by title": json.dumps(LISTS).encode(),
    "json pages by title": json.dumps({a: {"links": b} for a, b in LISTS.items()}, indent=1).encode(),
    "json links as objects": json_lines(
        {"title": a, "links": [{"title": t} for t in b]} for a, b in LISTS.items()
    ),
    "json nodes and links": json.dumps(
        {
            "nodes": [{"id": n, "label": title} for title, n in IDS.items()],
            "links": [{"source": IDS[a], "target": IDS[b]} for a, b in ROWS],
        }
    ).encode(),
    "json pages by id": json.dumps(
        {IDS[a]: {"title": a, "links": [IDS[t] for t in b]} for a, b in LISTS.items()}
    ).encode(),
    "lists in cells": delimited([("article", "links"), *LISTS.items()]),
    "numpy's lists in cells": delimited(
        [("article", "links"), *((a, np.array(b)) for a, b in LISTS.items())]
    ),
    "percent-encoded": wikispeedia_files()["links.tsv"],
    "addresses": delimited([f"https://en.wikipedia.org/wiki/{quote(t)}" for t in row] for row in ROWS),
}


@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize("format", FORMATS)
def test_a_format_is_told_by_its_contents_in_any_packing(format, packing):
    assert read(write(packing, PACKINGS[packing](FORMATS[format])))[1] == LINKS


@pytest.mark.parametrize(
    ("name", "content"),
    [("graph.csv", gzip.compress(CSV)), ("graph.gz", CSV), ("graph", tarred(wikispeedia_files()))],
    ids=["no ending", "an ending too many", "an archive"],
)
def test_a_wrong_ending_is_named_as_the_cause(name, content):
    with pytest.raises(InputError, match="ending"):
        read(write(name, content))


@pytest.mark.parametrize("form", SAVED)
def test_an_edge_list_as_people_save_it(form):
    assert read(write("graph.dat", SAVED[form]))[1] == LINKS


@pytest.mark.parametrize("format", ["csv", "tsv", "json lines", "wikilinkgraphs"])
def test_block_boundaries_change_nothing(format, monkeypatch):
    monkeypatch.setattr(stream, "BLOCK", 17)
    monkeypatch.setattr(edges, "BATCH_ROWS", 3)
    monkeypatch.setattr(titled, "BULK", 2)
    _, links, dropped = read(write("graph.dat", FORMATS[format] + FORMATS[format].partition(b"\n")[2]))
    assert links == LINKS
    assert dropped.links["repeats"] == len(LINKS) - (format == "json lines")


ASCII_START = "source,target\n" + "Oak,Elm\n" * 20_000


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("title", ["Café", "Åland €2", "Ç" * 900])
def test_the_encoding_is_told_however_late_it_shows(title, encoding, monkeypatch):
    monkeypatch.setattr(stream, "BLOCK", 1000)
    text = ASCII_START + f"Elm,{title}\n" * 100
    assert read(write("links.csv", text.encode(encoding)))[1] == {("Oak", "Elm"), ("Elm", title)}


@pytest.mark.parametrize(("first", "later"), [("utf-8", "cp1252"), ("cp1252", "utf-8")])
def test_a_later_line_in_another_encoding_is_named(first, later):
    content = f"Café,Oak\n{ASCII_START}".encode(first) + "Elm,Café\n".encode(later)
    with pytest.raises(InputError, match=r"line 20,003, is not in the encoding.*as UTF-8"):
        read(write("links.csv", content))


def test_pages_are_in_the_order_of_their_ids_or_else_of_their_titles():
    assert read(write("ids", FORMATS["wikilinkgraphs"]))[0] == TITLES
    assert read(write("titles", CSV))[0] == sorted(TITLES)


def test_two_ids_with_one_title_stay_two_pages():
    rows = [WITH_IDS[0], (1, "Mercury", 5, "Mercury"), (5, "Mercury", 9, "Venus")]
    assert read(write("graph", delimited(rows, delimiter="\t")))[0] == ["Mercury (1)", "Mercury (5)", "Venus"]


@pytest.mark.parametrize("files", [benchmark_files(), wikispeedia_files()], ids=["npz", "wikispeedia"])
def test_a_layout_of_two_files_as_a_folder_an_archive_or_either_file(files):
    paths = [write(f"folder/deep/{name}", content) for name, content in files.items()]
    paths += ["folder", write("a.zip", zipped(files, "deep/")), write("a.tgz", tarred(files, "deep/"))]
    paths += [write("b.tar.gz", tarred(files, "./")), write("c.tar", gzip.decompress(tarred(files)))]
    for path in paths:
        assert read(path)[1] == LINKS


@needs_posix
def test_a_folder_may_hold_links_to_its_files_as_the_hubs_cache_does():
    Path("snapshot").mkdir()
    Path("snapshot/loop").symlink_to(".")
    for number, (name, content) in enumerate(wikispeedia_files().items()):
        Path("snapshot", name).symlink_to(write(f"blobs/{number}", content).resolve())
    assert read("snapshot")[1] == LINKS


def test_a_hugging_face_dataset_in_a_folder_gives_its_train_split():
    datasets = pytest.importorskip("datasets")
    for shard, part in enumerate([slice(4), slice(4, None)]):
        columns = {name: column[part] for name, column in PAGES.items()}
        write(f"hub/data/train-0000{shard}-of-00002.parquet", parquet(columns))
    write("hub/data/test-00000-of-00001.parquet", parquet({"article": ["Other"], "links": [["007"]]}))
    write("hub/README.md", "# A dataset\n")
    datasets.Dataset.from_dict(PAGES).save_to_disk("saved")
    for folder in ("hub", "saved"):
        _, links, dropped = read(folder)
        assert links == LINKS
        assert dropped.links["to or from a page that is missing"] == len(TITLES)


def test_the_benchmarks_wiki_is_one_graph_in_each_format():
    found = {}
    for name, writer in WRITERS.items():
        Path(name).mkdir()
        writer(Wiki(5000), Path(name))
        found[name] = read(name)
        assert len(found[name][1]) + found[name][2].links.total() == 5000
    assert found["csv"][1] == found["wikilinkgraphs"][1]
    assert found["sql"][:2] == found["sql-old"][:2]


def flipped(data):
    return bytes(byte ^ 0x55 * (place == len(data) // 2) for place, byte in enumerate(data))


ARCHIVES = {"npz.zip": zipped(benchmark_files()), "wikispeedia.tgz": tarred(wikispeedia_files())}
CHECKED = {name: PACKINGS[name](CSV) for name in ("graph.gz", "twice.GZ", "graph.bz2", "graph.xz")} | ARCHIVES
CHECKED["graph.zip"] = zipped({"links": CSV})
DAMAGED = {f"flipped {name}": flipped(data) for name, data in CHECKED.items()}
DAMAGED |= {f"cut {name}": data[:-9] for name, data in CHECKED.items()}
DAMAGED |= {f"cut {name}": FORMATS[name][:-4] for name in ("parquet", "json lines", "wikilinkgraphs")}
DAMAGED |= {
    "cut graph.zst": PACKINGS["graph.zst"](CSV)[:-9],
    "cut wikihop": FORMATS["wikihop"][:5000],
    "an open quote": CSV + b'"Paris, Tex',
    "a short row": CSV + b"007\n",
    "a zero byte": CSV.replace(b"007", b"0\x007", 1),
    "two encodings": CSV + b"Caf\xe9,007\n",
    "an unlisted page.zip": zipped(wikispeedia_files({("007", "Unlisted")})),
    "arrays that do not fit.zip": zipped(benchmark_files(col_indices=np.array([7]))),
    "a negative id": FORMATS["wikilinkgraphs"] + b"-1\tA\t7\tB\n",
    "nothing": b"",
    "a web page": b"<html>\n<body>Not found</body>\n</html>\n",
}


@pytest.mark.parametrize("damage", DAMAGED)
def test_a_damaged_file_is_one_error_that_names_it(damage, cli):
    status, out, err = cli("suite create suite --graph", write(damage, DAMAGED[damage]))
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert damage in err
    assert not Path("suite").exists()


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


def test_nothing_is_unpickled():
    files = benchmark_files(row_ptr=np.array([Trap()]))
    with pytest.raises(InputError, match=npz.LINKS):
        read(write("graph.zip", zipped(files)))
    assert not Path("unpickled").exists()


@pytest.mark.parametrize(("pack", "ending"), [(zipped, "zip"), (tarred, "tgz")])
def test_an_archive_writes_nothing_outside_the_suite(pack, ending, cli, tmp_path):
    strays = {"../stray": b"x", "../../stray": b"x", str(tmp_path / "stray"): b"x"}
    archive = write(f"in/deep/graph.{ending}", pack(wikispeedia_files() | strays))
    assert cli("suite create out/deep/suite --graph", archive).status == 0
    assert not list(tmp_path.rglob("stray"))


def test_a_link_in_an_archive_is_not_followed():
    files = wikispeedia_files()
    files["links.tsv"] = write("private.tsv", files["links.tsv"]).resolve()
    with pytest.raises(InputError, match="an archive without"):
        read(write("graph.tgz", tarred(files)))


@pytest.mark.parametrize(
    ("module", "limit", "name", "content"),
    [
        (stream, "MAX_LINE", "graph.csv", CSV),
        (stream, "MAX_STREAMED_BYTES", "graph.gz", gzip.compress(CSV)),
        (stream, "MAX_UNPACKED_BYTES", "graph.gz", gzip.compress(FORMATS["parquet"])),
        (stream, "MAX_UNPACKED_BYTES", "graph.tgz", ARCHIVES["wikispeedia.tgz"]),
        (bundle, "MAX_UNPACKED_BYTES", "graph.zip", ARCHIVES["npz.zip"]),
        (npz, "MAX_UNPACKED_BYTES", "graph.zip", ARCHIVES["npz.zip"]),
        (npz, "MAX_TITLES_BYTES", "graph.zip", ARCHIVES["npz.zip"]),
        (gather, "MAX_LINKS", "graph.csv", CSV),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_beyond_a_limit_is_refused(module, limit, name, content, monkeypatch):
    monkeypatch.setattr(stream, "BLOCK", 4)
    monkeypatch.setattr(module, limit, 1)
    with pytest.raises(InputError, match="the limit"):
        read(write(name, content))


def test_the_limit_of_a_title():
    longest = "é" * gather.MAX_TITLE
    assert read(edge_list({("A", longest)}))[0] == ["A", longest]
    with pytest.raises(InputError, match="over 1,000 characters"):
        read(edge_list({("A", longest + "é")}))


@pytest.mark.parametrize(
    "text",
    [
        "source,target\nA,B\nsource,target\nB,A\n",
        "source,target\nA,B\n# dropped, old\nB,A\n",
        "source,source_title,target,target_title\n1,A,2,B\n2,B,1,A\n",
    ],
)
def test_no_header_comment_or_id_becomes_a_page(text):
    assert read(write("links.csv", text))[:2] == (["A", "B"], {("A", "B"), ("B", "A")})


def test_rows_above_a_header_are_not_dropped_silently(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("harness"), "propagate", True)
    read(write("links.csv", "made,today\nby,me\nStart,Finish\nA,B\n"))
    assert "2 rows above it are left out" in caplog.text


def test_pages_that_are_called_like_columns_are_no_header():
    assert len(read(write("links.csv", "A,B\nB,Start\nStart,Finish\nFinish,A\n"))[1]) == 4


@pytest.mark.parametrize(
    ("rows", "links"),
    [
        ('"Oak"\t"Elm"\n"Elm"\t"1984"\n', {("Oak", "Elm"), ("Elm", "1984")}),
        ('"Oak"\t"""Heroes"""\n', {("Oak", '"Heroes"')}),
        ('Oak\t"Paris, Texas"\n', {("Oak", "Paris, Texas")}),
        ('"Heroes"\t1984\n', {('"Heroes"', "1984")}),
        ('"Heroes"\t"Low"\n"Low"\tOak\n', {('"Heroes"', '"Low"'), ('"Low"', "Oak")}),
        ('"Weird Al" Yankovic\t"Heroes"\n', {('"Weird Al" Yankovic', '"Heroes"')}),
        ("Oak\tElm\n" * 500 + 'Elm\t"""Heroes"" (song)"\n', {("Oak", "Elm"), ("Elm", '"Heroes" (song)')}),
    ],
    ids=["all quoted", "doubled", "a comma", "its own", "two of their own", "inside a title", "late"],
)
def test_a_tab_separated_file_loses_a_writers_quotes_and_keeps_a_titles_own(rows, links):
    assert read(write("links.tsv", "source\ttarget\n" + rows))[1] == links


@pytest.mark.parametrize("links", ["Oak", [["Oak"]], [True]])
def test_json_with_other_things_among_its_lists_of_titles_is_refused(links):
    rows = [{"article": "Oak", "links": ["Elm"]}, {"article": "Elm", "links": links}]
    with pytest.raises(InputError, match="other than text"):
        read(write("links.jsonl", json_lines(rows)))


def test_lists_beside_titles_in_a_csv_are_refused():
    with pytest.raises(InputError, match="both lists and titles"):
        read(write("links.csv", 'article,links\nA,"[""B"",""C""]"\nB,A\n'))
