"""A label follows from its player, and a run's calls from its template."""

import json
from pathlib import Path

import pytest

from harness.calls.asking import Exchange
from harness.calls.transcript import Transcript
from harness.errors import VerificationError
from harness.players.lookup import look_up
from harness.players.ready import ready_players
from harness.providers.local.provider import Local
from harness.providers.question import Question
from harness.publishing.identity import check_identity
from harness.publishing.privacy import _public_player, public_run
from harness.records import Reply, Rules, Run
from harness.work.prompt_check import PromptCheck
from tests.store.test_identity import GOLDEN
from tests.support.boards import RULES, copies, edit_json, edit_lines, played, run_of  # noqa: F401

OWN = "vllm//home/ann/qwen?base_url=http://127.0.0.1:1/v1"
BODY = json.dumps({"lora": "/home/ann/é/v2", "peer": "http://gpu7:81/x", "cookie": "tasty", "n": [1.5, None]})


def run_by(model):
    [player] = ready_players([look_up(model)], {}, {})
    fields = dict.fromkeys(("hash", "suite", "date", "graph"), "")
    return Run(**fields, label=player.label, rules=Rules(), player=player.info, seed=0).rehashed()


@pytest.mark.parametrize(
    "model",
    [
        *GOLDEN,
        "google/gemini-3-pro",
        "openai/gpt-5-mini?max_tokens=16000&temperature=0",
        "hf/a/b?answer=likelihood",
        "gpt-5-mini?prompt=a%26b.txt&effort=low&temperature=1",
        "semantic?embedding_model=/home/ann/mini",
        f"{OWN}&extra_body={BODY}",
        "llamacpp/C:\\Users\\ann\\a.gguf",
    ],
)
def test_an_honest_label_passes_as_stored_and_as_any_release_published_it(model, monkeypatch):
    if model.startswith("hf/"):
        pytest.importorskip("torch")
    monkeypatch.setattr(Local, "revision", lambda _: "c0ffee")
    Path("a&b.txt").write_text("{target} {links}")
    run = run_by(model)
    player, label = _public_player(run.player, run.label)
    for each in (run, public_run(run), run.replace(player=player, label=label).rehashed()):
        check_identity(each)


@pytest.mark.parametrize(
    ("model", "label"),
    [
        ("gpt-5-mini?effort=low", "gpt-5-mini?effort=high"),
        ("gpt-5-mini?effort=high", "gpt-5-mini"),
        ("gpt-5-mini", "gpt-5-mini?effort=low"),
        ("gpt-5-mini", "gpt-5-mini?prompt=step-by-step"),
        ("gpt-5-mini", "anthropic/gpt-5-mini"),
        ("gpt-5-mini?prompt=step-by-step", "gpt-5-mini"),
        ("gpt-5-mini?prompt=step-by-step", "gpt-5-mini?prompt=default"),
        ("gpt-5-mini?max_tokens=16000", "gpt-5-mini"),
        ("vllm/gpt-5-mini", "gpt-5-mini"),
        ("semantic-epsilon?epsilon=0.5", "semantic-epsilon"),
        ("oracle", "gpt-5/oracle"),
    ],
)
def test_a_false_label_is_a_fault(model, label):
    with pytest.raises(VerificationError, match="the label is"):
        check_identity(run_by(model).replace(label=label))


@pytest.mark.parametrize("header", ["runs/gpt*/run.json", "probes/*/probe.json"])
def test_it_is_neither_verified_nor_published(cli, copies, header):  # noqa: F811
    edit_json(file := next(Path().glob(header)), lambda run: run.update(label="gpt-5"))
    finding = "the label is 'gpt-5', but its player is 'gpt-5-mini'"
    assert finding in cli("verify", file.parent).out
    assert finding in cli("leaderboard runs probes --out new").err


def packed(text, step):
    return Transcript().pack(Exchange("pick", Question(text), Reply(text="")), step["offered"]).model_dump()


@pytest.mark.parametrize(
    ("change", "finding"),
    [
        (lambda step: [step["calls"][0] | {"sent": "AAAA"}], "what call 1 sent can't be unpacked"),
        (lambda step: [step["calls"][0] | {"sent": ""}], "what call 1 sent can't be unpacked"),
        (
            lambda step: [step["calls"][0] | {"sent": "i44FAA=="}],
            "what call 1 sent can't be unpacked",
        ),  # no message
        (lambda step: [step["calls"][0] | {"purpose": "ask"}], "call 1 did not send the prompt"),
        (lambda step: [packed("Take link 2.", step)], "call 1 did not send the prompt"),
        (lambda _: [], "it has 0 calls, but 1 replies"),
    ],
)
def test_edited_calls_fail(cli, copies, change, finding):  # noqa: F811
    def edit(games):
        games[0]["steps"][0]["calls"] = change(games[0]["steps"][0])

    edit_lines(run_of("gpt") / "episodes.jsonl", edit)
    assert f"easy-000, trial 0: step 1: {finding}" in cli("verify", run_of("gpt")).out


@pytest.mark.parametrize(
    ("prompt", "finding"), [(None, "has no prompt"), ("{weather}", "unknown placeholder")]
)
def test_a_model_whose_stored_prompt_is_unusable_fails(prompt, finding):
    player = run_by(OWN).player.replace(prompt=prompt)
    with pytest.raises(VerificationError, match=finding):
        _ = PromptCheck(player, keeps_calls=True).prompters
