"""The rules --backlinks, --map and --titles invented."""

import json
import re
from pathlib import Path

import pytest

import harness
from benchmarks.maps import AnyLink, LooksAhead, MostLinks
from harness.calls.asking import Exchange
from harness.calls.transcript import Transcript
from harness.game.invented import invented_title
from harness.leaderboard.replays import piece_of
from harness.players.prompts import map_lines
from harness.providers.question import Question
from harness.records import digest
from harness.training.pool import Pool, Start
from tests.support.making import episodes, make_graph, make_suite

RUN = "run --suite foldoc --split easy --limit 1 --max-steps 3"
ALL_THREE = "--backlinks 2 --map 15 --titles invented"
INVENTED = r"[A-Z][aeiou](?:[a-z][aeiou]){3}[a-z]"
RING = {f"Real {n}": [f"Real {(n + 1) % 9}", f"Real {n * 2 % 9}"] for n in range(9)}


def sessions(suite="foldoc", seed=0, count=5, **rules):
    pool = Pool.of(suite, **rules)
    return [pool.session(Start(split, task, seed, 0)) for split, task in pool.tasks[-count:]]


def distances_on(pages, target):
    found = {target: 0}
    for distance in range(1, len(pages)):
        ring = {page for page, links in pages.items() if page not in found and found.keys() & links}
        if not ring:
            break
        found |= dict.fromkeys(ring, distance)
    return found


def reads_the_map(prompt, schema):
    """A model that knows nothing but its prompt."""
    pages = {page: re.findall(r"\w+", links) for page, links in re.findall(r"^(\w+) ->(.*)$", prompt, re.M)}
    distances = distances_on(pages, re.search(r"^Target page: (.*)$", prompt, re.M)[1])
    links = re.findall(r"^(\d+)\. (.*)$", prompt, re.M)
    return json.dumps({"link": min(links, key=lambda link: distances.get(link[1], 999))[0]})


@pytest.mark.parametrize("max_links", [2, 50, "all"])
def test_a_map_holds_a_shortest_path_and_only_what_is_on_offer(max_links):
    for session in sessions(map=60, max_links=max_links):
        seen, setup = session.observe(), session.game.setup
        assert len(seen.map) == 60 and list(seen.map) == sorted(seen.map, key=lambda t: (t.casefold(), t))
        assert distances_on(seen.map, seen.target)[seen.visited[0]] == session.task.shortest
        for page, links in seen.map.items():
            offered = session.real_titles(setup.offer((setup.graph.page(page),)))
            assert list(links) == [title for title in seen.map if title in offered]


def test_a_map_is_at_least_its_path_and_at_most_all_that_is_connected():
    make_suite("s", RING | {"Isle": ["Islet"]}, [("Real 0", "Real 4")])
    assert list(sessions("s", map=1)[0].observe().map) == ["Real 0", "Real 1", "Real 2", "Real 4"]
    assert list(sessions("s", map=10_000)[0].observe().map) == list(RING)


def test_the_seed_draws_the_aids_and_invented_titles_only_rename_them():
    [real], [other] = (sessions(seed=seed, count=1, map=30, backlinks=2) for seed in (0, 1))
    [renamed] = sessions(count=1, map=30, backlinks=2, titles="invented")
    assert real.map.keys() != other.map.keys()
    assert {page: set(links) for page, links in real.map.items()} == {
        page: set(links) for page, links in renamed.map.items()
    }
    assert set(real.backlinks) == set(renamed.backlinks)
    assert list(renamed.observe().map) == sorted(renamed.observe().map)


def test_what_is_drawn_never_changes():
    """Stored runs verify only as long as this holds."""
    [session] = sessions(count=1, map=200, backlinks=2, titles="invented")
    seen = session.observe()
    assert (seen.target, digest([map_lines(seen.map), seen.backlinks])[:12]) == ("Gekomosen", "5f4159b6ca03")


def test_backlinks_link_to_the_target():
    drawn = sessions(count=30, backlinks=2)
    for session in drawn:
        setup = session.game.setup
        every = session.real_titles(setup.graph.backlinks.of(setup.target))
        assert len(set(session.observe().backlinks) & set(every)) == min(2, len(every))
    assert {len(session.backlinks) for session in drawn} == {1, 2}


def test_invented_titles_are_alike_in_form_and_one_to_one(foldoc):
    graph = foldoc.graph
    titles = {invented_title(graph, 0, page) for page in range(len(graph))}
    assert len(titles) == len(graph) and all(re.fullmatch(INVENTED, title) for title in titles)
    assert invented_title(graph, 0, 7) != invented_title(graph, 1, 7)


def test_an_invented_title_is_never_a_real_one(foldoc):
    taken = invented_title(foldoc.graph, 0, 0)
    assert invented_title(make_graph("g", {"A": [taken]}), 0, 0) != taken


def test_alphabetical_order_gives_no_real_title_away():
    for session in sessions(titles="invented", link_order="alphabetical"):
        assert list(session.observe().links) == sorted(session.observe().links)


def test_titles_with_arrows_and_bars_stay_apart():
    links = {"a -> b": ["c | d", '"e"'], "c | d": ["|"], '"e"': ["a -> b"]}
    make_suite("s", links, [("a -> b", "|")])
    pages = sessions("s", map=9)[0].observe().map
    assert pages == {'"e"': ("a -> b",), "a -> b": ('"e"', "c | d"), "c | d": ("|",), "|": ()}
    assert map_lines(pages).split("\n") == [
        r'"\"e\"" -> "a -> b"',
        r'"a -> b" -> "\"e\"" | "c | d"',
        '"c | d" -> "|"',
        '"|" ->',
    ]
    assert harness.run("map-search", suite="s", map=9).results[0].spl == 1


@pytest.mark.parametrize("limit", [3, pytest.param(100, marks=pytest.mark.slow)])
def test_a_model_that_reads_only_its_prompt_takes_a_shortest_path(vendor, foldoc, limit):
    vendor.answer = reads_the_map
    rules = {"map": 200, "titles": "invented"}
    [result] = harness.run("gpt-5-mini", suite="foldoc", split="hard", limit=limit, **rules).results
    assert (result.success_rate, result.spl) == (1, 1)
    # What is left of the prompts without their invented titles is the same few words, whatever the game.
    rest = {re.sub(rf"{INVENTED}|\\n|[^A-Za-z]", "", json.dumps(request)) for request in vendor.requests}
    assert len(rest) == 1
    assert not {*re.findall(INVENTED, json.dumps(vendor.requests))} & {*foldoc.graph.titles.all()}


@pytest.mark.parametrize(
    "how",
    [
        "--prompt benchmark --back --peeks 2",
        "--prompt step-by-step --answer title --back --peeks 2 --max-visits 1",
        "--conversation --answer tool --back --peeks 2",
    ],
)
def test_no_real_title_is_sent_or_exported_and_the_records_keep_them(cli, vendor, how):
    make_suite("s", RING, [("Real 0", "Real 7"), ("Real 3", "Real 1")])
    assert cli(f"run --suite s -m gpt-5-mini --max-steps 4 {ALL_THREE} {how}").status == 0
    assert cli("export runs --out chat.jsonl").status == 0
    assert "Real" not in json.dumps(vendor.requests) + Path("chat.jsonl").read_text()
    assert all("link to the target: " in json.dumps(request) for request in vendor.requests)
    for game in episodes("runs"):
        offered = [title for step in game.steps for each in (step, *step.peeks) for title in each.offered]
        assert (
            {*game.path, *game.backlinks, *offered} <= {title.real for title in game.invented} <= RING.keys()
        )
    assert cli("verify runs").status == 0


def test_show_and_the_replay_give_both_titles(cli, vendor):
    cli(f"{RUN} -m gpt-5-mini {ALL_THREE}")
    [game] = episodes("runs")
    printed = cli("show runs --links").out
    invented = {title.real: title.shown for title in game.invented}
    assert f"Target page: {invented[game.target]}" in vendor.requests[0]["input"][0]["content"]
    for title in (*game.path, *game.shortest_path, *game.backlinks, *game.steps[0].offered):
        assert f"{title} [{invented[title]}]" in printed
    [replay] = piece_of(game, ())["games"]
    assert replay["invented"] == invented
    assert tuple(replay["backlinks"]) == game.backlinks


def test_the_games_get_a_board_of_their_own(cli, vendor):
    make_suite("s", RING, [("Real 0", "Real 7")])
    cli("run --suite s -m map-search")
    cli(f"run --suite s -m map-search -m gpt-5-mini --max-steps 30 {ALL_THREE}")
    assert cli("leaderboard runs --suite s --out site").status == 0
    assert len(json.loads(Path("site/leaderboard.json").read_bytes())["boards"]) == 2
    assert "a map of 15 pages, invented titles" in Path("site/leaderboard.md").read_text("utf-8")
    assert cli("verify site --suite s").status == 0


@pytest.mark.slow
def test_datasets_opens_a_board_on_which_only_some_games_have_invented_titles(cli, monkeypatch):
    datasets = pytest.importorskip("datasets")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    cli(f"{RUN} -m oracle")
    cli(f"{RUN} -m oracle {ALL_THREE}")
    assert cli("leaderboard runs --limit 1 --out site").status == 0
    games = datasets.load_dataset("site", split="train", cache_dir="cache")
    assert sorted(bool(game["invented"]) for game in games) == [False, True]


def test_puzzles_show_the_map_too(cli, vendor):
    vendor.answer = reads_the_map
    cli(f"puzzles --suite foldoc --size 4 -m gpt-5-mini -m random {ALL_THREE}")
    rates = {row["model"]: row["first_try"] for row in harness.load("runs").puzzles.to_pylist()}
    assert rates["gpt-5-mini"] == 1 > rates["random"]
    assert cli("verify runs").status == 0
    assert re.search(rf"lead closer: .* \[{INVENTED}\]", cli("show runs:random").out)


def test_verify_catches_a_changed_map(cli, vendor):
    cli(f"{RUN} --max-steps 1 -m gpt-5-mini --map 15")
    assert cli("verify runs").status == 0
    [game], [path] = episodes("runs"), Path("runs").glob("*/episodes.jsonl")
    [step], sent = game.steps, vendor.requests[0]["input"][0]["content"]
    for prompt, status in ((sent, 0), (sent.replace(" -> ", f" -> {game.target} | ", 1), 1)):
        call = Transcript().pack(Exchange("pick", Question(prompt), step.replies[0]), step.offered)
        path.write_text(game.replace(steps=(step.replace(calls=(call,)),)).model_dump_json() + "\n")
        verified = cli("verify runs")
        assert verified.status == status
    assert "did not send the prompt" in verified.out + verified.err


@pytest.mark.parametrize("change", [{"backlinks": ("Unix",)}, {"invented": ()}])
def test_verify_catches_changed_backlinks_and_titles(cli, change):
    cli(f"{RUN} -m random {ALL_THREE}")
    [game], [path] = episodes("runs"), Path("runs").glob("*/episodes.jsonl")
    path.write_text(game.replace(**change).model_dump_json() + "\n")
    verified = cli("verify runs")
    assert verified.status == 1 and f": {next(iter(change))}" in verified.out + verified.err


def test_the_map_opens_every_prompt_but_a_conversation_gets_it_once(cli, vendor):
    cli(f"{RUN} -m gpt-5-mini --map 15")
    [opening] = {request["input"][0]["content"].partition("\n\n")[0] for request in vendor.requests}
    assert len(vendor.requests) == 3 and len(opening.split("\n")) == 1 + 15
    cli(f"{RUN} -m gpt-5-mini --map 15 --conversation")
    assert json.dumps(vendor.requests[-1]).count(json.dumps(opening)[1:-1]) == 1


def test_the_estimate_counts_the_map_once_for_each_call(cli):
    def tokens(flags):
        plan = json.loads(cli(f"{RUN} --max-steps 30 -m gpt-5-mini --dry-run --json {flags}").out)
        [run] = plan["runs"]
        low = re.search(r"of ([\d,]+) tokens", run["assumptions"][0])[1]
        return int(low.replace(",", ""))

    added = tokens("--map 200") - tokens("")
    assert added > 2000
    assert tokens("--map 200 --conversation") - tokens("--conversation") == pytest.approx(added, rel=0.05)


@pytest.mark.parametrize(
    ("template", "flags", "fix"),
    [
        ("{target} {links}", "--map 9", "Put {map} in it"),
        ("{target} {links}", "--backlinks 9", "Put {backlinks} in it"),
        ("{target} {links} {map}", "", "Add --map N"),
        ("{target} {links} {text}", "--text 9 --titles invented", "drop --text"),
        ("{target} {links}", "--titles fake", "Bad --titles"),
        ("{target} {links}", "--map -1", "Bad --map"),
    ],
)
def test_what_cannot_work_is_refused(cli, vendor, template, flags, fix):
    Path("own.txt").write_text(template)
    refused = cli(f"{RUN} -m gpt-5-mini --prompt own.txt {flags}")
    assert refused.status == 2 and fix in refused.err and not vendor.requests


class Vandal(harness.Player):
    def choose(self, turn):
        assert len(turn.map) == 15 and turn.target in turn.map and turn.backlinks
        assert all(re.fullmatch(INVENTED, title) for title in (*turn.visited, *turn.peek(turn.links[0])))
        turn.map.clear()
        return turn.links[0]


def test_a_custom_player_gets_a_map_of_its_own_at_each_step():
    make_suite("s", RING | {"Real 0": ["Real 1", *"abcdef"]}, [("Real 0", "Real 7")])
    harness.run(Vandal, suite="s", max_steps=3, peeks=3, backlinks=2, map=15, titles="invented")
    assert episodes("runs")[0].moves == 3


@pytest.mark.slow
@pytest.mark.parametrize(("suite", "wins"), [("foldoc", (9, 31, 66)), ("wikispeedia", (2, 8, 72))])
def test_simple_players_win_about_as_often_as_in_a_separate_implementation(request, suite, wins):
    request.getfixturevalue(suite)
    players = [AnyLink, MostLinks, LooksAhead, "map-search"]
    results = {each.model: each for each in harness.run(players, suite=suite, split="hard", map=200).results}
    for player, expected in zip(players, wins, strict=False):
        assert 100 * results[player.__name__].success_rate == pytest.approx(expected, abs=12)
    assert results["map-search"].spl == 1


@pytest.mark.slow
def test_invented_titles_leave_an_embedding_model_no_better_than_chance():
    pytest.importorskip("sentence_transformers")
    harness.run(
        ["semantic-unvisited", "map-search"], suite="foldoc", split="easy", limit=60, titles="invented"
    )
    # Without a map, map-search takes a target on offer, and otherwise any unvisited link.
    comparison = harness.compare("runs:semantic-unvisited", "runs:map-search")
    assert comparison.success_interval[0] < 0
