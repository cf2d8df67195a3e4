"""A run's hash never moves, since a finished run would be paid for again."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness.calls import asking
from harness.players.lookup import look_up
from harness.players.ready import ready_players
from harness.providers.local.provider import Local
from harness.providers.question import numbers
from harness.providers.registry import ADAPTERS
from harness.records import Rules, Run, digest
from tests.conftest import ROOT

FIXTURES = ROOT / "tests" / "fixtures" / "format-1"
GOLDEN = json.loads((FIXTURES / "hashes.json").read_text())
LATER = json.loads((FIXTURES.with_name("format-2") / "hashes.json").read_text())


def hash_of(model, rules=None):
    [player] = ready_players([look_up(model)], {}, {})
    fields = dict.fromkeys(("hash", "label", "suite", "date"), "")
    return Run(**fields, graph="graph", rules=rules or Rules(), player=player.info, seed=0).rehashed().hash


@pytest.mark.parametrize("model", GOLDEN)
def test_a_built_in_player_has_the_hash_that_format_1_gave_it(model, monkeypatch):
    if model.startswith("hf/"):
        monkeypatch.setattr(pytest.importorskip("torch").cuda, "is_available", lambda: False)
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    monkeypatch.setattr(Local, "revision", lambda _: "c0ffee")
    if model.startswith(("betweenness", "semantic-fallback")):  # Their centrality has a new revision.
        assert hash_of(model) != GOLDEN[model]
        monkeypatch.setattr("harness.players.navigators.ByBetweenness.revision", None)
    assert hash_of(model) == GOLDEN[model]


@pytest.mark.parametrize("model", LATER)
def test_a_later_provider_keeps_its_first_hash(model, monkeypatch):
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    monkeypatch.setenv("CLOUD_ML_REGION", "europe-west1")
    assert hash_of(model) == LATER[model]


def test_every_built_in_provider_has_a_frozen_hash():
    assert set(ADAPTERS) <= {model.partition("/")[0] for model in GOLDEN | LATER}


def test_a_change_to_our_wording_needs_a_new_version():
    lines = [
        asking.instructed(prompt, options, constraint, key)
        for prompt in ("Which?", "Pick.")
        for options, key in ((numbers(2), "link"), (("A", "B"), "link"), (("yes", "no"), "answer"))
        for constraint in ("grammar", "none")
    ]
    assert (asking.WORDING, digest([lines, asking.REMINDERS])[:16]) == (1, "01979112c737a214")


@pytest.fixture
def later_release(tmp_path):
    """Runs the command of a copy of the source that has one more rule, and one more option for providers."""
    for name in ("harness", "providers", "leaderboard", "tasks"):
        shutil.copytree(
            ROOT / name, Path("source", name), ignore=shutil.ignore_patterns("providers", "leaderboard")
        )
        if name != "harness":
            Path("source", name).rename(Path("source/harness", name))
    for file, line in (("records.py", "    max_steps: Annotated"), ("providers/base.py", "    retries: int")):
        path, field = Path("source/harness", file), "new_rule" if file == "records.py" else "new_option"
        before, after = path.read_text("utf-8").split(line, 1)
        path.write_text(f"{before}    {field}: int = 7\n{line}{after}", "utf-8")
    shutil.copytree(FIXTURES, tmp_path, dirs_exist_ok=True)

    def run(command, program=("-m", "harness")):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "source")}
        done = subprocess.run(
            [sys.executable, *program, *command.split()],
            env=environment,
            capture_output=True,
            text=True,
        )
        return done.stdout + done.stderr

    return run


def test_a_new_defaulted_rule_and_option_change_no_stored_hash(later_release):
    command = "run --suite suite --max-steps 4 --max-links 2 --model scripted.py:Scripted/a"
    assert "4 of 4 games are done already" in later_release(command)
    assert "4 of 4 games are done already" in later_release(f"{command} -o new_option=7")
    assert "Verified: 4 runs" in later_release("verify hosted/leaderboard --suite suite")
    assert "setting new_option (unset -> 8)" in later_release(f"{command} -o new_option=8")


OBJECTS = """
import harness

class First(harness.Provider):
    class Options(harness.Provider.Options):
        place: int = 0

    def ask(self, question):
        return harness.Reply(text=question.options[self.options.place])

for model in (First, First("a", First.Options(place=-1))):
    print(harness.run(model, suite="suite", max_steps=2, progress=False).results[0].run)
"""


def test_nor_do_they_change_the_hash_of_an_object(later_release):
    today = subprocess.run([sys.executable, "-c", OBJECTS], capture_output=True, text=True, check=True)
    assert later_release("", ("-c", OBJECTS)).splitlines()[:2] == today.stdout.splitlines()


def test_a_later_rule_is_hashed_where_it_is_changed():
    class Later(Rules):
        new_rule: int = 7

    assert Later().hashed() == Rules().hashed()
    assert Later(new_rule=8).hashed() == Rules().hashed() | {"new_rule": 8}
