import json
import math
import random
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness.game.puzzle import leads_closer
from harness.game.rules import Game
from harness.graph import Distances
from harness.graph.detour import detour
from harness.records import Rules
from harness.store.folders import find_folders
from harness.store.kinds import PUZZLES
from harness.suites.puzzles import sample_puzzles
from tests.support.making import make_graph, make_suite

COMMAND = "puzzles --suite foldoc --size 30"


def answers(folder="runs"):
    [stored] = find_folders(Path(folder), [PUZZLES])
    return sorted(stored.records(), key=lambda answer: answer.id)


def result(cli, flags):
    return json.loads(cli(f"{COMMAND} --json {flags}").out)["results"][0]


def test_the_sample_keeps_to_its_terms_and_a_larger_one_only_adds(foldoc):
    graph, distances = foldoc.graph, Distances(foldoc.graph)
    tasks = sample_puzzles(distances, Rules(), 90, 0)
    assert [task.shortest for task in tasks] == [1, 2, 3] * 30
    for task in tasks:
        game = Game.start(graph, Rules(), task, distances.to(graph.page(task.target)))
        closer = sum(game.follow(n + 1).distance < task.shortest for n in range(len(game.offer)))
        assert game.distance == task.shortest
        assert len(game.offer) >= max(5, 3 * closer)
    assert (
        sample_puzzles(distances, Rules(), 20, 0) == tasks[:20] != sample_puzzles(distances, Rules(), 20, 1)
    )


def test_a_graph_without_puzzles_is_refused(cli):
    make_suite("s", {"A": ["B"], "B": ["A"]}, [("A", "B")])
    assert "too few pages" in cli("puzzles -m random --suite s --size 3").err


@given(st.integers(0, 10**6))
def test_a_detour_is_the_first_of_the_shortest_paths_that_avoid_the_page(tmp_path_factory, seed):
    chance, pages = random.Random(seed), range(14)
    links = {str(page): [str(to) for to in chance.sample(pages, 3) if to != page] for page in pages}
    graph = make_graph(tmp_path_factory.mktemp("graph"), links)
    paths, seen = [[0]], {0, 2}
    for path in paths:
        fresh = [page for page in graph.links.of(path[-1]).tolist() if page not in seen]
        seen.update(fresh)
        paths += [[*path, page] for page in fresh]
    assert detour(graph, 0, 1, avoid=2) == next((path for path in paths if path[-1] == 1), [])


def test_a_second_try_shows_the_wrong_link_and_a_way_back(vendor, cli, foldoc):
    cli(f"{COMMAND} -m gpt-5-mini --concurrency 1")
    prompts = iter(request["input"][0]["content"] for request in vendor.requests)
    for answer in answers():
        histories = [next(prompts).split("so far: ")[1].split("\n")[0].split(" -> ") for _ in answer.tries]
        assert histories[0] == [answer.source]
        for wrong, (before, after) in zip(answer.tries, pairwise(histories), strict=False):
            assert (after[: len(before) + 1], after[-1]) == ([*before, wrong], answer.source)
            assert answer.target not in after
            for page, link in pairwise(map(foldoc.graph.page, after)):
                assert link in foldoc.graph.links.of(page)
    assert max(len(answer.tries) for answer in answers()) == 3


class First(harness.Player):
    def choose(self, turn):
        return min(turn.links)


class FirstUnvisited(harness.Player):
    def choose(self, turn):
        return min(turn.links, key=lambda link: (link in turn.visited, link))


def test_memory_shows_in_the_repeat_rate_and_not_in_the_first_try():
    summary = harness.puzzles([First, FirstUnvisited, "oracle"], suite="foldoc", size=90, progress=False)
    oracle, remembers, forgets = summary.results
    assert (oracle.first_try, oracle.repeat_rate) == (1, None)
    assert (forgets.repeat_rate, remembers.repeat_rate) == (1, 0)
    assert forgets.solved == forgets.first_try == remembers.first_try < remembers.solved


def test_no_try_is_asked_for_whose_right_links_are_all_hidden():
    has_way = []

    class Looker(harness.Player):
        sees_graph = True

        def choose(self, turn):
            has_way.append(leads_closer(turn.game).any())
            return turn.links[0]

    harness.puzzles(Looker, suite="foldoc", size=200, max_visits=1, revision="1", progress=False)
    assert all(has_way)


def test_a_prompt_without_a_history_has_no_repeat_rate(vendor, cli):
    assert result(cli, "-m gpt-5-mini --prompt step-by-step")["repeat_rate"] is None
    assert "  repeats  " not in cli(f"{COMMAND} -m gpt-5-mini --prompt step-by-step").out


def test_a_model_that_scores_all_links_alike_has_the_probability_of_chance():
    class Even(harness.Provider):
        in_process = gives_scores = True

        def ask(self, question):
            return harness.Reply(text=question.options[0], scores=[math.log(0.01)] * len(question.options))

    [found] = harness.puzzles(Even, answer="likelihood", suite="foldoc", size=30, progress=False).results
    assert found.probability == pytest.approx(found.chance)


def test_paused_puzzles_go_on_and_a_larger_size_asks_only_the_new_ones(vendor, cli):
    assert result(cli, "-m gpt-5-mini --size 15 --max-cost 0.001")["solved"] is None
    assert result(cli, "-m gpt-5-mini --size 15")["pending"] == 0
    assert result(cli, "-m gpt-5-mini")["by_distance"]["3"]["size"] == 10
    assert len(vendor.requests) == sum(len(answer.tries) for answer in answers())


def test_compare_takes_two_folders_of_puzzles(cli):
    solved = {model: result(cli, f"-m {model} --out {model}")["solved"] for model in ("oracle", "random")}
    found = json.loads(cli("compare oracle random --json").out)
    assert found["solved_difference"] == pytest.approx(solved["oracle"] - solved["random"])
    assert found["solved_p"] == pytest.approx(2 * 0.5 ** round(30 * found["solved_difference"]))
    assert "Significantly more solved: oracle" in cli("compare oracle random").out


def test_spl_weighs_a_win_by_its_length(cli):
    make_suite("s", {"A": ["B", "C"], "B": ["C"], "C": ["A"]}, [("A", "C"), ("B", "A")])
    [first] = harness.run(First, suite="s", out="first", progress=False).results
    cli("run -m oracle --suite s --out oracle")
    assert first.spl == (1 / 2 + 1) / 2
    assert json.loads(cli("compare oracle first --json").out)["spl_difference"] == 0.25
