"""A system message, one conversation for a game, and tools, through the real SDKs."""

import asyncio
import base64
import gzip
import json
import re
import subprocess
from itertools import pairwise
from pathlib import Path

import pytest

import harness
from harness.errors import InputError
from harness.providers.question import Question, Tool
from harness.providers.turns import fitted
from tests.conftest import HARNESS, ROOT, needs_posix
from tests.support.making import episodes
from tests.support.playing import APIS, billed, play
from tests.support.turns import Rejected, check_turns, last_text
from tests.support.vendor import MOVE, choose, error

STREAMED = "claude-haiku-4-5?max_tokens=30000"
ONE_GAME = {"limit": 1, "split": "hard"}

LIKE_PLAY = "--suite foldoc --split easy --limit 2 --max-steps 3"


def said(request):
    return request.get("messages") or request["input"]


def moves(vendor):
    return [request for request in vendor.requests if "Target" in json.dumps(request)]


def without_marker(value):
    return json.loads(json.dumps(value).replace(', "cache_control": {"type": "ephemeral"}', ""))


@pytest.fixture
def system():
    Path("coach.txt").write_bytes(b"\xef\xbb\xbfNever go back.\r\n")
    return "coach.txt"


@pytest.mark.parametrize("model", APIS)
def test_a_system_message_is_sent_and_is_part_of_the_player(model, vendor, system, cli):
    [result] = play(model, vendor, system=system).results
    assert result.model == f"{model}?system=coach.txt"
    assert {each.get("system") or said(each)[0]["content"] for each in moves(vendor)} == {"Never go back."}
    assert cli("verify runs").status == 0
    Path(system).write_text("Go by hubs.")
    url = [] if model.startswith(("gpt", "claude")) else ["--base-url", vendor.url]
    assert (
        "in: the system message." in cli(f"run -m {model} {LIKE_PLAY} --system {system} --dry-run", *url).err
    )
    assert play(model, vendor, system=system).results[0].run != result.run


def test_a_flag_that_a_custom_player_does_not_take_is_named(vendor, system, cli):
    printed = cli(
        f"run {LIKE_PLAY} --system {system} --dry-run -m", f"{ROOT}/examples/planner.py:Planner/gpt-5"
    )
    assert "--system has no effect" in printed.err


@pytest.mark.parametrize("flags", [{"conversation": True}, {"answer": "tool"}])
def test_replies_that_are_free_by_design_are_not_called_broken(flags, vendor):
    [note] = play("gpt-5-mini", vendor, **flags).notes
    assert "so that the vendor can cache them" in note


@pytest.mark.parametrize("prompt", ["default", "step-by-step"])
@pytest.mark.parametrize("answer", ["number", "tool"])
@pytest.mark.parametrize("model", [*APIS, STREAMED])
def test_a_conversation_only_grows(model, answer, prompt, vendor, system, cli):
    summary = play(model, vendor, conversation=True, answer=answer, prompt=prompt, system=system, **ONE_GAME)
    assert [game.outcome for game in episodes("runs")] == ["step_limit"], summary.notes
    sent = [without_marker(said(request)) for request in moves(vendor)]
    assert len(sent) == (3 if prompt == "default" else 6)
    assert all(later[: len(earlier)] == earlier for earlier, later in pairwise(sent))
    assert json.dumps(moves(vendor)[-1]).count("Never go back.") == 1
    assert json.dumps(sent[-1]).count("Target") == (3 if prompt == "default" else 6)
    assert summary.spend.usage == billed(vendor)
    assert cli("verify runs").status == 0


@pytest.mark.parametrize("answer", ["number", "title", "tool"])
@pytest.mark.parametrize("model", ["gpt-5-mini", "claude-haiku-4-5", "openai-compatible/qwen"])
def test_the_schema_and_the_tools_are_the_same_at_every_step(model, answer, vendor):
    play(model, vendor, conversation=True, answer=answer, **ONE_GAME)
    [game] = episodes("runs")
    assert len({step.offered_count for step in game.steps}) > 1
    rest = [{k: v for k, v in request.items() if k not in ("messages", "input")} for request in moves(vendor)]
    assert rest == [rest[0]] * 3
    assert {reply.constraint for reply in game.replies} == {"none" if answer == "tool" else "json_object"}


def test_a_server_that_hides_its_schema_from_the_model_keeps_the_exact_one(vendor):
    play("vllm/qwen", vendor, conversation=True, **ONE_GAME)
    schemas = [request["response_format"]["json_schema"]["schema"] for request in moves(vendor)]
    counts = [len(schema["properties"]["link"]["enum"]) for schema in schemas]
    assert counts == [step.offered_count for step in episodes("runs")[0].steps]


def test_anthropic_is_asked_to_cache_a_conversation_and_nothing_else(vendor):
    play("claude-haiku-4-5", vendor, answer="tool", **ONE_GAME)
    assert "cache_control" not in json.dumps(vendor.requests)
    assert not any(reply.raw for reply in episodes("runs")[0].replies)
    play("claude-haiku-4-5", vendor, conversation=True, **ONE_GAME)
    assert all("cache_control" in said(request)[-1]["content"][-1] for request in vendor.requests[3:])


@pytest.mark.parametrize(
    ("model", "api", "field"),
    [
        ("gpt-5-mini", "responses", "encrypted_content"),
        ("claude-haiku-4-5", "messages", "signature"),
        ("vllm/qwen", "chat/completions", "thought_signature"),
    ],
)
def test_reasoning_goes_back_and_would_be_rejected_if_touched(model, api, field, vendor):
    play(model, vendor, conversation=True, answer="tool", **ONE_GAME)
    last = json.dumps(vendor.requests[-1])
    assert last.count(f'"{field}"') == 2
    with pytest.raises(Rejected):
        check_turns(api, json.loads(last.replace(f'"{field}": "', f'"{field}": "0')))


@pytest.mark.parametrize(
    "wrong",
    [[("move", '{"link": "999"}')], [("jump", '{"link": "1"}')], [("move", '{"link": "1"}')] * 2, []],
    ids=["not on offer", "no such tool", "two moves", "no call"],
)
@pytest.mark.parametrize("model", APIS)
def test_a_wrong_call_is_asked_again_and_left_out(model, wrong, vendor, cli):
    vendor.calls = lambda prompt: [("move", choose(prompt, MOVE))] if "Your last reply" in prompt else wrong
    play(model, vendor, conversation=True, answer="tool", **ONE_GAME)
    assert [reply.status for reply in episodes("runs")[0].replies] == ["invalid", "ok"] * 3
    assert json.dumps(vendor.requests[-1]).count("Target page") == 3
    assert cli("verify runs").status == 0


@pytest.mark.parametrize("model", APIS)
def test_a_model_that_stops_calling_loses_once_the_control_question_is_answered(model, vendor, cli):
    vendor.calls = lambda prompt: [] if "->" in prompt else [("move", choose(prompt, MOVE))]
    play(model, vendor, conversation=True, answer="tool", **ONE_GAME)
    assert [game.outcome for game in episodes("runs")] == ["no_answer"]
    assert "Moon" in last_text(vendor.requests[-1])
    assert cli("verify runs").status == 0


@pytest.mark.parametrize("model", APIS)
def test_reasoning_that_was_cut_off_does_not_spoil_the_conversation(model, vendor, cli):
    vendor.fault = lambda number, prompt: "cut_off" if prompt.endswith("sentences.") else None
    assert play(model, vendor, conversation=True, prompt="step-by-step", **ONE_GAME).complete
    assert cli("verify runs").status == 0


@pytest.mark.parametrize("model", APIS)
def test_a_conversation_that_outgrows_the_context_ends_so(model, vendor, cli):
    vendor.fault = lambda number, prompt: "too_long" if prompt.count(" -> ") == 2 else None
    [result] = play(model, vendor, conversation=True, **ONE_GAME).results
    assert (result.context_full, result.no_answer, result.pending) == (1, 0, 0)
    assert cli("verify runs").status == 0
    assert "Filled the model's context after 2 steps" in cli("show runs").out


@pytest.mark.parametrize("cause", ["first prompt", "proxy", "every call"])
def test_other_prompts_that_are_too_long_lose_no_game(cause, vendor):
    vendor.fault = {
        "first prompt": lambda number, prompt: "too_long" if "Target" in prompt else None,
        "proxy": lambda number, prompt: error(413, "Request Entity Too Large") if " -> " in prompt else None,
        "every call": lambda number, prompt: "too_long" if number > 1 else None,
    }[cause]
    [result] = play("gpt-5-mini", vendor, conversation=True, **ONE_GAME).results
    assert (result.episodes, result.pending) == (0, 1)


@pytest.mark.parametrize("answer", ["number", "tool"])
@pytest.mark.parametrize("model", APIS[:2])
def test_a_conversation_in_batches_is_the_same_as_a_live_one(model, answer, vendor):
    vendor.fault = lambda number, prompt: "too_long" if prompt.count(" -> ") == 2 else None
    play(model, vendor, conversation=True, answer=answer, **ONE_GAME)
    live, vendor.requests = moves(vendor)[:5], []
    play(model, vendor, conversation=True, answer=answer, batch=True, out="batch", **ONE_GAME)
    assert moves(vendor)[:5] == live
    assert [game.outcome for game in episodes("batch")] == ["context_full"]


@pytest.mark.parametrize("prompt", ["default", "step-by-step"])
def test_going_back_peeking_and_text_are_part_of_a_conversation(prompt, vendor, cli):
    answers = ["peek 1", "1", "back", "1"]
    vendor.calls = lambda prompt: [("move", json.dumps({"link": answers.pop(0)}))]
    flags = {"back": True, "peeks": 1, "text": 80, "prompt": prompt}
    play("gpt-5-mini", vendor, conversation=True, answer="tool", **flags, **ONE_GAME)
    steps = episodes("runs")[0].steps
    assert [(step.kind, len(step.peeks)) for step in steps] == [("link", 1), ("back", 0), ("link", 0)]
    assert cli("verify runs").status == 0


def test_a_stored_conversation_grows_with_its_length(vendor):
    def size(steps):
        flags = {"conversation": True, "answer": "tool", "max_steps": steps, "out": f"runs{steps}"}
        [result] = play("gpt-5-mini", vendor, **flags, **ONE_GAME).results
        assert len(episodes(f"runs{steps}")[0].steps) == steps
        return len(episodes(result.run)[0].model_dump_json())

    assert size(60) < 4.6 * size(15)


@needs_posix
@pytest.mark.parametrize("model", APIS)
@pytest.mark.slow
def test_a_killed_conversation_repeats_no_answered_call(model, vendor, system, cli):
    command = f"run --model {model} --suite foldoc --split hard --limit 1 --max-steps 5 --system {system}"
    command += " --conversation --answer tool" + f" --base-url {vendor.url}" * ("/" in model)
    vendor.fault = lambda number, prompt: "hang" if prompt.count(" -> ") == 3 else None
    with subprocess.Popen([*HARNESS, *command.split()], stderr=subprocess.DEVNULL) as process:
        vendor.wait_for(4 + ("/" in model))
        process.kill()
    vendor.fault = lambda number, prompt: None
    assert cli(command).status == 0
    sent = moves(vendor)
    assert [sent.count(request) for request in sent] == [1, 1, 1, 2, 2, 1]
    assert episodes("runs")[0].lost_calls == 1
    assert cli("verify runs").status == 0


def test_verify_catches_a_move_that_the_call_did_not_make(vendor, cli):
    vendor.calls = lambda prompt: [("move", '{"link": "1"}')]
    [result] = play("gpt-5-mini", vendor, answer="tool", **ONE_GAME).results
    assert 'reply: move({"link": "1"})' in cli("show runs").out
    path = Path(result.run, "episodes.jsonl")
    path.write_text(path.read_text().replace(r"\"1\"}", r"\"2\"}", 1))
    printed = cli("verify runs")
    assert "but link 1 was taken" in " ".join((printed.out + printed.err).split())


def test_a_published_conversation_verifies_and_replays_its_calls(vendor, system, cli):
    play("claude-haiku-4-5", vendor, conversation=True, answer="tool", system=system)
    assert cli("leaderboard runs --out board --partial").status == 0
    assert cli("verify board").status == 0
    scripts = "".join(path.read_text() for path in Path("board").rglob("*.js"))
    assert b"move({" in gzip.decompress(base64.b64decode(re.search(r"H4sI[\w+/=]+", scripts)[0]))


@pytest.mark.parametrize("answer", ["number", "tool"])
def test_a_conversation_is_exported_as_one_example(answer, vendor, system, cli):
    play("vllm/qwen", vendor, conversation=True, answer=answer, system=system, **ONE_GAME)
    assert cli("export runs --out chat.jsonl").status == 0
    [example] = map(json.loads, Path("chat.jsonl").read_text().splitlines())
    sent, exported = vendor.requests[-1], example["messages"]
    assert [(m["role"], m["content"]) for m in exported[:-1]] == [
        (m["role"], m["content"] or "") for m in sent["messages"]
    ]
    assert example.get("tools") == sent.get("tools")
    assert str(episodes("runs")[0].steps[-1].choice) in json.dumps(exported[-1])


def test_a_dry_run_prices_the_growth_of_a_conversation(vendor, cli):
    command = "run --model gpt-5-mini --suite foldoc --split hard --limit 1 --dry-run --json"
    command += " -o price_input=1 -o price_output=0"
    alone, grown = (
        json.loads(cli(command + flag).out)["cost_interval"][1] for flag in ("", " --conversation")
    )
    assert grown > 14 * alone  # The mean call of 30 has 14.5 before it.


def test_a_study_varies_them_and_finds_its_system_message_beside_it(vendor):
    Path("study").mkdir()
    Path("study/coach.txt").write_text("Never go back.")
    Path("study/study.toml").write_text(
        'model = "gpt-5-mini"\nsuite = "foldoc"\nsplit = "hard"\nlimit = 1\nmax_steps = 1\n'
        'system = "coach.txt"\n[vary]\nconversation = [false, true]\n'
    )
    labels = {result.model for result in harness.run("study/study.toml", progress=False).results}
    assert labels == {"gpt-5-mini?system=coach.txt", "gpt-5-mini?conversation=true&system=coach.txt"}


def test_the_tries_of_a_puzzle_are_one_conversation(vendor, system, cli):
    command = f"puzzles --model gpt-5-mini --suite foldoc --size 3 --conversation --system {system}"
    assert cli(f"{command} --answer tool").status == 0
    assert {json.dumps(request).count("Target page") for request in vendor.requests} == {1, 2, 3}
    assert cli("verify runs").status == 0


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"system": "none.txt"}, "There is no file 'none.txt'"),
        ({"system": "empty.txt"}, "empty.txt is empty"),
        ({"conversation": True, "answer": "likelihood"}, "no --conversation"),
    ],
)
def test_mistakes_are_named(flags, message, vendor):
    Path("empty.txt").write_text("\n")
    with pytest.raises(InputError, match=message):
        play("gpt-5-mini", vendor, **flags)


class OneMethod(harness.Provider):
    def ask(self, question):
        turns = question.prompt.count("Assistant: ")
        text = '{"name": "move", "arguments": {"link": "1"}}' if '"move"' in question.prompt else "1"
        return harness.Reply(text=text, reasoning=str(turns))


@pytest.mark.parametrize("answer", ["number", "tool"])
def test_a_provider_that_reads_only_the_prompt_plays_too(answer, cli):
    flags = {"suite": "foldoc", "max_steps": 3, "progress": False}
    harness.run(OneMethod, conversation=True, answer=answer, **flags, **ONE_GAME)
    assert [reply.reasoning for reply in episodes("runs")[0].replies] == ["0", "1", "2"]
    assert cli("verify runs").status == 0


class Counting(harness.Player):
    async def choose(self, turn):
        async def letters(title: str, times: int = 1):
            """Count a title's letters."""
            return {"letters": len(title) * times}

        return await turn.pick(f"Target: {turn.target}", turn.links[:1], conversation=True, tools=[letters])


def play_counting(model, vendor):
    flags = {"suite": "foldoc", "max_steps": 2, "progress": False, **ONE_GAME}
    return harness.run(Counting, asks=model, base_url=vendor.url if "/" in model else None, **flags)


@pytest.mark.parametrize("model", APIS)
def test_a_player_has_tools_of_its_own(model, vendor, cli):
    script = [("letters", '{"title": "Moon", "times": 2}'), ("move", "{}"), ("letters", '{"tilte": "Moon"}')]
    links = [step.offered[0] for step in first_links().steps]
    vendor.calls = lambda prompt: (
        script if "Target" in prompt else [("move", json.dumps({"link": links.pop(0)}))]
    )
    play_counting(model, vendor)
    [game] = episodes("runs")
    assert (game.moves, len(game.replies)) == (2, 4)
    assert "Count a title's letters." in json.dumps(vendor.requests[-1]["tools"])
    shown = " ".join(cli("show runs --prompts").out.split())
    assert '{"letters": 8}' in shown
    assert "Nothing was done" in shown
    assert "Bad arguments" in shown
    assert cli("verify runs").status == 0


def first_links():
    harness.run(OneMethod, suite="foldoc", max_steps=2, progress=False, out="first", **ONE_GAME)
    return episodes("first")[0]


def test_a_model_that_calls_tools_without_end_gives_no_answer(vendor):
    vendor.calls = lambda prompt: [("letters", '{"title": "Moon"}')]
    play_counting("gpt-5-mini", vendor)
    [game] = episodes("runs")
    assert (game.outcome, len(game.replies)) == ("no_answer", 21)


def test_thinking_that_a_template_leaves_out_does_not_fill_the_context(vendor):
    vendor.answer = lambda prompt, schema: f"<think>{'Let me see. ' * 1000}</think>{choose(prompt, schema)}"
    play("vllm/qwen", vendor, conversation=True, **ONE_GAME)
    assert [game.outcome for game in episodes("runs")] == ["step_limit"]


class Aside(harness.Player):
    async def choose(self, turn):
        await turn.ask("Name a hub.")
        await turn.ask(f"This is step {turn.step}.", conversation=True)
        return turn.links[0]


def test_a_question_on_the_side_does_not_store_the_conversation_again(cli):
    harness.run(Aside, asks=OneMethod, suite="foldoc", max_steps=5, progress=False, **ONE_GAME)
    assert [step.calls[1].kept for step in episodes("runs")[0].steps] == [0, 0, 3, 5, 7]
    assert cli("show runs --prompts").out.count("This is step 3.") == 1
    assert cli("verify runs").status == 0


class Musing(harness.Player):
    async def choose(self, turn):
        await turn.pick("Go on?", ["1"], conversation=True, tools=[])
        await turn.ask("Think again.", conversation=True)
        return turn.links[0]


def test_a_question_without_tools_may_follow_a_call(vendor):
    flags = {"suite": "foldoc", "max_steps": 2, "progress": False, **ONE_GAME}
    assert harness.run(Musing, asks="claude-haiku-4-5", **flags).complete


class Fickle(harness.Player):
    async def choose(self, turn):
        await turn.ask("Think first.", conversation=True)
        return await turn.pick("Which?", turn.links, conversation=True, tools=[])


def test_the_tools_of_a_conversation_are_fixed(vendor):
    with pytest.raises(InputError, match="changed its tools within a conversation"):
        harness.run(Fickle, asks="claude-haiku-4-5", suite="foldoc", progress=False, **ONE_GAME)
    assert len(vendor.requests) == 1


class Hasty(harness.Player):
    async def choose(self, turn):
        await asyncio.gather(turn.ask("One?", conversation=True), turn.ask("Two?", conversation=True))
        return turn.links[0]


def test_a_conversation_takes_one_question_at_a_time():
    with pytest.raises(InputError, match="two questions to its conversation at once"):
        harness.run(Hasty, asks=OneMethod, suite="foldoc", max_steps=2, progress=False, **ONE_GAME)


def test_json_that_names_no_tool_stays_text():
    reply = harness.Reply(text='{"name": "Paris"}')
    assert fitted(Question("Name a hub.", tools=(Tool("visits", "", {}),)), reply) == reply
