import csv
import shutil
from pathlib import Path
from statistics import fmean

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit

import harness
from harness.analysis.report import outcomes, page
from harness.leaderboard.statistics import difference_interval
from harness.store.folders import find_folders
from tests.support.boards import LINKS, PAIRS, edit_json, edit_lines
from tests.support.making import make_suite

MODELS = ["random", "oracle"]


@pytest.fixture
def play():
    make_suite("ring", LINKS, PAIRS)
    return lambda model, out="runs", **arguments: harness.run(
        model, suite="ring", out=out, progress=False, **arguments
    )


def effects(folder="runs"):
    return harness.load(folder).effects.to_pylist()


def test_one_comparison_is_what_compare_finds(play):
    few, many = (play("random", max_steps=steps).results[0].run for steps in (2, 30))
    [effect], found = effects(), harness.compare(many, few)
    assert (effect["setting"], effect["value"], effect["against"]) == ("max_steps", "30", "2")
    assert effect["difference"] == found.success_difference > 0
    assert (effect["low"], effect["high"]) == approx(found.success_interval)
    assert effect["p"] == approx(found.success_p)


def test_only_runs_that_differ_in_one_setting_are_paired(play):
    rates = {
        (row.model, steps, links): row.success_rate
        for steps in (2, 9)
        for links in (3, "all")
        for row in play(MODELS, max_steps=steps, max_links=links).results
    }
    play("oracle", max_steps=9, max_links=2, max_visits=1)
    by_setting = {effect["setting"]: effect for effect in effects()}
    assert by_setting.keys() == {"max_steps", "max_links"}
    steps = by_setting["max_steps"]
    assert (steps["tasks"], steps["models"], steps["comparisons"]) == (12, 2, 4)
    leads = [rates[model, 9, links] - rates[model, 2, links] for model in MODELS for links in (3, "all")]
    assert steps["difference"] == approx(fmean(leads))
    assert (by_setting["max_links"]["value"], by_setting["max_links"]["against"]) == ("all", "3")


def test_random_dilutes_no_effect_of_a_real_player(play):
    Path("mine.py").write_text("from harness.players.baselines import Oracle\nclass Mine(Oracle): pass\n")
    for steps in (2, 30):
        play(["mine.py:Mine", "random"], max_steps=steps)
        play("mine.py:Mine", "alone", max_steps=steps)
    assert effects() == effects("alone") != []


def test_seeds_pool_and_add_no_tasks(play):
    for seed in (0, 1):
        for visits in (None, 1):
            play("random", seed=seed, max_visits=visits)
    [effect] = effects()
    assert (effect["value"], effect["against"], effect["tasks"]) == ("1", "default", 12)
    assert harness.load("runs").latex().count("random") == 2


def test_only_the_tasks_before_a_pending_game_count(play):
    for steps in (2, 30):
        folder = play("random", max_steps=steps).results[0].run
        play("random", "first", max_steps=steps, limit=7)
    edit_lines(Path(folder, "episodes.jsonl"), lambda rows: rows.pop(7))
    assert effects() == [effect | {"pending": 1} for effect in effects("first")]
    assert "Provisional" in harness.load("runs").latex("effects")


def test_a_run_of_other_weights_is_no_partner(play):
    play("random", max_steps=2)
    folder = play("random", max_steps=30).results[0].run
    edit_json(Path(folder, "run.json"), lambda run: run["player"].update(revision="later"))
    assert effects() == []


def test_two_prompts_of_one_name_stay_apart(play, vendor):
    for word in ("Go", "Hurry"):
        Path("mine.txt").write_text(word + " from {current} to {target}: {links}")
        play("gpt-5-mini?effort=low", prompt="mine.txt", limit=2, max_steps=2)
    [effect] = effects()
    assert effect["setting"] == "prompt" and effect["value"].startswith("mine.txt-")


def test_puzzles_have_effects_too():
    few, many = (
        harness.puzzles("random", suite="foldoc", size=12, link_order=order, progress=False).results[0]
        for order in ("benchmark", "shuffled")
    )
    [effect] = effects()
    assert (effect["measure"], effect["difference"]) == ("solved", approx(many.solved - few.solved))


def test_the_report_has_the_effects_and_the_tables(play, vendor, cli, monkeypatch):
    monkeypatch.setattr(page, "OF_PLAYERS", (outcomes.setting_effects,))
    for effort in ("high", "low"):
        play(f"gpt-5-mini?effort={effort}", prompt="step-by-step", limit=3, max_steps=2)
    assert cli("report runs --out report").status == 0
    [row] = csv.DictReader(Path("report/figures/effects.csv").read_text("utf-8-sig").splitlines())
    assert (row["model"], row["setting"], row["value"], row["against"]) == (
        "gpt-5-mini",
        "effort",
        "high",
        "low",
    )
    assert "percentage points" in Path("report/figures/effects.svg").read_text("utf-8")
    assert ">gpt-5-mini low<" in Path("report/index.html").read_text("utf-8")
    assert Path("report/figures/effects.pdf").read_bytes().startswith(b"%PDF")
    for name in ("results", "effects"):
        assert Path(f"report/tables/{name}.tex").read_text("utf-8") == harness.load("runs").latex(name)

    shutil.rmtree(find_folders(Path("runs"))[0].path)
    cli("report runs --out report")
    assert not Path("report/tables/effects.tex").exists()


@pytest.mark.parametrize(("tasks", "comparisons"), [(10, 12), (50, 1), (50, 2), (50, 12), (200, 12)])
@pytest.mark.parametrize(("skill", "gain"), [(0, 0), (0, 1), (-4, 0.5), (-1.5, 3)])
def test_the_interval_covers_the_true_effect(tasks, comparisons, skill, gain):
    """Tasks differ in how hard they are and in what the setting does, alike for every model."""
    random, studies = np.random.default_rng(0), 400
    size = (studies, tasks, 1)
    without = skill + random.normal(0, 1.5, size) + np.linspace(-1, 1, comparisons)
    chances = expit([without + random.normal(gain, 1, size), without])
    truth, won = (chances[0] - chances[1]).mean(), (random.random(chances.shape) < chances).astype(int)
    intervals = [difference_interval(leads.tolist()) for leads in (won[0] - won[1]).mean(axis=2)]
    assert fmean(low <= truth <= high for low, high in intervals) >= 0.92
