"""Which tasks are a built-in suite's own, Wikispeedia's two editions, and the cap on sources."""

import json
from collections import Counter
from pathlib import Path

import pytest

from harness.records import Rules, protocol_hash
from harness.suites import catalog, open_suite
from harness.suites.sample import BANDS, Band, sample_splits
from tests.support.sources import edge_list

FIRST, SECOND = catalog.with_tasks("wikispeedia@1"), catalog.with_tasks("wikispeedia")
RELEASED = {"easy": "ab1b430db878", "medium": "3112696d9a0e", "hard": "3fe256b12f7b", "human": "f01bfd6822c5"}
HARD = "--split hard --limit 2"


def most(tasks, end):
    return max(Counter(getattr(task, end) for task in tasks).values())


@pytest.mark.parametrize(("suite", "name"), [(FIRST, "wikispeedia@1"), (SECOND, "wikispeedia")])
def test_a_built_in_split_is_recognised_without_its_graph(suite, name):
    graph, hard = suite.info.graph, suite.tasks("hard")
    assert catalog.built_in_split(graph, hard) == ("wikispeedia", "hard", name)
    assert catalog.built_in_split(graph, hard[:2]) is None
    assert catalog.built_in_split(catalog.shipped_info("foldoc").graph, hard) is None


def test_edition_1_keeps_the_hashes_of_its_release():
    splits = FIRST.splits().items()
    assert {name: protocol_hash(FIRST.info.graph, Rules(), tasks)[:12] for name, tasks in splits} == RELEASED


@pytest.mark.parametrize("split", ["easy", "human"])
def test_edition_2_keeps(split):
    assert SECOND.tasks(split) == FIRST.tasks(split)


@pytest.mark.parametrize("split", ["medium", "hard"])
@pytest.mark.parametrize("end", ["source", "target"])
def test_edition_2_caps(split, end):
    assert most(SECOND.tasks(split), end) == 3


def test_a_folder_of_edition_1_goes_on_with_it(wikispeedia, cli):
    cli(f"run -m oracle --suite wikispeedia@1 {HARD}")
    err = cli(f"run -m oracle -m random --suite wikispeedia {HARD}").err
    assert "goes on with wikispeedia@1" in err
    assert "2 of 2 games are done already" in err
    plans = [json.loads(path.read_bytes())["splits"]["hard"] for path in Path("runs").glob("*/run.json")]
    assert [plan["tasks"][0]["target"] for plan in plans] == [FIRST.tasks("hard")[0].target] * 2
    assert "own" not in cli("verify runs").err


@pytest.mark.parametrize(
    ("before", "name"), [("--split easy --limit 1", "wikispeedia"), (HARD, "wikispeedia@2")]
)
def test_edition_2_is_played_where_nothing_holds_it_back(wikispeedia, cli, before, name):
    cli(f"run -m oracle --suite wikispeedia@1 {before}")
    assert "edition 1" not in cli(f"run -m random --suite {name} {HARD}").err
    [path] = Path("runs").glob("random*/run.json")
    assert json.loads(path.read_bytes())["splits"]["hard"]["tasks"][0] == SECOND.tasks("hard")[0].model_dump()


def test_a_run_that_lands_on_another_board_is_told_the_name_to_use(wikispeedia, cli):
    cli(f"run -m oracle --suite wikispeedia@1 {HARD} --out old")
    assert "To join" not in cli("leaderboard old --out site --partial").err
    cli(f"run -m random --suite wikispeedia {HARD} --out new")
    for command in ("leaderboard new --out site --partial", "compare old new"):
        assert "run random with --suite wikispeedia@1" in cli(command).err
    table = Path("site/leaderboard.md").read_text().replace("\\", "")
    assert "hard (edition 1)" in table and "hard (edition 2)" in table
    assert cli("verify site").status == 0


def test_the_capped_draw_finds_as_many_hard_tasks_as_there_are(wikispeedia):
    tasks = sample_splits(wikispeedia.graph, {"hard": Band(500, BANDS["hard"].distances)}, per_source=3)[
        "hard"
    ]
    assert (len(set(tasks)), most(tasks, "source"), most(tasks, "target")) == (169, 3, 3)


def test_without_a_cap_a_seed_draws_what_it_always_drew(foldoc):
    assert sample_splits(foldoc.graph) == foldoc.splits()


def create(cli, flags):
    """A wheel with a tail. Only from Tail is any page three links away."""
    rim = [str(page) for page in range(20)]
    links = {("Hub", "Tail"), ("Tail", "Root"), ("Root", "Hub"), ("Hub", "Root")}
    links |= {pair for page in rim for pair in (("Hub", page), (page, "Hub"))}
    return cli(f"suite create s {flags} --graph", edge_list(links))


@pytest.mark.parametrize(("flags", "count"), [("", 3), ("--per-source 5", 5), ("--source Tail", 20)])
def test_a_source_starts_three_tasks_unless_more_are_asked_for(cli, flags, count):
    err = create(cli, f"--split far:20:3 {flags}").err
    assert [task.source for task in open_suite("s").tasks("far")] == ["Tail"] * count
    assert ("--per-source a higher cap" in err) == (count < 20)


def test_a_cap_that_leaves_just_enough_room_fills_the_split(cli):
    ring = {(str(page), str((page + step) % 60)) for page in range(60) for step in (1, 2)}
    cli("suite create s --split near:180:1-2 --per-source 3 --graph", edge_list(ring))
    tasks = open_suite("s").tasks("near")
    assert len({(task.source, task.target) for task in tasks}) == 180
    assert most(tasks, "source") == most(tasks, "target") == 3


@pytest.mark.parametrize(
    "flags", ["--per-source 0", "--per-source 2 --source Hub", "--per-source 2 --tasks t.csv"]
)
def test_a_cap_that_makes_no_sense_is_refused(cli, flags):
    status, _, err = create(cli, flags)
    assert status == 2
    assert "--per-source" in err
