"""The one retry policy. It serves every adapter, so the SDKs' own retries are off."""

import random
from collections.abc import Awaitable, Callable

import tenacity

from harness.providers.failures import TransientError
from harness.records import Reply

FIRST_WAIT, LONGEST_WAIT = 0.25, 15.0  # Ten retries then span a rate limit's minute.
MOST_PATIENCE = 600.0  # A server that asks for a longer wait stops the run.


async def with_retries(
    attempt: Callable[[], Awaitable[Reply]], retries: int, sleep: Callable[[float], Awaitable[None]]
) -> Reply:
    """Make an attempt, and make it again after each failure that may pass."""
    retrying = tenacity.AsyncRetrying(
        retry=tenacity.retry_if_exception_type(TransientError),
        stop=tenacity.stop_after_attempt(retries + 1),
        wait=_wait,
        sleep=sleep,
        reraise=True,
    )
    return await retrying(attempt)


def _wait(state: tenacity.RetryCallState) -> float:
    """As long as the server asks, or else twice as long each time. Jitter keeps games from returning as one."""
    asked = getattr(state.outcome.exception() if state.outcome else None, "wait", None)
    backoff = tenacity.wait_exponential(FIRST_WAIT, LONGEST_WAIT)(state)
    return (backoff if asked is None else float(asked)) * random.uniform(1, 1.2)
