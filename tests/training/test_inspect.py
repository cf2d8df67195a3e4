import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.making import episodes
from tests.support.playing import play

pytestmark = pytest.mark.inspect


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    for name in ("XDG_DATA_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / name))


def test_inspect_eval_plays_the_games_of_a_run(vendor):
    from inspect_ai.log import read_eval_log

    rules = {"suite": "foldoc", "split": "easy", "seed": 3, "max_steps": 8, "max_links": 3, "peeks": 1}
    [result] = play("gpt-5-mini", vendor, limit=12, trials=2, **rules).results
    calls = vendor.bill["calls"]
    command = (
        "-m inspect_ai eval harness/wikirace --model openai/gpt-5-mini --limit 12 --epochs 2 --display none"
    )
    arguments = [f"-T{name}={value}" for name, value in rules.items()]
    done = subprocess.run([sys.executable, *command.split(), *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    log = read_eval_log(*Path("logs").glob("*.eval"))
    assert log.status == "success", log.error.message
    paths = {(each.id, each.epoch - 1): each.scores["reached"].metadata["path"] for each in log.samples}
    assert paths == {(game.task_id, game.trial): list(game.path) for game in episodes("runs")}
    assert 0 < result.success_rate < 1
    assert log.results.scores[0].metrics["accuracy"].value == pytest.approx(result.success_rate)
    assert vendor.bill["calls"] == 2 * calls


def evaluate(*outputs, constrain=True, **settings):
    from inspect_ai import eval
    from inspect_ai.model import ModelOutput, ModelUsage, get_model

    made = [ModelOutput.from_content("mock", text, stop_reason=reason) for text, reason in outputs]
    for output in made:
        output.usage = ModelUsage(input_tokens=10, output_tokens=1, total_tokens=11)
    model = get_model("mockllm/model", custom_outputs=made)
    [log] = eval(
        "harness/wikirace",
        model,
        task_args={"suite": "foldoc", "constrain": constrain},
        limit=1,
        display="none",
        fail_on_error=False,
        **settings,
    )
    return log.samples[0]


def test_replies_that_name_no_link_lose_the_game():
    ignores_schemas, control = ('{"link": "99"}', "stop"), ("2", "stop")
    sample = evaluate(("Hmm.", "stop"), ignores_schemas, ("1", "max_tokens"), ("No.", "stop"), control)
    assert sample.scores["reached"].metadata["outcome"] == "no_answer"


@pytest.mark.parametrize(
    "output",
    [
        ("", "stop"),
        ("Error: upstream unavailable", "stop"),
        ("too long", "model_length"),
        ("blocked", "content_filter"),
    ],
)
def test_a_failed_call_is_an_error_and_no_loss(output):
    sample = evaluate(output)
    assert "gave no reply" in sample.error.message
    assert not sample.scores


def test_a_game_that_a_limit_stops_is_an_error():
    sample = evaluate(*[("1", "stop")] * 5, token_limit=15)
    assert "Raise that limit" in sample.error.message


@pytest.mark.parametrize("constrain", [True, False])
def test_a_loss_is_an_error_unless_a_control_question_is_answered(constrain):
    sample = evaluate(*[("Wartungsarbeiten", "stop")] * 15, constrain=constrain)
    assert "even to a control question" in sample.error.message
    assert not sample.scores


def test_one_reply_that_breaks_an_enforced_schema_is_an_error():
    sample = evaluate(("Wartungsarbeiten", "stop"), ("Wartungsarbeiten", "stop"), ('{"link": "1"}', "stop"))
    assert "breaks an enforced schema" in sample.error.message
    assert not sample.scores
