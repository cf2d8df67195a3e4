import errno
import json
import re
from collections import Counter
from pathlib import Path

import pytest

from harness.errors import InputError
from harness.graph import Distances
from harness.leaderboard.metrics import PROBE_METRICS
from harness.leaderboard.scores import Knowledge
from harness.leaderboard.tally import Tally
from harness.records import ProbeAnswer
from harness.store.writer import Writer
from harness.suites.pairs import KINDS, sample_pairs
from tests.support.making import make_graph

COMMAND = "probe --model gpt-5-mini --suite foldoc --json --concurrency 2"


def test_the_sample_is_balanced_true_to_its_kinds_and_seeded(foldoc):
    graph, pairs = foldoc.graph, sample_pairs(foldoc.graph, 200, 0)
    assert Counter(pair.kind for pair in pairs) == dict.fromkeys(KINDS, 40)
    distances = Distances(graph).to_each(graph.page(pair.target) for pair in pairs)
    for pair in pairs:
        source, target = graph.page(pair.source), graph.page(pair.target)
        far, backwards = distances[target][source], source in graph.links.of(target)
        assert pair.kind == ("link" if far == 1 else "reversed" if backwards else f"distance_{far}")
    assert sample_pairs(graph, 1000, 0)[:200] == pairs != sample_pairs(graph, 200, 1)


def test_a_graph_without_some_kind_is_refused():
    with pytest.raises(InputError, match="too few pairs"):
        sample_pairs(make_graph("g", {"A": ["B"], "B": ["A"]}), 5, 0)


def test_f1_is_the_textbook_one_and_no_answer_is_wrong():
    rows = (
        [("link", True)] * 6
        + [("link", False), ("link", None)]
        + [("reversed", True)] * 3
        + [("reversed", False)] * 9
    )
    tally = Tally(PROBE_METRICS)
    for place, (kind, answer) in enumerate(rows):
        tally.add(ProbeAnswer(id=str(place), kind=kind, source="", target="", answer=answer))
    found = Knowledge.of(tally)
    precision, recall = 6 / 9, 6 / 8
    assert found.f1 == pytest.approx(2 * precision * recall / (precision + recall))
    assert found.f1_interval[0] < found.f1 < found.f1_interval[1]
    assert (found.accuracy, found.no_answer) == ({"link": 0.75, "reversed": 0.75}, 1)


def test_a_model_that_ignores_direction_is_found_out_and_the_probe_resumes(vendor, cli, foldoc):
    def either_way(prompt, _):
        a, b = (foldoc.graph.page(title) for title in re.findall(r"page: (.*)", prompt))
        return json.dumps(
            {"answer": "yes" if b in foldoc.graph.links.of(a) or a in foldoc.graph.links.of(b) else "no"}
        )

    vendor.answer = either_way
    paused = cli(COMMAND, "--size", 50, "--max-cost", 0.001)
    assert paused.status == 1 and json.loads(paused.out)["results"][0]["knowledge"] is None
    vendor.fault = lambda number, _: "500" if number % 7 == 0 else None
    for size in (50, 50, 100):
        [result] = json.loads(cli(COMMAND, "--size", size).out)["results"]
    assert result["knowledge"]["accuracy"] == dict.fromkeys(KINDS, 1) | {"reversed": 0}
    assert result["knowledge"]["f1"] == pytest.approx(2 / 3)
    assert (vendor.bill["calls"], result["spend"]["usage"]["input"]) == (100, vendor.bill["input"])
    assert "0.67" in cli("probe --model gpt-5-mini --suite foldoc --size 100").out


def test_a_probe_refuses_baselines_and_scores_no_bad_start(vendor, cli):
    assert cli("probe --model oracle --suite foldoc").status == 2
    vendor.fault = lambda *_: "cut_off"
    printed = cli(COMMAND, "--size", 50)
    assert json.loads(printed.out)["results"][0]["pending"] == 50 and "max_tokens" in printed.err


def test_a_dry_run_shows_the_first_question_and_asks_nothing(vendor, cli):
    command = "probe --model gpt-5-mini --suite foldoc --size 5 --concurrency 1 --json"
    [shown] = json.loads(cli(command, "--dry-run").out)["runs"]
    assert not vendor.requests and not Path("runs").exists()
    [result] = json.loads(cli(command).out)["results"]
    assert shown["prompt"] == vendor.requests[0]["input"][0]["content"]
    assert shown["cost_interval"][0] < result["spend"]["cost_usd"] < shown["cost_interval"][1]


def test_a_probe_finds_out_that_a_server_ignores_schemas(vendor, cli):
    vendor.enforces = False
    vendor.answer = lambda prompt, _: '{"link": "99"}' if "99" in prompt else '{"answer": "yes"}'
    printed = cli("probe --model vllm/m --suite foldoc --size 5 --base-url", vendor.url)
    assert "not constrained" in printed.err
    assert json.loads(next(Path("runs").glob("*/probe.json")).read_text())["constraint"] == "none"


def test_a_probe_with_a_bad_key_leaves_no_folder(vendor, cli):
    vendor.fault = lambda *_: "bad_key"
    assert cli(COMMAND, "--size", 5).status == 2
    assert not list(Path("runs").iterdir())


def test_a_probe_on_a_full_disk_can_be_resumed(vendor, cli, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Writer, "add", full)
        assert cli(COMMAND, "--size", 5).status == 1
    assert cli(COMMAND, "--size", 5).status == 0
    assert len(vendor.requests) == 5
