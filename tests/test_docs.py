"""The docs are run. `sh` and `python` blocks run in order, on loopback; `console` and `bash` ones are only parsed."""

import os
import re
import shlex
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
import typer

from harness.cli import COMMANDS
from scripts import write_commands
from tests.conftest import ROOT, needs_posix

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
RUNNERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}


def blocks(page, *kinds):
    return [(kind, text) for kind, text in BLOCK.findall(page.read_text()) if kind in kinds]


def pages_with(*kinds):
    return pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, *kinds)], ids=lambda p: p.name)


@needs_posix
@pages_with(*RUNNERS)
@pytest.mark.slow
def test_the_commands_run(page, vendor):
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "HF_HUB_OFFLINE": "1",
        "SERVER_URL": vendor.url,
        "HF_DATASETS_CACHE": str(Path("datasets-cache").absolute()),
    }
    for kind, text in blocks(page, *RUNNERS):
        done = subprocess.run([*RUNNERS[kind], text], capture_output=True, text=True, env=environment)
        assert done.returncode == 0, f"{text}\n{done.stdout}{done.stderr}"


def test_the_commands_that_need_a_network_have_real_flags():
    text = "".join(text for page in PAGES for _, text in blocks(page, "console", "bash")).replace("\\\n", "")
    lines = re.findall(r"(?:^|\$ |&& )harness (.*)", text, re.MULTILINE)
    assert len(lines) > 10
    for line in lines:
        name, *arguments = shlex.split(line, comments=True)
        command = typer.main.get_command(import_module(f"harness.cli.{name}").app)
        if hasattr(command, "commands"):
            command = command.commands[arguments.pop(0)]
        known = {flag for parameter in command.params for flag in parameter.opts}
        assert {word for word in arguments if word.startswith("-")} <= known, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", BLOCK.sub("", page.read_text())):
        name, _, anchor = target.partition("#")
        path = page.parent / name if name else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], target


def test_the_examples_are_shown_as_they_are():
    shown = [text for page in PAGES for _, text in blocks(page, "python", "py")]
    for name in ("my_provider.py", "planner.py"):
        assert (ROOT / "examples" / name).read_text() in shown


def test_the_page_on_commands_is_what_the_code_gives():
    assert write_commands.PAGE.read_text("utf-8") == write_commands.page(), "Run scripts/write_commands.py."


@pytest.mark.parametrize("name", COMMANDS)
def test_help_gives_a_switch_no_value(cli, name):
    printed = cli(f"{name} --help").out
    assert "--help" in printed
    assert "<bool>" not in printed
