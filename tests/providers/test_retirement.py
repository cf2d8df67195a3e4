"""A retired model is named as such, with its date and its successors, before anything is downloaded."""

import pytest

import harness
from harness.providers.retirement import Listing, advice, announced
from tests.support.mirror import Mirror
from tests.support.playing import APIS, play

PAST, FUTURE = "2020-01-02", "2999-01-02"


@pytest.mark.parametrize("model", APIS)
def test_an_unknown_model_gets_the_nearest_live_names(model, vendor):
    name = model.rpartition("/")[2]
    vendor.models = {"whisper-1": {}, f"{name}-2": {}, f"{name}-retire": {"shutdown_date": FUTURE}}
    vendor.fault = lambda *_: "retired"
    with pytest.raises(harness.InputError, match=rf"nearest live models: {name}-2, whisper-1\."):
        play(f"{model}-retired", vendor)


def test_a_mistyped_model_under_a_cap_is_not_asked_for_its_price(vendor):
    vendor.models = {"gpt-mini": {}}
    vendor.fault = lambda *_: "retired"
    with pytest.raises(harness.InputError, match=r"nearest live models: gpt-mini\."):
        play("openai/gpt-mnii-retired", vendor, max_cost=1)


@pytest.mark.parametrize(
    ("model", "listing"),
    [
        ("gpt-old", {"shutdown_date": PAST}),
        ("claude-old", {"lifecycle": "retired", "retires_at": f"{PAST}T00:00:00Z"}),
    ],
)
def test_a_retired_model_is_named_before_any_download_and_in_a_dry_run(
    model, listing, vendor, cli, monkeypatch
):
    vendor.models = {model: listing, f"{model}er": {"shutdown_date": FUTURE}, "new": {}}
    words = f"{model} was retired on {PAST}. The nearest live models: new."
    with Mirror() as mirror:
        monkeypatch.setenv("HARNESS_MIRROR", mirror.url)
        real = cli(f"run --model {model} --split hard")
    dry = cli(f"run --model {model} --suite foldoc --limit 1 --dry-run")
    assert (real.status, dry.status, mirror.requests, vendor.requests) == (2, 0, [], [])
    assert words in " ".join(real.err.split()) and words in " ".join(dry.err.split())


def test_a_model_that_is_served_past_its_date_plays(vendor):
    vendor.models = {"claude-old": {"lifecycle": "deprecated", "retires_at": PAST}}
    assert play("claude-old", vendor).complete


@pytest.mark.parametrize("flags", ["", "--dry-run"])
def test_without_a_key_the_sdk_gives_the_date(flags, cli):
    printed = cli(f"run --model gpt-5-mini --suite foldoc --limit 1 {flags}")
    assert "retired on 2026-12-11. The nearest live models: gpt-" in " ".join(printed.err.split())


@pytest.mark.parametrize(
    ("name", "ending", "day", "live"),
    [
        ("openai", "gpt-4o-mini", "2027-01-14", "gpt-6-luna"),
        ("anthropic", "claude-opus-4-5", "2027-01-22", "claude-opus-5-6"),
    ],
)
def test_the_sdks_lists_are_read(name, ending, day, live):
    known = announced(name)
    assert (known[ending].shutdown, known[live]) == (day, Listing())
    suggested = advice(ending, {}, known).partition("live models: ")[2].removesuffix(".").split(", ")
    assert [known[each] for each in suggested] == [Listing()] * 3
