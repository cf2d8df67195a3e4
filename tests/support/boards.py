"""A small suite with awkward titles, some runs on it, and ways to edit what was stored."""

import gzip
import json
import re
import shutil
from functools import cache
from pathlib import Path

import pytest

from harness.cli.shell import invoke
from harness.store.folders import find_folders
from harness.store.kinds import GAMES
from tests.support.making import make_suite
from tests.support.vendor import KEY, Vendor

MARKUP = '</script><img src=x onerror="console.error(1)">'
MODEL = "openai-compatible/<b>$x^$|[a](b)\x1b[31m模型"
PAGES = [MARKUP, "=1+1", "São Paulo", *(f"Page {n}" for n in range(3, 16))]
LINKS = {page: [PAGES[(n + hop) % 16] for hop in (1, -1, -2, -3)] for n, page in enumerate(PAGES)}
PAIRS = [(PAGES[n], PAGES[(n + 3) % 16]) for n in range(12)]
RULES = ["--max-steps", "5", "--max-links", "3"]


@pytest.fixture(scope="session")
def played(tmp_path_factory):
    """The suite `ring`; `runs` of two baselines and two models; `probes`; and `site`, of them all."""
    return _play(tmp_path_factory.getbasetemp() / "played")


@cache  # each module that imports a fixture gets one of its own
def _play(folder):
    make_suite(folder / "ring", LINKS, PAIRS)
    suite = ["--suite", str(folder / "ring")]
    with Vendor() as vendor, pytest.MonkeyPatch.context() as patch:
        patch.setenv("HARNESS_HOME", str(folder / "home"))
        patch.setenv("OPENAI_BASE_URL", vendor.url)
        patch.setenv("OPENAI_API_KEY", KEY)
        vendor.fault = lambda _, prompt: (
            "invalid" if re.search(r"Target page: Page 5\nCurrent page: São Paulo", prompt) else None
        )
        own = f"{MODEL}?base_url={vendor.url}&answer=title&prompt=step-by-step"
        models = [f"--model={model}" for model in ("oracle", "random", "gpt-5-mini", own)]
        assert invoke("run", [*models, *suite, *RULES, "--out", str(folder / "runs")]) == 0
        assert (
            invoke("probe", ["--model=gpt-5-mini", *suite, "--size=8", "--out", str(folder / "probes")]) == 0
        )
        inputs = [str(folder / name) for name in ("runs", "probes")]
        assert invoke("leaderboard", [*inputs, "--out", str(folder / "site")]) == 0
    return folder


@pytest.fixture
def copies(played, tmp_path):
    """Of all that, in the test's own folder."""
    shutil.copytree(played, tmp_path, dirs_exist_ok=True)


def run_of(label, folder="runs"):
    return next(
        stored.path for stored in find_folders(Path(folder), [GAMES]) if stored.run.label.startswith(label)
    )


def rows_of(site="site", board=0):
    rows = json.loads(Path(site, "leaderboard.json").read_bytes())["boards"][board]["rows"]
    return {row["model"]: row for row in rows}


def edit_json(path, change):
    contents = json.loads(Path(path).read_bytes())
    change(contents)
    Path(path).write_text(json.dumps(contents))


def edit_lines(path, change):
    """`change` gets the rows in task order."""
    opener = gzip.open if str(path).endswith(".gz") else open
    with opener(path, "rb") as file:
        rows = sorted(map(json.loads, file), key=lambda row: row.get("task_id") or row["id"])
    change(rows)
    with opener(path, "wb") as file:
        file.writelines(json.dumps(row).encode() + b"\n" for row in rows)


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in Path(folder).rglob("*") if p.is_file()}
