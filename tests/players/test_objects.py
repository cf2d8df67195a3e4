"""`harness.run` takes classes and instances, so that a notebook needs no file."""

import logging
import re
import threading
from pathlib import Path

import pytest

import harness
from tests.support.making import episodes

EASY = {"suite": "foldoc", "split": "easy", "limit": 2, "max_steps": 3, "progress": False}
CELL = """
import harness
PLACE = {place}
def helper(links): return {helper}
class Mine(harness.Player):
    def choose(self, turn): return helper(turn.links)
"""


def cell(place=0, helper="links[PLACE]"):
    """As a notebook makes a class: in no file."""
    exec(CELL.format(place=place, helper=helper), names := {"__name__": "__main__"})
    return names["Mine"]


def folder_of(model, **flags):
    return harness.run(model, **EASY, **flags).results[0].run


class Nth(harness.Provider):
    def __init__(self, place):
        self.place = place

    def ask(self, question):
        return harness.Reply(text=question.options[self.place])


def test_the_same_class_resumes_its_run():
    assert folder_of(cell()) == folder_of(cell())


@pytest.mark.parametrize("change", [{"place": -1}, {"helper": "max(links)"}])
def test_a_change_to_anything_that_a_class_reaches_is_a_new_run(change):
    assert folder_of(cell()) != folder_of(cell(**change))


def test_an_instance_is_told_by_its_state(cli):
    assert folder_of(Nth(0)) == folder_of(Nth(0)) != folder_of(Nth(-1))
    assert cli("verify runs").status == 0


class Keyed(harness.Provider):
    class Options(harness.Provider.Options):
        api_key: str = ""
        style: str | None = "plain"

    def ask(self, question):
        return harness.Reply(text=question.options[0])


@pytest.mark.parametrize(
    "change", [{"timeout": 5}, {"price_input": 1, "price_output": 4}, {"api_key": "sk-other-0123456789"}]
)
def test_an_option_that_cant_change_a_reply_leaves_an_instance_its_run(change):
    before = Keyed.Options(api_key="sk-first-0123456789")
    assert folder_of(Keyed("m", before)) == folder_of(Keyed("m", before.model_copy(update=change)))


def test_any_other_option_of_an_instance_makes_a_new_run():
    assert folder_of(Keyed("m")) != folder_of(Keyed("m", Keyed.Options(style=None)))


def test_what_cant_be_fingerprinted_is_resumed_only_by_its_revision():
    provider = Nth(0)
    provider.lock = threading.Lock()
    assert folder_of(provider) != folder_of(provider)
    assert (
        folder_of(provider, revision="a")
        == folder_of(provider, revision="a")
        != folder_of(provider, revision="b")
    )


def test_a_class_takes_options_and_an_instance_keeps_its_own():
    class Takes(harness.Player):
        class Options(harness.Player.Options):
            place: int = 0

        def choose(self, turn):
            return turn.links[self.options.place]

    assert harness.run(Takes, options={"place": -1}, **EASY).results[0].model == "Takes?place=-1"
    with pytest.raises(harness.InputError, match="pass the class"):
        harness.run(Takes(), options={"place": -1}, **EASY)


@pytest.mark.parametrize("model", [42, object, [None], harness.Player])
def test_any_other_object_is_refused(model):
    with pytest.raises(harness.InputError):
        harness.run(model, **EASY)


class Talks(harness.Player):
    async def choose(self, turn):
        said = turn.memory.setdefault("said", [{"role": "system", "content": "Be brief. " * 50}])
        said.append(
            {"role": "user", "content": f"On {turn.page}:\n" + "\n".join(f"- {t}" for t in turn.links)}
        )
        title = await turn.pick(said, turn.links)
        said.append({"role": "assistant", "content": title})
        return title


@pytest.mark.parametrize("model", ["gpt-5-mini", "claude-haiku-4-5"])
def test_messages_reach_the_vendor_and_show_prints_them(model, vendor, cli):
    harness.run(Talks, asks=model, **EASY | {"limit": 1})
    last = vendor.requests[-1]
    sent = last.get("input") or [{"role": "system", "content": last["system"]}, *last["messages"]]
    assert [message["role"] for message in sent] == ["system", *["user", "assistant"] * 2, "user"]
    shown = " ".join(cli("show --prompts").out.split())
    for message in sent:
        assert " ".join(message["content"].split()) in shown


@pytest.mark.parametrize(("model", "asks"), [("gpt-5-mini", None), (Talks, "gpt-5-mini")])
def test_what_was_sent_takes_little_room(model, asks, vendor):
    harness.run(model, asks=asks, **EASY | {"limit": 10, "max_steps": 30})
    kept = sum(
        len(call.model_dump_json()) for game in episodes("runs") for s in game.steps for call in s.calls
    )
    assert 0 < kept < 0.3 * next(Path("runs").glob("*/episodes.jsonl")).stat().st_size


def test_an_object_that_a_run_changes_is_told_the_revision_that_resumes_it(caplog, monkeypatch):
    class Counts(harness.Player):
        turns = 0

        def choose(self, turn):
            self.turns += 1
            return turn.links[0]

    monkeypatch.setattr(logging.getLogger("harness"), "propagate", True)
    player = Counts()
    folder = folder_of(player)
    assert folder_of(player, revision=re.search(r"revision='(\w+)'", caplog.text)[1]) == folder


def test_two_objects_cant_share_a_revision():
    with pytest.raises(harness.InputError, match="revision of its own"):
        harness.run([Nth(0), Nth(-1)], revision="a", **EASY)
