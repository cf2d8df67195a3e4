import os
import shlex
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

from harness.calls import retry
from harness.cli.shell import invoke
from harness.suites import catalog
from tests.support.vendor import KEY, Vendor

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared" / "data"
HARNESS = [sys.executable, "-m", "harness"]
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
NOWHERE = "http://127.0.0.1:9"  # nothing listens on the discard port

needs_posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, terminals or a shell")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
os.environ.setdefault("OMP_NUM_THREADS", "1")  # test processes run side by side


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test has its own folder and cache, no real key, and no way to a vendor or a data host."""
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "ANTHROPIC_")) or name.endswith("_API_KEY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HARNESS_HOME", str(tmp_path / "home"))
    for name in ("HARNESS_MIRROR", "OPENAI_BASE_URL", "ANTHROPIC_BASE_URL"):
        monkeypatch.setenv(name, NOWHERE)
    monkeypatch.setattr(retry, "FIRST_WAIT", 0.001)


@pytest.fixture
def vendor(monkeypatch):
    """Answers for `gpt-...` and `claude-...`, and for any model that is given `vendor.url`."""
    with Vendor() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.root)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
        yield server


@pytest.fixture
def same_address(vendor, monkeypatch):
    """An endpoint is part of a run's hash, so the loopback vendor stands behind a fixed name, as its proxy."""
    monkeypatch.setenv("http_proxy", vendor.root)
    monkeypatch.setenv("OPENAI_BASE_URL", "http://vendor.invalid/v1")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://vendor.invalid")
    return vendor


class Printed(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Runs `cli("run --model oracle", path, ...)` in this process."""

    def run(command, *more):
        name, *arguments = shlex.split(command.replace(os.sep, "/"))  # To shlex, a backslash is an escape.
        capsys.readouterr()
        status = invoke(name, [*arguments, *map(str, more)])
        return Printed(status, *capsys.readouterr())

    return run


def shared(name):
    """A path among the third-party data, which is no part of the project."""
    if not (SHARED / name).exists():
        pytest.skip(f"needs the third-party data in ../shared/data/{name}")
    return SHARED / name


@pytest.fixture
def wikispeedia():
    """The real suite, installed."""
    return catalog.fetch("wikispeedia", shared("wikispeedia"))


@pytest.fixture(scope="session")
def foldoc():
    return catalog.open_suite("foldoc")
