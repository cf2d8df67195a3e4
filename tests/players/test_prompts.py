from pathlib import Path

import pytest

from harness.errors import InputError
from harness.players.prompts import Template
from tests.support.making import make_suite
from tests.support.playing import play

TEMPLATE = 'From {page} to {{ target }} – café, {steps_left} left {"a": 1}\n{visited}\n{links}\n'


def prompts(vendor):
    return [request["input"][0]["content"] for request in vendor.requests]


@pytest.fixture
def suite():
    return make_suite("s", {"A": ["{target} 100%"], "{target} 100%": ["A", "C"]}, [("A", "C")]).folder


def test_the_default_prompt_shows_what_the_benchmark_shows(vendor, suite):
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
        ("{target} {reasoning} {links}", "before"),
    ],
)
def test_a_template_that_cannot_work_is_refused(text, words):
    with pytest.raises(InputError) as refused:
        Template(text)
    assert words in str(refused.value)
