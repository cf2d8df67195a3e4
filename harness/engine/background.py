"""Run a coroutine on a thread of its own.

That works inside a notebook's event loop, and leaves the caller free to draw progress and to catch Ctrl-C.
"""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from harness.errors import InputError
from harness.providers.failures import describe

Value = TypeVar("Value")

TICK = 0.2
GRACE = 0.8  # seconds for the work to wind down after Ctrl-C


class _DaemonExecutor(ThreadPoolExecutor):
    """A thread for each call. Unlike a pool's, one that never returns does not keep the process from ending."""

    def submit(self, call: Callable[..., Value], /, *arguments: Any, **keywords: Any) -> "Future[Value]":
        future: Future[Value] = Future()

        def work() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(call(*arguments, **keywords))
                except BaseException as error:  # A future can't hold StopIteration, and would never end.
                    future.set_exception(
                        RuntimeError(repr(error)) if isinstance(error, StopIteration) else error
                    )

        threading.Thread(target=work, daemon=True).start()
        return future


def run_in_background(
    work: Coroutine[Any, Any, Value],
    on_tick: Callable[[], None] = lambda: None,
    on_interrupt: Callable[[], None] = lambda: None,
) -> Value:
    """At Ctrl-C, the work goes on until `on_interrupt` returns, and is then cancelled."""
    loop = asyncio.new_event_loop()
    loop.set_default_executor(_DaemonExecutor())
    task = loop.create_task(work)
    done = threading.Event()

    def serve() -> None:
        while not task.done():
            # These leave the loop, but reach their task as well.
            with suppress(SystemExit, KeyboardInterrupt):
                loop.run_until_complete(asyncio.wait([task]))
        if left := asyncio.all_tasks(loop):
            for stray in left:
                stray.cancel()
            loop.run_until_complete(asyncio.wait(left, timeout=TICK))
        loop.run_until_complete(loop.shutdown_asyncgens())
        loop.close()
        done.set()

    threading.Thread(target=serve, daemon=True, name="harness").start()
    try:
        while not done.wait(TICK):
            on_tick()
    except BaseException as stop:
        if isinstance(stop, KeyboardInterrupt):
            with suppress(KeyboardInterrupt):
                on_interrupt()
        with suppress(RuntimeError):  # The loop has just closed.
            loop.call_soon_threadsafe(task.cancel)
        done.wait(GRACE)
        raise
    if isinstance(error := task.exception(), SystemExit):
        raise InputError(f"A plug-in raised {describe(error) or repr(error)}. Mend its code.")
    if error is not None:
        raise error
    return task.result()


async def first_of(*futures: "asyncio.Future[Any]") -> None:
    await asyncio.wait(futures, return_when=asyncio.FIRST_COMPLETED)
