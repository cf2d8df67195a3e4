"""`--answer likelihood` from the command line to `verify`, with the real SmolLM2."""

import json
import shutil
from pathlib import Path

import pytest

import harness
from harness.files import save
from harness.players.llm import LLM
from harness.providers.question import Question
from harness.store.folders import find_folders
from tests.conftest import SMOLLM
from tests.support.making import episodes, make_suite

pytest.importorskip("torch")

MODEL = f"hf/{SMOLLM}"
LINKS = {
    "Travel": ["Banana", "Chess", "France", "Volcano"],
    "France": ["Travel", "Paris", "Cheese"],
    "Paris": ["Travel", "Eiffel Tower"],
    **{page: ["Travel"] for page in ("Banana", "Chess", "Volcano", "Cheese", "Eiffel Tower")},
}


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    folder = tmp_path_factory.mktemp("likelihood")
    suite = make_suite(folder / "trip", LINKS, [("Travel", "Eiffel Tower")])
    harness.run(MODEL, suite=suite.folder, answer="likelihood", max_steps=4, out=folder / "runs")
    return folder


@pytest.fixture
def runs(played):
    shutil.copytree(played, ".", dirs_exist_ok=True)
    return Path("runs")


def test_a_small_model_finds_the_way_and_every_score_is_kept(runs):
    [game] = episodes(runs)
    assert game.path == ("Travel", "France", "Paris", "Eiffel Tower")
    assert [len(step.replies[0].scores) for step in game.steps] == [4, 3, 2]


def test_show_prints_the_prompt_and_the_best_three(cli, runs):
    scores = sorted(episodes(runs)[0].steps[0].replies[0].scores, reverse=True)
    lines = [line.strip() for line in cli("show --prompts").out.splitlines()]
    assert lines[0].startswith(f"{MODEL}?answer=likelihood on trip")
    sent = lines.index("user (pick): Wikipedia article: Eiffel Tower")
    assert lines[sent + 1] == "See also:"
    assert lines[sent + 3].startswith(f"log-probability: France {scores[0]:.2f}, ")
    assert lines[sent + 3].endswith(f" {scores[2]:.2f}")


def test_a_leaderboard_of_it_verifies(cli, runs):
    assert cli("leaderboard runs --out site").status == 0
    assert cli("verify site --suite trip").status == 0


@pytest.mark.parametrize(
    ("change", "finding"),
    [
        ({"scores": [-9, -9, -1, -9]}, "link 3 has the best score, but link 1 was taken"),
        ({"scores": []}, "there are 0 scores for 4 links"),
        ({"scores": [-9, -9, 1, -9]}, "1.0 is no log-probability"),
        ({"text": "Chess"}, "the reply is 'Chess', but 'France' has the best score"),
    ],
)
def test_verify_finds_a_move_that_the_scores_do_not_give(cli, runs, change, finding):
    [path] = runs.glob("*/episodes.jsonl")
    game = json.loads(path.read_text())
    game["steps"][0]["replies"][0] |= change
    path.write_text(json.dumps(game) + "\n")
    printed = cli("verify runs")
    assert printed.status == 1
    assert finding in printed.out + printed.err


def test_an_export_has_the_prompt_as_sent_or_one_that_lists_the_links(cli, runs):
    def first(flags):
        cli(f"export runs --out chat.jsonl {flags}")
        return [
            each["content"] for each in json.loads(Path("chat.jsonl").read_text().split("\n")[0])["messages"]
        ]

    assert first("") == ["Wikipedia article: Eiffel Tower\nSee also:", "France"]
    prompt, reply = first("--answer number")
    assert "1. France" in prompt
    assert reply == "1"


def test_a_template_may_reason_first_and_need_not_list_the_links(cli, runs):
    Path("mine.txt").write_text("Where is {target}? {reasoning}\nFrom {page}, go to\n")
    flags = "--suite trip --answer likelihood --prompt mine.txt -o thinking_tokens=2 --max-steps 1 --out more"
    [result] = json.loads(cli(f"run -m {MODEL} {flags} --json").out)["results"]
    assert result["model"] == f"{MODEL}?answer=likelihood&prompt=mine.txt&thinking_tokens=2"
    assert [len(reply.scores) for reply in episodes("more")[0].replies] == [0, 4]
    assert cli("verify more").status == 0


def test_a_hosted_model_is_refused_before_any_call(cli, vendor):
    printed = cli("run -m gpt-5-mini --suite foldoc --answer likelihood")
    assert "gpt-5-mini can't score links" in printed.err
    assert not Path("runs").exists()


def test_a_probe_is_the_same_however_the_model_picks_links(cli):
    def planned(model):
        printed = cli(f"probe --suite foldoc --size 5 --dry-run --json -m {model}").out
        return json.loads(printed)["runs"][0]["run"].rpartition("-")[2]

    assert planned(f"{MODEL}?answer=likelihood") == planned(MODEL)


def test_a_run_ends_by_pointing_to_a_win_of_the_model(cli, runs):
    printed = cli(f"run -m oracle -m {MODEL} --suite trip --answer likelihood --max-steps 4")
    [folder] = runs.glob("hf-*")
    assert f"harness show {folder} easy-000" in printed.err


def test_the_journal_tells_scoring_from_writing():
    assert Question("Go to", ("A",), scored=True).digest != Question("Go to", ("A",)).digest


class Averse(harness.Provider):
    """Scores the target lowest."""

    gives_scores = in_process = True

    def ask(self, question):
        scores = [-9.0 if title in question.prompt else -1.0 for title in question.options]
        return harness.Reply(text=question.options[scores.index(max(scores))], scores=scores)


def play_averse(**more):
    suite = make_suite("near", LINKS, [("France", "Paris")])
    harness.run(Averse, suite=suite.folder, answer="likelihood", max_steps=1, progress=False, **more)


def test_a_target_on_offer_is_taken(cli):
    play_averse()
    assert [game.path for game in episodes("runs")] == [("France", "Paris")]
    assert cli("verify runs").status == 0


def test_only_a_run_of_the_earlier_wording_may_pass_over_the_target(cli, monkeypatch):
    monkeypatch.setattr(LLM, "takes_target", False)
    play_averse()
    assert "the target is on offer, but" in cli("verify runs").out
    [folder] = find_folders(Path("runs"))
    earlier = folder.run.replace(player=folder.run.player.replace(wording=1)).rehashed()
    save(earlier, folder.path / "run.json")
    assert cli("verify runs").status == 0

    monkeypatch.setattr(LLM, "takes_target", True)
    play_averse(trials=2)
    assert [game.won for game in episodes("runs")] == [False, False]
