"""A whole study in one file."""

import json
import random
from pathlib import Path

import pytest
from scipy import stats

import harness
from harness.engine.forecast import Forecast, detectable, forecast, tasks_needed
from harness.store.folders import find_folders
from harness.store.kinds import GAMES
from tests.conftest import ROOT
from tests.support.batches import list_price
from tests.support.making import moves
from tests.support.vendor import BODIES, KEY, Vendor

STUDY = """\
suite = "foldoc"  # the bundled one
split = "easy"
limit = 2
max_steps = 2
model = ["gpt-5-mini", "claude-haiku-4-5", "random"]

[vary]
effort = ["low", "high"]
prompt = ["default", "step-by-step"]
"""


def write(text=STUDY, name="study.toml"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text)
    return name


def planned(cli, *flags, command="run"):
    return json.loads(cli(f"{command} study.toml --dry-run --json", *flags).out)


def test_lists_multiply_the_runs_of_the_players_that_take_them(vendor, cli):
    printed = cli("run", write())
    labels = {stored.run.label for stored in find_folders(Path("runs"), [GAMES])}
    assert len(labels) == 9
    assert {"random", "gpt-5-mini?effort=high&prompt=step-by-step"} < labels
    assert "gpt-5-mini high step-by-step" in printed.out


def test_a_study_is_the_same_runs_as_its_flags(vendor, cli):
    harness.run(write(), progress=False)
    calls = len(vendor.requests)
    cli("run -m gpt-5-mini -o effort=low --suite foldoc --split easy --limit 2 --max-steps 2")
    assert len(vendor.requests) == calls


def test_flags_override_the_file_and_its_lists(cli):
    write()
    runs = planned(cli, "--limit", 7, "-o", "effort=medium", "--prompt", "default")["runs"]
    assert [run["model"] for run in runs] == [
        "gpt-5-mini?effort=medium",
        "claude-haiku-4-5?effort=medium",
        "random",
    ]
    assert runs[0]["games"] == {"easy": 7}
    assert [run["model"] for run in planned(cli, "-m", "oracle")["runs"]] == ["oracle"]


def test_an_argument_at_its_default_overrides_the_file_too(vendor, cli):
    write('batch = true\nseed = 3\nmodel = "gpt-5-mini"\n' + STUDY.partition("model")[0])
    harness.run("study.toml", batch=False, seed=0, progress=False)
    assert [stored.run.seed for stored in find_folders(Path("runs"), [GAMES])] == [0]
    assert cli("run study.toml --no-batch").status == 0
    assert not vendor.batches.made


@pytest.mark.parametrize(("place", "flags"), [("", ""), ("[vary]", ""), ("", "--model gpt-5-mini")])
def test_a_url_in_the_file_gets_no_key_of_another_vendor(place, flags, vendor, cli):
    with Vendor() as own:
        head = STUDY.partition("model")[0]
        write(f'{head}base_url = "{own.url}"\n{place}\nmodel = ["vllm/q", "gpt-5-mini"]')
        cli(f"run study.toml {flags}")
    assert vendor.requests
    assert KEY not in str(own.headers)


@pytest.mark.parametrize("flags", ["", "--model gpt-5-mini"])
@pytest.mark.parametrize(
    ("line", "cause"), [("efort = ['low']", "'efort'"), ("price_input = [1]", "One price")]
)
def test_options_are_checked_wherever_the_models_are_named(line, cause, flags, cli):
    write(f'suite = "foldoc"\n[vary]\nmodel = ["gpt-5-mini", "claude-haiku-4-5"]\n{line}')
    assert cause in cli(f"run study.toml --dry-run {flags}").err


def test_a_vendor_that_has_gone_since_the_pilot_leaves_the_others_playing(vendor):
    flags = {"suite": "foldoc", "split": "easy", "max_steps": 1, "progress": False}
    with Vendor() as other:
        models = [f"gpt-5?base_url={other.url}", "gpt-5-mini"]
        harness.run(models, limit=1, **flags)
    summary = harness.run(models, limit=3, **flags)
    assert {result.model.partition("?")[0]: result.pending for result in summary.results} == {
        "gpt-5": 2,
        "gpt-5-mini": 0,
    }
    assert "Start the server" in summary.notes[0]


@pytest.mark.parametrize(("cap", "is_said"), [(0.0001, True), (1000, False)])
def test_the_plan_says_when_the_cap_will_pause_it(cap, is_said, cli):
    printed = cli("run --dry-run -m gpt-5-mini --suite foldoc --limit 2 --max-cost", cap)
    assert ("will probably pause at its cap" in printed.out) == is_said


def test_one_file_serves_puzzles_and_the_probe(cli):
    write("size = 10\n" + STUDY.replace(', "random"', ""))
    assert len(planned(cli, command="puzzles")["runs"]) == 8
    assert len(planned(cli, command="probe")["runs"]) == 4


def test_paths_are_relative_to_the_file(cli):
    write(
        "import harness\nclass P(harness.Player):\n    def choose(self, turn): return turn.links[0]",
        "paper/p.py",
    )
    write("source,target\nUnix,Lisp\n", "paper/pairs.csv")
    write(
        'suite = "foldoc"\ntasks = "pairs.csv"\nmodel = "p.py:P"\n[vary]\nmax_links = [5, "all"]',
        "paper/s.toml",
    )
    printed = cli("run paper/s.toml")
    assert len(find_folders(Path("paper/runs"), [GAMES])) == 2
    assert "p.py:P max_links=all" in printed.out


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_study_is_read_however_it_is_saved(encoding, cli):
    Path("study.toml").write_text(STUDY, encoding, newline="\r\n")
    assert len(planned(cli)["runs"]) == 9


@pytest.mark.parametrize(
    ("right", "typo", "line"),
    [
        ('"foldoc"', '"foldok"', 1),
        ('"easy"', '"eazy"', 2),
        ("limit = 2", "limt = 2", 3),
        ("limit = 2", "limit = -2", 3),
        ("limit = 2", "limit = two", 3),
        ("max_steps = 2", 'max_steps = "many"', 4),
        ('"random"', '"randon"', 5),
        ('"random"', '"gpt-retired"', 5),
        ('"random"', '"missing.py:P"', 5),
        ('"random"', '"gpt-5-nano?efort=low"', 5),
        ("[vary]", "[varry]", 7),
        ("effort =", "efort =", 8),
        ('"high"', '"hihg"', 8),
        ('["low", "high"]', '"low"', 8),
        ("effort =", "limit =", 8),
        ('"step-by-step"', '"step-by-stpe"', 9),
    ],
)
def test_a_typo_is_named_with_its_line_before_anything_is_spent(right, typo, line, vendor, cli):
    printed = cli("run", write(STUDY.replace(right, typo)))
    assert (printed.status, vendor.requests) == (2, [])
    assert f"line {line}" in printed.err
    assert not list(Path().glob("runs/*"))


def test_endpoints_play_at_the_same_time_and_share_their_own_limit(vendor):
    with Vendor() as other:
        vendor.delay = other.delay = 0.02
        models = ["gpt-5-mini", "gpt-5-nano", f"gpt-5?base_url={other.url}"]
        harness.run(models, suite="foldoc", split="easy", limit=6, max_steps=4, concurrency=2, progress=False)
    assert vendor.most_active <= 2
    assert other.times[0] < vendor.times[-1]
    assert vendor.times[0] < other.times[-1]


def test_under_a_cap_a_fast_endpoint_stays_abreast_and_a_stopped_one_keeps_its_share(vendor):
    with Vendor() as slow, Vendor() as broken:
        slow.delay, broken.fault = 0.02, lambda *_: "quota"
        models = ["gpt-5-mini", f"gpt-5-nano?base_url={slow.url}", f"gpt-5?base_url={broken.url}"]
        cent = {"price_input": 0, "price_output": 10_000 / 30, "max_tokens": 30}
        summary = harness.run(
            models, suite="foldoc", split="hard", max_steps=3, options=cent, max_cost=1.23, progress=False
        )
    done = {result.model.partition("?")[0]: result.episodes for result in summary.results}
    assert done["gpt-5"] == 0
    assert done["gpt-5-nano"] == done["gpt-5-mini"] == 13


@pytest.mark.slow
def test_after_a_pilot_the_plan_rests_on_it_and_includes_what_is_spent(vendor, cli):
    write(STUDY.replace("limit = 2", "limit = 8"))
    before = planned(cli)
    pilot = json.loads(cli("run study.toml --limit 3 --json").out)["spend"]["cost_usd"]
    after = planned(cli)
    bill = json.loads(cli("run study.toml --json").out)["spend"]["cost_usd"]
    assert after["spent_usd"] == pytest.approx(pilot)
    assert after["cost_usd"] == pytest.approx(bill, rel=0.1)
    assert after["cost_interval"][0] < bill < after["cost_interval"][1] < before["cost_interval"][1] / 10
    assert planned(cli)["cost_interval"] == pytest.approx([bill, bill])


@pytest.mark.parametrize("pilot", [1, 3, 5, 20])
@pytest.mark.parametrize("success", [0.05, 0.5, 0.9])
def test_the_interval_covers_the_bill_nine_times_in_ten(success, pilot):
    chance, covered = random.Random(0), 0
    for _ in range(100):
        steps = [chance.randint(3, 15) if chance.random() < success else 30 for _ in range(100)]
        # Some games make a model think for much longer than others do.
        costs = [count * chance.lognormvariate(0, 0.5) for count in steps]
        spent = sum(costs[:pilot])
        rest = forecast(costs[:pilot], spent / sum(steps[:pilot]), [(3, 30)] * (100 - pilot))
        low, _, high = Forecast.sum([rest]).plus(spent)
        covered += low <= sum(costs) <= high
    assert covered >= 90


@pytest.mark.parametrize("difference", [0.2, 0.1, 0.05])
def test_the_tasks_that_a_difference_needs_find_it_four_times_in_five(difference):
    tasks, discord = tasks_needed(difference, 0.3), 0.3
    differing = range(tasks + 1)
    least_lead = stats.binom.isf(0.025, differing, 0.5)
    found = stats.binom.sf(least_lead, differing, (discord + difference) / 2 / discord)
    assert 0.8 <= (stats.binom.pmf(differing, tasks, discord) * found).sum() <= 0.87
    assert detectable(tasks, discord) == pytest.approx(difference, abs=0.002)


@pytest.mark.slow
def test_the_documented_study_goes_from_its_plan_to_a_table(vendor, cli, monkeypatch):
    pytest.importorskip("pandas")
    text, doc = (ROOT / "examples/study.toml").read_text(), (ROOT / "docs/reference/runs.md").read_text()
    assert text in doc
    write(text)
    small, live_usd = ("--max-steps", 3, "--limit", 5), []
    for api in ("responses", "messages"):
        monkeypatch.setitem(BODIES, api, noting_price(api, vendor, live_usd))

    def run(*flags):
        printed = cli("run study.toml --json", *small, *flags)
        return printed.status, json.loads(printed.out)

    assert len(planned(cli, *small)["runs"]) == 24
    assert not vendor.requests
    assert run("--limit", 2)[0] == 0
    pilot_usd, plan = sum(live_usd), planned(cli, *small, "--batch")
    assert plan["spent_usd"] == pytest.approx(pilot_usd)

    cap = (pilot_usd + plan["cost_usd"]) / 2
    status, paused = run("--batch", "--max-cost", cap)
    finished = [result["episodes"] for result in paused["results"]]
    assert status == 1
    assert pilot_usd < pilot_usd + vendor.batches.usd <= cap * 1.02
    assert max(finished) - min(finished) <= 1

    status, done = run("--batch")
    assert status == 0
    assert done["spend"]["cost_usd"] == pytest.approx(pilot_usd + vendor.batches.usd)
    assert plan["cost_interval"][0] < done["spend"]["cost_usd"] < plan["cost_interval"][1]

    study = harness.load("runs")
    frame = study.results.to_pandas()
    assert frame.groupby(["effort", "prompt"])["model"].nunique().tolist() == [6] * 4
    assert set(study.effects["setting"].to_pylist()) == {"effort", "prompt"}
    assert study.latex().count("step-by-step") == 12

    run("--out", "live")
    for stored in find_folders(Path("runs"), [GAMES]):
        assert moves(stored.path) == moves(Path("live", stored.path.name))


def noting_price(api, vendor, prices):
    """Makes the vendor's replies as before, and notes the list price of each."""
    make = BODIES[api]

    def body(text, usage, fault):
        reply = make(text, usage, fault)
        prices.append(list_price(api, reply | {"model": vendor.requests[-1]["model"]}))
        return reply

    return body
