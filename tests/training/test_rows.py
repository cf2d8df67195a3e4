"""The formats of `harness export` for TRL, and the rewards that go with one of them."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness.graph import Distances
from harness.training.rewards import closer_reward, progress_reward
from tests.support.making import episodes, make_suite
from tests.support.playing import play

# From Start, Near gains a link, Level gains none, Far loses one, and Trap has no way to Goal.
LINKS = {
    "Start": ["Near", "Level", "Far", "Trap"],
    "Near": ["Goal"],
    "Level": ["Near"],
    "Far": ["Level"],
    "Trap": ["Pit"],
    "Pit": ["Trap"],
}
GAINS = {"Near": 1, "Level": 0, "Far": -1, "Trap": -28}
REWARDS = [closer_reward, progress_reward]


class Detour(harness.Player):
    def choose(self, turn):
        return "Far" if "Far" in turn.links else turn.links[0]


@pytest.fixture
def rows(cli):
    def export(flags):
        status, _, err = cli(f"export runs --out rows.jsonl {flags}")
        assert status == 0, err
        found = map(json.loads, Path("rows.jsonl").read_bytes().splitlines())
        return sorted(found, key=lambda row: row["task_id"])

    return export


def race(player="oracle", **flags):
    suite = make_suite("suite", LINKS, [("Start", "Goal")])
    harness.run(player, suite=suite.folder, progress=False, **flags)


def said(messages):
    [message] = messages
    return message["content"]


@pytest.mark.parametrize("flags", [{}, {"prompt": "step-by-step"}, {"answer": "tool"}, {"peeks": 1}], ids=str)
def test_a_prompt_and_its_completion_are_the_messages_in_two_parts(flags, vendor, rows):
    play("gpt-5-mini", vendor, **flags)
    parted = rows("--format prompt-completion")
    assert [{"messages": row.pop("prompt") + row.pop("completion")} | row for row in parted] == rows("")


def test_each_turn_of_a_conversation_has_the_prompt_that_was_sent(vendor, rows):
    play("vllm/qwen", vendor, conversation=True, limit=1)
    sent = [request["messages"] for request in vendor.requests[-3:]]
    assert [row["prompt"] for row in rows("--format prompt-completion")] == sent


def test_rows_for_likelihood_are_the_plain_text_that_it_scores(rows):
    race()
    assert [
        (row["prompt"], row["completion"]) for row in rows("--format prompt-completion --answer likelihood")
    ] == [
        ("Wikipedia article: Goal\nSee also:", " Near\n"),
        ("Wikipedia article: Goal\nSee also:", " Goal\n"),
    ]


def test_a_hosted_models_games_give_plain_titles_for_likelihood(vendor, rows):
    play("gpt-5-mini", vendor, conversation=True, prompt="step-by-step")
    assert [row["completion"] for row in rows("--format prompt-completion --answer likelihood")] == [
        f" {title}\n" for game in episodes("runs") for title in game.path[1:]
    ]


def test_a_right_move_is_chosen_and_a_page_with_no_wrong_link_gives_no_pair(rows):
    race()
    [row] = rows("--format preference --answer title")
    assert said(row["chosen"]) == "Near"
    assert said(row["rejected"]) in ("Level", "Far", "Trap")


def test_a_wrong_move_is_rejected(rows):
    race(Detour)
    [row] = rows("--format preference --answer likelihood")
    assert (row["chosen"], row["rejected"]) == (" Near\n", " Far\n")


def test_every_pair_of_a_run_prefers_the_link_that_is_closer(foldoc, rows):
    harness.run("random", suite="foldoc", split="easy", limit=4, progress=False)
    pairs, graph = rows("--format preference --answer title"), foldoc.graph
    games = {game.task_id: game for game in episodes("runs")}
    assert len(pairs) > 20
    for row in pairs:
        game = games[row["task_id"]]
        far = Distances(graph).to(graph.page(game.target))
        here, chosen, rejected = (game.path[row["step"] - 1], said(row["chosen"]), said(row["rejected"]))
        assert far[graph.page(chosen)] < far[graph.page(here)] <= far[graph.page(rejected)]


def test_each_option_has_its_gain(rows):
    race(Detour, back=True, peeks=1)
    first, second, *_ = (
        dict(zip(row["options"], row["gains"], strict=True))
        for row in rows("--format prompt-only --answer title")
    )
    assert first == GAINS | {f"peek {title}": 0 for title in GAINS}
    assert second == {"Level": 1, "back": 1, "peek Level": 0}


def test_a_trap_is_the_worst_move_even_under_a_short_step_limit(rows):
    race(max_steps=2)
    row = rows("--format prompt-only --answer title")[0]
    assert row["gains"][row["options"].index("Trap")] < GAINS["Far"]


def test_going_back_out_of_a_trap_gains_the_whole_way(rows):
    class Returning(harness.Player):
        def choose(self, turn):
            return "Trap" if turn.page == "Start" else harness.BACK

    race(Returning, back=True)
    row = rows("--format prompt-only")[1]
    assert (row["options"], row["gains"], row["closer"]) == (["1", "back"], [0, 28], True)


def test_rows_that_no_reward_could_read_are_refused(cli):
    race()
    assert "--answer number" in cli("export runs --out x.jsonl --format prompt-only --answer likelihood").err


def test_plain_text_and_messages_do_not_share_a_file(cli):
    pytest.importorskip("torch")
    from tests.support import tiny

    race()
    model = harness.from_transformers(tiny.model(), tiny.tokenizer())
    harness.run(model, suite="suite", answer="likelihood", max_steps=2, progress=False)
    assert "Give --answer" in cli("export runs --out x.jsonl --format prompt-completion").err
    assert cli("export runs --out x.jsonl --format prompt-completion --answer likelihood").status == 0


def rewarded(reward, replies, gains=GAINS):
    count = len(replies)
    return reward(completions=replies, options=[list(gains)] * count, gains=[list(gains.values())] * count)


def test_the_rewards_of_each_kind_of_move():
    replies = ["Near", "Level", "Far", "Trap", "Goal", ""]
    assert rewarded(closer_reward, replies) == [1, 0, 0, 0, -1, -1]
    assert rewarded(progress_reward, replies) == [1, 0, -1, -28, -29, -29]


@pytest.mark.parametrize("reward", REWARDS)
@given(gains=st.lists(st.integers(-40, 1), min_size=1), garbage=st.text(st.characters(categories=["L", "Z"])))
def test_garbage_earns_less_than_any_option(reward, gains, garbage):
    numbered = {str(number): gain for number, gain in enumerate(gains, 1)}
    last, *legal = rewarded(reward, [garbage, *numbered], numbered)
    assert last < min(legal)


class Says(harness.Provider):
    in_process = True
    text = ""

    async def ask(self, question):
        return harness.Reply(text=self.text if "Trap" in question.options else question.options[0])


@pytest.mark.parametrize(
    "text",
    ["Near", " far.\n", '{"link": "Level"}', "<think>Far?</think>Near", "Near or Far", "I take Near", "1"],
)
def test_a_reply_is_read_as_a_run_reads_it(text, monkeypatch):
    monkeypatch.setattr(Says, "text", text)
    # A run scores no loss of a model that has never named an option, so an easy game comes first.
    make_suite("suite", LINKS, [("Near", "Goal"), ("Start", "Goal")])
    harness.run(Says, suite="suite", answer="title", concurrency=1, progress=False)
    path = episodes("runs")[1].path
    gain = GAINS[path[1]] if path[1:] else -29
    assert rewarded(progress_reward, [text, [{"role": "assistant", "content": text}]]) == [gain, gain]


def test_a_reward_names_the_columns_that_it_lacks():
    with pytest.raises(harness.InputError, match="--format prompt-only"):
        closer_reward(completions=["1"], prompts=["Which?"])


def test_a_thought_that_was_cut_off_earns_nothing():
    replies = ['<think>Maybe {"link": "1"}, or', '<think>Yes.</think>{"link": "1"}']
    assert closer_reward(replies, options=[["1"]] * 2, gains=[[1]] * 2) == [-1, 1]
