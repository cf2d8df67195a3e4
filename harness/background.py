"""Run a coroutine on a thread of its own.

That works inside a notebook's event loop, and leaves the caller free to draw progress and to catch Ctrl-C.
"""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

Value = TypeVar("Value")

TICK = 0.2
GRACE = 0.8  # seconds for the work to wind down after Ctrl-C
THREADS = 1024  # made on demand: each call of an adapter that is not async takes one


def run_in_background(work: Coroutine[Any, Any, Value], on_tick: Callable[[], None] = lambda: None) -> Value:
    loop = asyncio.new_event_loop()
    loop.set_default_executor(ThreadPoolExecutor(THREADS))
    task = loop.create_task(work)
    done = threading.Event()

    def serve() -> None:
        with suppress(BaseException):  # the task keeps it for the caller
            loop.run_until_complete(task)
        loop.run_until_complete(loop.shutdown_asyncgens())
        loop.close()
        done.set()

    threading.Thread(target=serve, daemon=True, name="harness").start()
    try:
        while not done.wait(TICK):
            on_tick()
    except BaseException:
        with suppress(RuntimeError):  # the loop has just closed
            loop.call_soon_threadsafe(task.cancel)
        done.wait(GRACE)
        raise
    return task.result()
