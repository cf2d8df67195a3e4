"""The one retry policy. It serves every adapter, so the SDKs' own retries are off."""

import random
from collections.abc import Awaitable, Callable

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, stop_after_attempt

from harness.providers.failures import TransientError
from harness.records import Reply

FIRST_WAIT, LONGEST_WAIT = 0.25, 15.0  # ten retries then span a rate limit's minute
MOST_PATIENCE = 600.0  # a server that asks for a longer wait stops the run


async def with_retries(
    attempt: Callable[[], Awaitable[Reply]], retries: int, sleep: Callable[[float], Awaitable[None]]
) -> Reply:
    """Most calls need no retry, so tenacity, which leaves much garbage, only hears of the others."""
    try:
        return await attempt()
    except TransientError as error:
        first = [error]

    async def next_attempt() -> Reply:
        if first:
            raise first.pop()
        return await attempt()

    policy = AsyncRetrying(
        retry=retry_if_exception_type(TransientError),
        stop=stop_after_attempt(retries + 1),
        wait=_wait,
        sleep=sleep,
        reraise=True,
    )
    reply: Reply = await policy(next_attempt)
    return reply


def _wait(state: RetryCallState) -> float:
    """What the server asks for, or else twice the last wait. Jitter keeps games from returning as one."""
    error = state.outcome.exception() if state.outcome else None
    asked = error.wait if isinstance(error, TransientError) else None
    backoff = min(LONGEST_WAIT, FIRST_WAIT * 2.0 ** min(state.attempt_number - 1, 16))
    return (backoff if asked is None else asked) * random.uniform(1, 1.2)
