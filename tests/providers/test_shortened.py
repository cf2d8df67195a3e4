"""A server that shortens prompts leaves its games pending, and a guess from token counts loses no game."""

import pytest
from aiohttp import web

from tests.support.making import episodes
from tests.support.playing import play

CONTEXT = 4096
LONG_GAMES = {"split": "hard", "limit": 3, "max_steps": 30, "conversation": True}


def tokens(messages):
    return sum(len(message["content"]) // 3 + 4 for message in messages)


def reply(usage):
    message = {"content": '{"link": "1"}'}
    return web.json_response({"choices": [{"message": message}], "usage": {"completion_tokens": 5, **usage}})


def test_a_server_that_drops_old_messages_leaves_its_games_pending(vendor):
    def drop(*_):
        kept = vendor.requests[-1]["messages"]
        while tokens(kept) > CONTEXT:
            kept = kept[1:]
        return reply({"prompt_tokens": tokens(kept)})

    vendor.fault = drop
    summary = play("ollama/m", vendor, **LONG_GAMES)
    assert summary.results[0].pending == 3 and "context length" in summary.notes[0]
    # A first drop may be too small to tell from the token count, but not a second.
    assert 3 <= sum(tokens(request["messages"]) > CONTEXT for request in vendor.requests) <= 6


@pytest.mark.parametrize("reports_cache", [True, False])
def test_a_server_that_leaves_cached_tokens_out_plays_normal_games(reports_cache, vendor):
    def count_the_new(*_):
        *cached, new = vendor.requests[-1]["messages"]
        details = {"prompt_tokens_details": {"cached_tokens": tokens(cached)}} if reports_cache else {}
        return reply({"prompt_tokens": tokens([new]), **details})

    vendor.fault = count_the_new
    assert play("vllm/m", vendor, **LONG_GAMES).complete
    assert [game.outcome for game in episodes("runs")] == ["step_limit"] * 3
