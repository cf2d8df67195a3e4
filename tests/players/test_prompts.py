import json
import re
from pathlib import Path

import pytest

from harness.errors import InputError
from harness.game.session import Follow, Observation, PeekAt
from harness.players.prompts import Prompter, Template
from harness.providers.question import Dialect, Question
from tests.support.making import episodes, make_suite
from tests.support.playing import play

TEMPLATE = 'From {page} to {{ target }} – café, {steps_left} left {"a": 1}\n{visited}\n{links}\n'


def prompts(vendor):
    return [request["input"][0]["content"] for request in vendor.requests]


@pytest.fixture
def suite():
    return make_suite("s", {"A": ["{target} 100%"], "{target} 100%": ["A", "C"]}, [("A", "C")]).folder


def test_the_default_prompt_shows_the_position(vendor, suite):
    play("gpt-5-mini", vendor, suite=suite)
    for part in (
        "Target page: C\n",
        "Current page: {target} 100%\n",
        "\n1. A\n2. C\n",
        "so far: A -> {target} 100%\n",
    ):
        assert part in prompts(vendor)[1]


def test_a_template_is_one_run_however_it_is_saved(vendor, suite):
    for encoding, newline in [
        ("utf-8", "\n"),
        ("utf-8-sig", "\r\n"),
        ("utf-16", "\r\n"),
        ("cp1252", "\r"),
    ]:
        Path("mine.txt").write_text(TEMPLATE, encoding=encoding, newline=newline)
        [result] = play("gpt-5-mini", vendor, suite=suite, prompt=Path("mine.txt").resolve()).results
    assert result.model == "gpt-5-mini?prompt=mine.txt" and len(list(Path("runs").iterdir())) == 1
    assert prompts(vendor)[0].startswith(
        'From A to C – café, 3 left {"a": 1}\nA\n1. {target} 100%\n\nReply with its number'
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("{target} {link}", "unknown placeholder {link}"),
        ("{target}", "{links}"),
        ("{target} {links} {links_from_0}", "two ways"),
        ("{target} {reasoning} {links}", "before"),
    ],
)
def test_a_template_that_cannot_work_is_refused(text, words):
    with pytest.raises(InputError) as refused:
        Template(text)
    assert words in str(refused.value)


def test_the_benchmarks_prompt_counts_from_0_and_tells_of_no_limit(cli, vendor, suite):
    play("gpt-5-mini", vendor, suite=suite, prompt="benchmark")
    system, user = vendor.requests[1]["input"]
    assert "WikiRace" in system["content"] and "\n" not in system["content"]
    assert user["content"] == (
        "Current page: {target} 100%\nTarget page: C\n\nPages visited so far: A -> {target} 100%\n\n"
        "Links on the current page:\n0. A\n1. C\n\nWhich link brings you closer to the target? "
        'The numbers go from 0 to 1.\n\nReply with its number, as JSON and nothing else: {"link": "NUMBER"}'
    )
    [game] = episodes("runs")
    assert game.won and [(step.choice, step.replies[0].text) for step in game.steps] == [
        (1, '{"link": "0"}'),
        (2, '{"link": "1"}'),
    ]
    assert cli("verify runs").status == 0
    assert "links: 0. A, 1. C" in cli("show runs --links").out
    assert cli("export runs --out chat.jsonl").status == 0
    last = json.loads(Path("chat.jsonl").read_text().splitlines()[-1])["messages"]
    assert [each["content"] for each in last] == [system["content"], user["content"], '{"link": "1"}']


def test_the_benchmarks_prompt_states_no_range_for_titles(vendor, suite):
    play("gpt-5-mini", vendor, suite=suite, prompt="benchmark", answer="title")
    assert episodes("runs")[0].won
    assert "number" not in vendor.requests[0]["input"][1]["content"]


@pytest.mark.parametrize("peeks", [0, 1])
def test_many_links_from_0_keep_their_schema_and_their_meaning(peeks):
    seen = Observation(("A",), "Z", tuple(f"P{n}" for n in range(120)), 30, peeks_left=peeks)
    prompter = Prompter(Template("{target} {links_from_0} up to {last_number}"), "number", "json_schema")
    question = Question("", prompter.options(seen))
    pattern = re.compile(question.schema()["properties"]["link"]["pattern"])
    tried = [f"{word}{n}" for word in ("", "peek ") for n in range(130)]
    assert tuple(filter(pattern.search, tried)) == question.options
    assert prompter.action(seen, "0") == Follow(1) and prompter.text(seen).endswith("up to 119")
    if peeks:
        assert prompter.action(seen, "peek 0") == PeekAt(1)
    else:
        bounded = question.schema(Dialect(many_numbers="range"))["properties"]["link"]
        assert (bounded["minimum"], bounded["maximum"]) == (0, 119)
