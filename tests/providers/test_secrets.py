"""A key reaches no file, name or message, and hiding it moves no other run's hash."""

import json
from pathlib import Path

import pytest

from harness.files import save
from harness.providers.secrets import safe_message, without_keys
from harness.store.folders import find_folders
from harness.store.kinds import GAMES
from tests.support.vendor import error

SECRET = "Zq7Lw0pXv3Nn8Rt5Yb2K"
RUN = "run --suite foldoc --split easy --limit 2 --max-steps 2 --concurrency 1 -m openai-compatible/m"
ROUTES = [
    {"api_key": SECRET},
    {"fallbacks": [{"api_key": SECRET}]},
    {"fallbacks": [[{"key": SECRET}]]},
    {"api_keys": [SECRET]},
    {"api_base": f"https://ada:{SECRET}@example.com/v1"},
    {"api_base": f"https://example.com/v1?version=2&key={SECRET}"},
    {"headers": {"Ocp-Apim-Subscription-Key": SECRET}},
    {"headers": {"Helicone-Auth": f"Bearer {SECRET}"}},
    {"headers": [["Authorization", f"Bearer {SECRET}"]]},
    {"headers": [{"name": "x-api-key", "value": SECRET}]},
    {"headers": [f"x-api-key: {SECRET}"]},
    {"config": json.dumps({"targets": [{"api_key": SECRET}]})},
    {"upstream": f"gsk_{SECRET}"},
]


def everything(printed):
    files = "".join(f"{path} {path.read_text()}" for path in Path("runs").rglob("*.json*"))
    return files + printed.out + printed.err


@pytest.mark.parametrize("body", ROUTES, ids=json.dumps)
def test_a_key_in_an_option_is_sent_and_never_shown(body, vendor, cli):
    echo = json.dumps(body)
    vendor.answer = lambda *_: f'{{"link": "1"}} {echo}'
    vendor.fault = lambda number, _: error(400, f"Rejected {echo}") if number > 3 else None
    printed = cli(RUN, "--base-url", vendor.url, "-o", f"extra_body={echo}")
    assert vendor.requests[-1].items() >= body.items()
    assert "Rejected" in printed.err
    assert SECRET not in everything(printed)


@pytest.mark.parametrize("url", ["{url}?key={key}", "{root}/{key}/v1", "http://{key}@{host}/v1"])
def test_a_key_in_the_base_url_is_never_shown(url, vendor, cli, monkeypatch):
    if "/{key}/" in url:  # Nothing else tells it from any other part of a path.
        monkeypatch.setenv("GATEWAY_API_KEY", SECRET)
    vendor.answer = lambda *_: f'{{"link": "1"}} {SECRET}'
    host = vendor.root.removeprefix("http://")
    printed = cli(RUN, "--base-url", url.format(url=vendor.url, root=vendor.root, host=host, key=SECRET))
    assert SECRET not in everything(printed)
    assert SECRET not in everything(
        cli(RUN, "--dry-run", "--json", "--base-url", f"{vendor.root}/sk-{SECRET}")
    )


@pytest.mark.parametrize(
    "flags",
    [
        ["-o", f'extra_body={{"api_key": "{SECRET}"'],
        ["-o", f"api_key:{SECRET}"],
        ["-m", f"vllm/https://ada:{SECRET}@example.com/m"],
        ["-m", f"https://example.com/v1?key={SECRET}"],
    ],
)
def test_a_key_in_a_mistake_is_never_shown(flags, vendor, cli):
    assert SECRET not in everything(cli(RUN, "--base-url", vendor.url, *flags))


def test_a_key_in_the_sdks_custom_headers_is_never_shown(vendor, cli, monkeypatch):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Gateway-Key: {SECRET}")
    vendor.answer = lambda *_: f'{{"link": "1"}} {SECRET}'
    assert SECRET not in everything(
        cli("run --suite foldoc --split easy --limit 1 --max-steps 1 -m gpt-6-luna")
    )


def test_a_run_whose_key_format_1_stored_is_not_paid_for_again(vendor, cli):
    body = {"fallbacks": [{"api_key": SECRET}]}
    arguments = ("--base-url", vendor.url, "-o", f"extra_body={json.dumps(body)}")
    cli(RUN, *arguments)
    [stored], calls = find_folders(Path("runs"), [GAMES]), len(vendor.requests)
    player = stored.run.player.replace(settings=stored.run.player.settings | {"extra_body": body})
    save(stored.run.replace(player=player).rehashed(), stored.path / "run.json")
    assert cli(RUN, *arguments).status == 0
    assert len(vendor.requests) == calls


def test_a_changed_key_is_the_same_run():
    assert without_keys({"a": [{"model": "m", "api_key": SECRET}]}) == {"a": [{"model": "m"}]}


@pytest.mark.parametrize(
    "settings",
    [
        {"sort_key": "title", "stop_token": "<|end|>", "max_tokens": 5, "auth": "none"},
        {"prompt_cache_key": "0123456789abcdef0123456789abcdef"},
        {"revision": "0123456789abcdef0123456789abcdef01234567"},
        {"tags": [{"key": "team", "value": "planning"}], "bias": [{"token": "Moon", "bias": 1}]},
        {"stop": ["key", "token"], "model": "sk-learn-baseline-2026"},
        {"stop": ["password", "END"], "system": "The secret: patience. Bearer bonds are links too."},
        {"api_base": "https://example.com/v1?api-version=2026-01-01", "config": '{"a":  [1]}'},
    ],
)
def test_settings_without_a_key_stay_as_they_are(settings):
    assert without_keys(settings) == settings


@pytest.mark.parametrize("piece", ["a", "a=", "://a", "Bearer ", "sk-"])
def test_a_huge_message_without_a_key_is_left_alone(piece):
    text = f"{piece} " * 20_000 + piece[0] * 200_000
    assert safe_message(text, ()) == text
