"""The built-in suites and every download, from a loopback mirror."""

import hashlib
import json
import logging
import socket
from collections import Counter
from pathlib import Path

import pytest
from scipy.sparse import csgraph

from harness.files import home
from harness.graph.build import largest_component, matrix_of
from harness.ingest.bundle import Bundle
from harness.ingest.wikispeedia import read_graph
from harness.players.ready import ReadyPlayer
from harness.suites import catalog, download, llm_wikirace, open_suite, wikispeedia
from harness.suites.sample import BANDS
from tests.support.mirror import COMMIT, Mirror, dataset_file
from tests.support.sources import (
    IDS,
    LINKS,
    LISTS,
    TITLES,
    benchmark_files,
    contents,
    dumps,
    links_of,
    tarred,
    wikispeedia_files,
    write,
    zipped,
)

SNAP = "https://snap.stanford.edu/data/wikispeedia/wikispeedia_paths-and-graph.tar.gz"
DATASET = "juliusz-ziomek/LLM-WikiRace-Benchmark"
ZIP = dataset_file(DATASET, "wikidata.zip")
SPLIT = "https://raw.githubusercontent.com/JuliuszZiomek/LLM-WikiRace-Benchmark/HEAD/data/splits/{}.csv"
DUMP = "https://dumps.wikimedia.org/simplewiki/latest/simplewiki-latest-{}.sql.gz"

TASKS = {
    "easy": [("São Paulo", "NaN", 4), ("1984", '"Heroes" (song)', 3)],
    "medium": [("São Paulo", "AIDS", 6)],
    "hard": [("São Paulo", "O'Hare", 8)],
}
TABLES = {name: "0,1\n" + "".join(f"{IDS[a]},{IDS[b]}\n" for a, b, _ in rows) for name, rows in TASKS.items()}
ARCHIVE = zipped(benchmark_files() | {"other.pkl": b"ignored"}, "wikidata/deep/")


@pytest.fixture(autouse=True)
def small_benchmark(monkeypatch):
    monkeypatch.setattr(llm_wikirace, "PAGES", len(TITLES))


@pytest.fixture
def mirror(monkeypatch):
    with Mirror() as server:
        monkeypatch.setenv("HARNESS_MIRROR", server.url)
        server.add_dataset(DATASET, {"wikidata.zip": ARCHIVE})
        server.files |= {SPLIT.format(name): table.encode() for name, table in TABLES.items()}
        yield server


@pytest.fixture
def offline(monkeypatch):
    """A port of our own that refuses every connection."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HARNESS_MIRROR", f"http://127.0.0.1:{closed.getsockname()[1]}")
        yield


@pytest.fixture
def snap(mirror, monkeypatch):
    """A small graph in Wikispeedia's layout, which the harness now takes for the real one."""
    archive = tarred(wikispeedia_files() | {"categories.tsv": b"# None\n"}, "wikispeedia_paths-and-graph/")
    graph = read_graph(Bundle(write("snap.tar.gz", archive))).write(Path("graph"))
    write("shipped/suite.json", json.dumps({"name": "wikispeedia", "graph": graph.hash, "splits": []}))
    monkeypatch.setattr(catalog, "shipped_folder", lambda _: Path("shipped"))
    monkeypatch.setattr(wikispeedia, "SHA256", hashlib.sha256(archive).hexdigest())
    mirror.files[SNAP] = archive
    return mirror


def tasks_in(suite):
    return {name: [(t.source, t.target, t.shortest) for t in suite.tasks(name)] for name in suite.info.splits}


def downloads():
    return [path.name for path in contents(home() / "downloads") if ".cache" not in path.parts]


def test_wikispeedia_is_downloaded_once(snap, cli):
    assert cli("suite fetch wikispeedia").status == cli("suite fetch wikispeedia").status == 0
    suite = open_suite("wikispeedia")
    assert links_of(suite.graph) == LINKS
    assert (suite.folder / "categories.tsv").exists()
    assert (len(snap.requests), downloads()) == (1, [])


def test_a_download_with_another_sha256_is_thrown_away(snap, cli):
    snap.files[SNAP] += b"\0"
    status, _, err = cli("suite fetch wikispeedia")
    assert status == 2
    assert "SHA-256" in err
    assert contents(home()) == {}


@pytest.mark.parametrize("changed", [False, True])
def test_a_broken_download_installs_nothing_and_goes_on_unless_the_file_changed(snap, cli, changed):
    whole = snap.files[SNAP]
    snap.files[SNAP], snap.cuts[SNAP] = whole[::-1] if changed else whole, 100
    status, _, err = cli("suite fetch wikispeedia")
    assert (status, contents(home() / "suites")) == (2, {})
    assert "--from PATH" in err
    snap.files[SNAP], snap.cuts = whole, {}
    assert cli("suite fetch wikispeedia").status == 0
    assert snap.ranges(SNAP) == [None, "bytes=100-"]


def test_a_download_beyond_the_limit_is_refused(snap, cli, monkeypatch):
    monkeypatch.setattr(download, "MAX_BYTES", 10)
    assert "larger than the limit" in cli("suite fetch wikispeedia").err


def test_wikispeedia_from_a_copy_must_be_the_right_graph(snap, cli):
    for name, content in wikispeedia_files().items():
        write(f"copy/{name}", content)
    for source in ("snap.tar.gz", "copy"):
        assert cli("suite fetch wikispeedia --from", source).status == 0
    before = contents(home())
    write("copy/links.tsv", wikispeedia_files(sorted(LINKS)[1:])["links.tsv"])
    assert "is not Wikispeedia's graph" in cli("suite fetch wikispeedia --from copy").err
    assert contents(home()) == before
    assert snap.requests == []


def test_fetch_mends_a_damaged_suite(snap, cli):
    (open_suite("wikispeedia").folder / "graph" / "links.npy").write_bytes(b"")
    assert cli("suite fetch wikispeedia").status == 0
    assert links_of(open_suite("wikispeedia").graph) == LINKS


def test_a_run_without_a_suite_downloads_the_benchmark(mirror, cli, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_secret")
    rows = json.loads(cli("run --model oracle --json").out)["results"]
    assert [(row["suite"], row["successes"]) for row in rows] == [("llm-wikirace", n) for n in (2, 1, 1)]
    suite = catalog.installed("llm-wikirace")
    assert (suite.graph.titles.all(), links_of(suite.graph), tasks_in(suite)) == (TITLES, LINKS, TASKS)
    assert suite.info.origin[DATASET] == COMMIT
    assert downloads() == []
    assert not any("Authorization" in headers for _, headers in mirror.requests)


@pytest.mark.parametrize(
    ("address", "content", "message"),
    [
        (ZIP, None, "Could not download"),
        (ZIP, ARCHIVE[:-30], "corrupt"),
        (SPLIT.format("hard"), None, "HTTP 404"),
        (SPLIT.format("hard"), b"<html>", "no pair of page ids"),
        (SPLIT.format("hard"), b"0,1\n7,8\n", "hard.csv, row 2"),
    ],
    ids=["no graph", "cut graph", "no split", "a web page", "an unknown id"],
)
def test_a_bad_benchmark_file_installs_nothing_and_is_not_kept(mirror, cli, address, content, message):
    whole, mirror.files[address] = mirror.files[address], content
    status, _, err = cli("suite fetch llm-wikirace")
    assert (status, contents(home() / "suites")) == (2, {})
    assert message in err
    mirror.files[address] = whole
    assert cli("suite fetch llm-wikirace").status == 0


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("first,second\n", "{0},{1}"),
        (",0,1\n", "0,{0},{1}"),
        ("target_id;source_id;length\r\n", "{1};{0};8"),
        ("", "{0},{1}"),
    ],
)
def test_the_benchmarks_splits_may_have_any_header(mirror, header, row):
    mirror.files[SPLIT.format("hard")] = (header + row.format(IDS["São Paulo"], IDS["O'Hare"])).encode()
    assert tasks_in(catalog.fetch("llm-wikirace", None)) == TASKS


def test_a_bad_split_does_not_cost_the_large_download(mirror, cli):
    address = SPLIT.format("hard")
    whole, mirror.files[address] = mirror.files[address], b"0,1\n7,8\n"
    assert cli("suite fetch llm-wikirace").status == 2
    mirror.files[address] = whole
    assert cli("suite fetch llm-wikirace").status == 0
    assert (len(mirror.ranges(ZIP)), downloads()) == (1, [])


def test_only_wikimedia_is_told_the_users_contact(mirror, cli, monkeypatch):
    monkeypatch.setenv("HARNESS_CONTACT", "zoë@example.org")
    mirror.files |= {DUMP.format(table): content for table, content in dumps().items()}
    assert cli("suite create own --graph simplewiki").status == cli("suite fetch llm-wikirace").status == 0
    told = {
        address for address, headers in mirror.requests if "(zo%C3%AB@example.org)" in headers["User-Agent"]
    }
    assert told == {DUMP.format(table) for table in dumps()}


def test_a_wiki_without_a_contact_asks_for_one(cli, monkeypatch):
    files = {DUMP.format(table): write(f"{table}.sql.gz", content) for table, content in dumps().items()}
    monkeypatch.setattr("harness.suites.source.download", lambda url, contact: files[url])
    monkeypatch.delenv("HARNESS_MIRROR")
    monkeypatch.delenv("HARNESS_CONTACT", raising=False)
    assert "Set HARNESS_CONTACT" in cli("suite create own --graph simplewiki").err


def test_a_hub_download_that_breaks_off_installs_nothing(mirror, cli, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: None)
    monkeypatch.setattr(logging.getLogger("huggingface_hub"), "handlers", [logging.NullHandler()])
    mirror.cuts[ZIP] = 0
    assert (cli("suite fetch llm-wikirace").status, contents(home() / "suites")) == (2, {})


def test_a_failure_of_the_hubs_storage_host_names_the_way_round(mirror, cli, monkeypatch):
    def fail(*_, **__):
        raise RuntimeError("the storage host is gone")

    monkeypatch.setattr("huggingface_hub.HfApi.hf_hub_download", fail)
    status, _, err = cli("suite fetch llm-wikirace")
    assert status == 2
    assert "the storage host is gone" in err and "--from PATH" in err


def test_a_graph_of_another_size_is_not_the_benchmark(mirror, cli, monkeypatch):
    monkeypatch.setattr(llm_wikirace, "PAGES", 549_232)
    status, _, err = cli("suite fetch llm-wikirace")
    assert (status, contents(home() / "suites")) == (2, {})
    assert f"has {len(TITLES)} pages, but the benchmark's graph has 549,232" in err


def test_an_interrupted_install_leaves_nothing(mirror, cli, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(llm_wikirace, "write_suite", interrupt)
    with pytest.raises(KeyboardInterrupt):
        cli("suite fetch llm-wikirace")
    assert contents(home() / "suites") == {}


@pytest.mark.parametrize("source", ["clone", "clone/wikidata.zip"])
def test_the_benchmark_from_a_copy_needs_no_host(offline, cli, source):
    write("clone/wikidata.zip", ARCHIVE)
    assert "Put easy.csv, medium.csv and hard.csv" in cli("suite fetch llm-wikirace --from", source).err
    for name, table in TABLES.items():
        write(f"clone/data/splits/{name}.csv", table)
    assert cli("suite fetch llm-wikirace --from", source).status == 0
    assert tasks_in(open_suite("llm-wikirace")) == TASKS


@pytest.mark.parametrize("model", ["oracle", "gpt-5-mini"])
def test_offline_a_player_on_this_machine_plays_foldoc_and_is_told_twice(offline, cli, vendor, model):
    status, out, err = cli("run --split easy --limit 1 --max-steps 1 --model", model)
    assert status == 0
    assert "foldoc, easy" in out
    assert (out + err).count("Playing the bundled foldoc suite") == 2


def test_offline_a_model_on_another_host_stops_and_names_the_flag(offline, cli, vendor, monkeypatch):
    monkeypatch.setattr(ReadyPlayer, "is_local", False)
    status, out, err = cli("run --model gpt-5-mini")
    assert (status, out, vendor.requests) == (2, "", [])
    assert "--suite foldoc" in err


def test_offline_a_suite_that_was_named_is_not_replaced(offline, cli):
    status, out, err = cli("run --model oracle --suite llm-wikirace")
    assert (status, out) == (2, "")
    assert "--from PATH" in err


@pytest.mark.parametrize("schema", ["new", "old"])
def test_a_wiki_by_name_resumes_and_downloads_nothing_twice(mirror, cli, schema):
    tables = dumps(schema)
    mirror.files |= {DUMP.format(table): content for table, content in tables.items()}
    mirror.cuts[DUMP.format("pagelinks")] = 50
    assert cli("suite create wiki --graph simplewiki").status == 2
    assert not Path("wiki").exists()
    mirror.cuts.clear()
    assert cli("suite create wiki --graph simplewiki").status == 0
    assert links_of(open_suite("wiki").graph) == LINKS
    assert mirror.ranges(DUMP.format("pagelinks")) == [None, "bytes=50-"]
    assert (len(mirror.requests), downloads()) == (len(tables) + 1, [])


@pytest.mark.parametrize(
    "damaged", [dumps()["pagelinks"][:-9], b"<html>Try later</html>"], ids=["cut", "html"]
)
def test_a_damaged_dump_is_downloaded_afresh(mirror, cli, damaged):
    whole = {DUMP.format(table): content for table, content in dumps().items()}
    mirror.files = whole | {DUMP.format("pagelinks"): damaged}
    assert cli("suite create wiki --graph simplewiki").status == 2
    mirror.files = whole
    assert cli("suite create wiki --graph simplewiki").status == 0


def test_a_dataset_by_name(mirror, cli):
    pytest.importorskip("datasets")
    rows = [
        json.dumps({"article": title, "links": linked}).encode() + b"\n" for title, linked in LISTS.items()
    ]
    files = {"data/train-0.jsonl": b"".join(rows[:4]), "data/train-1.jsonl": b"".join(rows[4:])}
    mirror.add_dataset("someone/wiki", files | {"README.md": b"# A wiki\n", "load.py": b"raise SystemExit"})
    assert cli("suite create wiki --graph someone/wiki").status == 0
    suite = open_suite("wiki")
    assert (links_of(suite.graph), suite.info.origin) == (LINKS, {"someone/wiki": COMMIT})
    assert mirror.ranges(dataset_file("someone/wiki", "load.py")) == downloads() == []
    assert "Check the name" in cli("suite create wiki --graph someone/else").err


@pytest.mark.parametrize("name", ["foldoc", "wikispeedia"])
def test_the_committed_tasks_are_right(name, request):
    suite = request.getfixturevalue(name)
    graph, splits = suite.graph, tasks_in(suite)
    graph.check()
    matrix = matrix_of(graph)
    inside = largest_component(matrix)
    for split, tasks in splits.items():
        sources, targets = ([graph.page(task[end]) for task in tasks] for end in (0, 1))
        far = csgraph.dijkstra(matrix, indices=sources, unweighted=True)[range(len(tasks)), targets]
        assert far.tolist() == [shortest for *_, shortest in tasks]
        assert len(set(tasks)) == len(tasks)
        if split in BANDS:
            assert (len(tasks), set(far)) == (BANDS[split].size, set(BANDS[split].distances))
            assert max(Counter(targets).values()) <= 3
            assert inside[sources + targets].all()
