"""One board with everything: several suites and seeds, pending games, every ending, and 100 rows."""

import re
from functools import cache

import pytest

import harness
from harness.cli.shell import invoke
from harness.game.session import GiveUp
from harness.providers.failures import BlockedError, TooLongError
from harness.records import SuiteInfo, Task
from harness.suites.suite import write_suite
from tests.support.boards import MARKUP, edit_json, edit_lines, run_of
from tests.support.making import make_graph, make_suite

# The pages that the scripted model goes through on its way to each target.
SCRIPTS = {
    "reached": ["Hub", "reached"],
    "step_limit": [f"Road {n}" for n in range(1, 7)],
    "loop": ["Trap", "Start"] * 2,
    "dead_end": ["Sink"],
    "no_answer": ["Nowhere"] * 3,
    "blocked": ["Hub", BlockedError],
    "context_full": ["Hub", TooLongError],
}
MAZE = {
    "Far": ["Start"],
    "Start": ["Hub", "Sink", "Trap", "Road 1"],
    "Hub": list(SCRIPTS),
    "Trap": ["Start"],
    **{f"Road {n}": [f"Road {n + 1}", "Start"] for n in range(1, 7)},
}
GOALS = [f"Goal {n}" for n in range(12)]
ABOUT = f"""\
[random]
name = '{MARKUP}'
organisation = "=Dice [Ltd](x)"
release_date = 2026-03-31
link = "https://example.org/a_(b)?c=%22"
note = "It rolls.\\n# <b>Twice</b>{" And again." * 40}"
"""


class Scripted(harness.Provider):
    def ask(self, question):
        usage = harness.Usage(input=len(question.prompt), output=5)
        bill = {"usage": usage, "cost_usd": usage.input / 1e6}
        if not (target := re.search(r"Target page: (\w+)", question.prompt)):
            return harness.Reply(text=question.options[0], **bill)  # It is a control question.
        start = ["Start"] * ("Current page: Far" in question.prompt)
        move = [*start, *SCRIPTS[target[1]]][len(question.messages) // 2]
        if not isinstance(move, str):
            raise move("Not this prompt.")
        return harness.Reply(text=move, **bill)


class Quitter(harness.Player):
    def choose(self, turn):
        return GiveUp("gave_up")


class Graded(harness.Provider):
    """The higher its grade, the more it wins and the more it costs."""

    class Options(harness.Provider.Options):
        grade: int = 0

    def ask(self, question):
        grade, goal = self.options.grade, re.search(r"Target page: (Goal (\d+))", question.prompt)
        wins = grade == 100 or int(goal[2]) < grade % 7
        text = goal[1] if wins else next(title for title in question.options if title != goal[1])
        usage = harness.Usage(input=100 + grade**2, output=grade)
        return harness.Reply(text=text, usage=usage, cost_usd=usage.input / 1e6)


@cache
def large_board(folder):
    """Returns its site."""
    runs, site = folder / "runs", folder / "site"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HARNESS_HOME", str(folder / "home"))
        _play_the_maze(folder, runs)
        make_suite(folder / "wide", {"Start": GOALS}, [("Start", goal) for goal in GOALS])
        wide = {"suite": folder / "wide", "progress": False}
        graded = [f"{__file__}:Graded/m?grade={grade}" for grade in range(1, 101)]
        harness.run(graded, answer="title", max_steps=1, out=runs, **wide)
        harness.run("oracle", out=folder / "benchmark", **wide)
        edit_json(
            run_of("oracle", folder / "benchmark") / "run.json", lambda run: run.update(suite="llm-wikirace")
        )
        (folder / "about.toml").write_text(ABOUT)
        flags = ["--partial", "--about", folder / "about.toml", "--out", site]
        assert invoke("leaderboard", list(map(str, [runs, folder / "benchmark", *flags]))) == 0
    return site


def _play_the_maze(folder, runs):
    graph = make_graph(folder / "maze/graph", MAZE)
    splits = {
        split: [
            Task(id=f"{split}-{n:03}", source=source, target=target, shortest=shortest)
            for n, target in enumerate(SCRIPTS)
        ]
        for split, source, shortest in (("easy", "Start", 2), ("hard", "Far", 3))
    }
    write_suite(folder / "maze", SuiteInfo(name="maze"), graph, splits)
    maze = {"suite": folder / "maze", "max_steps": 6, "stop_on_loop": True, "out": runs, "progress": False}
    harness.run(Scripted, answer="title", conversation=True, count_blocked=True, revision="1", **maze)
    harness.run(Quitter, trials=3, revision="1", **maze)
    harness.run(["oracle", "betweenness"], **maze)
    for seed in (0, 1):
        harness.run("random", seed=seed, trials=10, **maze)
    edit_lines(
        run_of("betweenness", runs) / "episodes.jsonl", lambda games: [games.pop(n) for n in (-1, 0, 0)]
    )
