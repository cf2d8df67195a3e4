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
    errors: list[BaseException] = []

    def serve() -> None:
        try:
            loop.run_until_complete(task)
        except BaseException as error:
            errors.append(error)  # the task gives its traceback away only once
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
    if errors:
        raise errors[0]
    return task.result()
