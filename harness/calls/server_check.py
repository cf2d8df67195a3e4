"""Find out whether a server enforces schemas, by asking for an answer that the schema forbids."""

from contextlib import suppress

from harness.calls.caller import Caller
from harness.providers.failures import PromptError, TransientError
from harness.providers.question import Question
from harness.records import EpisodeKey, ServerCheck

KEY: EpisodeKey = ("", "server check", 0)
QUESTION = Question('Reply with exactly this JSON and nothing else: {"link": "99"}', ("1", "2"))
MOST_CALLS = 2


async def check_server(caller: Caller) -> ServerCheck:
    account = caller.journal.accounts[KEY]
    left = MOST_CALLS - len(account.replies) - account.lost_calls
    if left > 0 and not account.answers:
        # A server that fails here gets its retries in the games.
        with suppress(TransientError, PromptError):
            await caller.fetch(KEY, QUESTION, retries=left - 1)
    told = [reply for reply in account.replies if reply.status in ("ok", "invalid") and reply.text.strip()]
    enforced = told[-1].constraint == "json_schema" if told else None
    return ServerCheck(enforced=enforced, replies=tuple(account.replies), lost_calls=account.lost_calls)
