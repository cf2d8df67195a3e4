"""`harness suite create`: trimming, sampling, and replacing a suite. Then `show` and `export`."""

import gc
import json
import shutil
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pyarrow.parquet as pq
import pytest
from scipy.sparse import csgraph

from harness.graph import shape
from harness.graph.build import Draft, matrix_of
from harness.graph.export import export
from harness.suites import open_suite, sample
from harness.suites.sample import Band, sample_splits
from tests.support.making import make_suite
from tests.support.sources import LINKS, TITLES, contents, edge_list, links_of, write

# Two cycles, a way into them, a way between them, and two steps to a dead end.
SHAPED = {tuple(link) for link in ["AB", "BC", "CA", "BA", "IA", "CX", "XY", "YX", "CD", "DE"]}


@pytest.fixture
def create(cli):
    """Gives the tasks of each split as (source, target, shortest)."""

    def run(flags="", links=None, folder="suite"):
        status, _, err = cli(f"suite create {folder} {flags} --graph", edge_list(links or ring(60)))
        assert status == 0, err
        suite = open_suite(folder)
        return {
            name: [(task.source, task.target, task.shortest) for task in suite.tasks(name)]
            for name in suite.info.splits
        }

    return run


def ring(size):
    """Each page links to the next two, so the distance is half the way round, rounded up."""
    return {(str(page), str((page + step) % size)) for page in range(size) for step in (1, 2)}


def on_ring(source, target, size=60):
    return ((int(target) - int(source)) % size + 1) // 2


@pytest.mark.parametrize(
    ("flags", "pages"),
    [
        ("", "ABC"),
        ("--keep pruned", "ABCIXY"),
        ("--keep all", "ABCDEIXY"),
        ("--keep all --around C --radius 1", "ACDX"),
        ("--keep all --around i", "ABCI"),
        ("--keep pruned --around C --radius 2", "ABCXY"),
        ("--around A --max-pages 2", "AB"),
    ],
)
def test_trimming(create, flags, pages):
    create(flags, SHAPED)
    graph = open_suite("suite").graph
    assert graph.titles.all() == list(pages)
    assert links_of(graph) == {link for link in SHAPED if set(link) <= set(pages)}


def test_the_account_adds_up(cli):
    path = write("links.csv", "from,to\n" + "".join(f"{a},{b}\n" for a, b in [*SHAPED, "AB", "AA"]))
    lines = [" ".join(line.split()) for line in cli("suite create suite --graph", path).out.split("\n")]
    start = lines.index("read 8 12")
    assert sorted(lines[start + 1 : start + 5]) == [
        "dropped: outside the largest component 5 6",
        "dropped: repeats – 1",
        "dropped: to their own page – 1",
        "kept 3 4",
    ]


def test_the_usual_splits_are_even_true_and_spread_over_targets(create):
    splits = create(links=ring(150))
    for name, band in sample.BANDS.items():
        tasks = splits[name]
        assert Counter(far for *_, far in tasks) == dict.fromkeys(band.distances, band.size // 2)
        assert all(far == on_ring(source, target, 150) for source, target, far in tasks)
        assert max(Counter(target for _, target, _ in tasks).values()) <= 3
        assert len(set(tasks)) == len(tasks)
        assert len({far for *_, far in tasks[:20]}) == 2  # shuffled, so that --limit is fair


def test_a_seed_fixes_the_tasks(create):
    assert create("--seed 5") == create("--seed 5") != create("--seed 6")


def test_splits_of_any_size_and_band_share_no_pair(create):
    splits = create("--split train:90:2-4 --split test:70:4 --split easy:6")
    assert {name: Counter(far for *_, far in tasks) for name, tasks in splits.items()} == {
        "train": {2: 30, 3: 30, 4: 30},
        "test": {4: 70},
        "easy": {3: 3, 4: 3},
    }
    assert len({task for tasks in splits.values() for task in tasks}) == 166


def test_a_fixed_source(create):
    assert sorted(create("--source 50 --split near:9:2-3")["near"]) == [
        ("50", target, on_ring(50, target)) for target in ("53", "54", "55", "56")
    ]


@pytest.mark.parametrize(("flags", "pairs"), [("", 120), ("--source 0", 2)])
def test_a_disjoint_suite_gets_exactly_the_other_pairs(create, flags, pairs):
    test = create(f"{flags} --split test:{pairs // 2}:3", folder="test")["test"]
    train = create(f"{flags} --split train:500:3 --disjoint-from test --disjoint-from wikispeedia")["train"]
    assert len(test) == len(train) == pairs // 2
    assert not set(test) & set(train)


def test_too_few_pairs_give_short_splits_that_can_be_played(cli):
    status, _, err = cli("suite create suite --graph", edge_list(ring(9)))
    assert status == 0
    assert "easy has 27 of 200 tasks" in err
    assert "hard has 0 of 100 tasks" in err
    [row] = json.loads(cli("run --model oracle --suite suite --json").out)["results"]
    assert (row["split"], row["successes"]) == ("easy", 27)


def test_tasks_stay_inside_the_largest_component(create):
    tasks = create("--keep all --split any:99:1-9", SHAPED)["any"]
    assert sorted(source + target for source, target, _ in tasks) == ["AB", "AC", "BA", "BC", "CA", "CB"]


def test_a_long_chain_is_sampled_without_walking_it(monkeypatch):
    size = 20_000
    graph = Draft.from_links(list(map(str, range(size))), range(size), np.roll(range(size), -1)).write(
        Path("g")
    )
    monkeypatch.setattr(sample, "search", None)
    tasks = sample_splits(graph, {"hard": Band(10, range(7, 9))})["hard"]
    assert len(tasks) == 10
    assert all((int(task.target) - int(task.source)) % size == task.shortest for task in tasks)


def test_a_large_graph_is_searched_as_far_as_needed_and_no_further(foldoc, monkeypatch):
    searched, search = [], sample.search
    monkeypatch.setattr(sample, "search", lambda graph, batch: searched.extend(batch) or search(graph, batch))
    for work in ("SMALL_WORK", "AMPLE_WORK", "SEARCH_WORK"):
        monkeypatch.setattr(sample, work, 0)
    assert [len(tasks) for tasks in sample_splits(foldoc.graph).values()] == [200, 150, 100]
    assert len(searched) == 128
    searched.clear()
    assert sample_splits(foldoc.graph, {"far": Band(100, range(90, 91))}) == {"far": []}
    assert len(searched) == 128


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--graph missing.csv", "There is no graph 'missing.csv'"),
        ("--graph cut.csv", "close each quote"),
        ("--graph line.csv", "--keep all"),
        ("--keep most", "Bad --keep"),
        ("--radius 0", "Bad --radius"),
        ("--around 'Sao Paolo'", "Nearest: 'São Paulo'"),
        ("--source 'Sao Paolo'", "Nearest: 'São Paulo'"),
        ("--split train", "NAME:SIZE:MIN-MAX"),
        ("--split ../up:5:3", "can't name a split"),
        ("--split a:5:4-3", "the nearer first"),
        ("--split a:100001:3", "from 1 to 100,000"),
        ("--split easy --split easy:5", "given twice"),
        ("--disjoint-from nowhere", "There is no suite 'nowhere'"),
        ("--tasks line.csv", "row 2: There is no page 'Here'"),
        ("--tasks line.csv --source 007", "not both"),
    ],
)
def test_a_failed_create_names_the_cause_and_leaves_the_old_suite_whole(cli, flags, message):
    write("cut.csv", 'source,target\nHere,"Th')
    write("line.csv", "source,target\nHere,There\n")
    make_suite("suites/old", {"A": ["B"]}, [("A", "B")])
    before = contents("suites")
    status, _, err = cli(f"suite create suites/old --graph {edge_list()} {flags}")
    assert status == 2
    assert message in err
    assert contents("suites") == before


def test_an_interrupted_create_leaves_the_old_suite_whole(create, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    create(folder="suites/old")
    before = contents("suites")
    monkeypatch.setattr("harness.suites.create.write_suite", interrupt)
    with pytest.raises(KeyboardInterrupt):
        create("--seed 1", folder="suites/old")
    assert contents("suites") == before


def test_no_lock_file_is_left(create, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    create()
    assert not list(tmp_path.rglob("*.lock"))


def test_a_new_suite_replaces_the_old_one_and_nothing_else(create):
    create()
    notes = write("suite/runs/notes.txt", "mine")
    assert list(create("--split train:5:3")) == ["train"]
    assert notes.read_text() == "mine"
    assert not Path("suite/easy.jsonl").exists()


@pytest.mark.parametrize(("folder", "message"), [("papers", "not a suite"), (".", "the current folder")])
def test_another_kind_of_folder_is_left_alone(cli, folder, message):
    thesis = write("papers/thesis.txt", "mine")
    status, _, err = cli("suite create", folder, "--graph", edge_list())
    assert (status, thesis.read_text()) == (2, "mine")
    assert message in err


def test_show_gives_sizes_degrees_and_distances(create, cli):
    create(links=ring(9))
    lines = [" ".join(line.replace("█", "").split()) for line in cli("suite show suite").out.split("\n")]
    assert lines[0].startswith("suite: 9 pages and 18 links")
    assert {"easy 27 9", "links out 2 2 2.0 2 0", "1 18 25.0%", "4 18 25.0%", "All pairs."} <= {
        line[:9] if line.startswith("easy") else line for line in lines
    }


def test_the_histogram_equals_scipys(create):
    create("--keep all", SHAPED)
    graph = open_suite("suite").graph
    expected = np.nan_to_num(csgraph.shortest_path(matrix_of(graph), unweighted=True), posinf=-1)
    assert shape.histogram(graph).pairs == Counter(expected[expected != 0].tolist())


def test_show_gives_a_shortest_path(create, cli):
    create("--keep all", SHAPED)
    assert "I -> A -> B -> C -> D" in cli("suite show suite i D").out
    assert "No path leads from E to A" in cli("suite show suite E A").out
    assert cli("suite show suite A").status == cli("suite show suite A Z").status == 2


def test_list_tells_which_suites_are_installed(cli):
    rows = [line.split()[:2] for line in cli("suite list").out.split("\n")]
    assert ["foldoc", "installed"] in rows
    assert ["wikispeedia", "downloads"] in rows


def test_parquet_makes_the_same_graph_again(cli, foldoc):
    assert cli("suite export foldoc --out out/links.parquet").status == 0
    row = pq.read_table("out/links.parquet").slice(1000, 1).to_pylist()[0]
    assert [foldoc.graph.page(row[end]) for end in ("source", "target")] == [
        row["source_id"],
        row["target_id"],
    ]
    assert cli("suite create again --split easy:1 --source Unix --graph out/links.parquet").status == 0
    assert open_suite("again").graph.hash == foldoc.graph.hash


def test_graphml_reads_back(create, cli):
    links = LINKS | {("007", "<AT&T>"), ("<AT&T>", "NaN")}
    create(links=links)
    assert cli("suite export suite --out graph.xml --format graphml").status == 0
    graph = ElementTree.parse("graph.xml").find("{*}graph")
    titles = {node.get("id"): node[0].text for node in graph.findall("{*}node")}
    assert graph.get("edgedefault") == "directed"
    assert {
        (titles[edge.get("source")], titles[edge.get("target")]) for edge in graph.findall("{*}edge")
    } == links


def test_networkit_reads_its_format_back(create, cli):
    networkit = pytest.importorskip("networkit")
    create(links=LINKS)
    assert cli("suite export suite --out graph.nkb").out.split() == ["graph.nkb", "graph.titles.parquet"]
    graph = networkit.readGraph("graph.nkb", networkit.Format.NetworkitBinary)
    titles = pq.read_table("graph.titles.parquet")["title"].to_pylist()
    assert titles == sorted(TITLES)
    assert {(titles[a], titles[b]) for a, b in graph.iterEdges()} == LINKS


def test_networkit_reads_ids_of_several_bytes(tmp_path):
    networkit = pytest.importorskip("networkit")
    pages = np.arange(20_000)
    graph = Draft.from_links([*map(str, pages)], pages, pages * 7 % 19_997).write(tmp_path / "graph")
    export(graph, tmp_path / "graph.nkb")
    read = networkit.readGraph("graph.nkb", networkit.Format.NetworkitBinary)
    assert list(read.iterEdges()) == list(zip(*matrix_of(graph).nonzero(), strict=True))
    assert read.checkConsistency()


def test_an_export_of_no_known_format_is_refused(cli):
    status, _, err = cli("suite export foldoc --out graph.dot")
    assert status == 2
    assert ".graphml" in err


def test_a_suite_of_ones_own_keeps_its_credit_but_takes_no_built_in_name(cli):
    assert (
        cli("suite create ./llm-wikirace --graph foldoc --around Unix --max-pages 200 --split easy:3").status
        == 0
    )
    cli("run --model oracle --suite ./llm-wikirace")
    gc.collect()  # Windows deletes no file that is still mapped.
    shutil.rmtree("llm-wikirace")
    assert cli("leaderboard runs --out site").status == 0
    page = Path("site/index.html").read_text()
    assert "llm-wikirace-custom" in page and "as published" not in page and "Denis Howe" in page
