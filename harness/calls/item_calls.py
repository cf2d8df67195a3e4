"""One item's calls to the provider. They keep every failure from the player."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any, TypeVar

from harness.calls.caller import Caller, Pending
from harness.providers.question import Question
from harness.records import Constraint, Key, Reply

Value = TypeVar("Value")


class ItemCalls:
    """The `Model` that an item of a run gets.

    A call that fails never returns, so no `except` can make a move of it: the engine drops the item.
    Each call is a task of its own, so a paid reply is journalled even if the player stops waiting for it.
    """

    def __init__(self, caller: Caller, key: Key, constraint: Constraint) -> None:
        self._caller, self._key = caller, key
        self.name = ":".join(map(str, key))
        self.constraint: Constraint = constraint
        self.failure: asyncio.Future[BaseException] = asyncio.get_running_loop().create_future()
        self._calls: set[asyncio.Task[Any]] = set()
        self._is_closed = False

    @property
    def is_busy(self) -> bool:
        return bool(self._calls)

    async def call(self, question: Question) -> Reply:
        return await self._start(partial(self._caller.ask, self._key, question))

    async def confirm(self) -> None:
        await self._start(partial(self._caller.confirm, self._key))

    async def close(self) -> None:
        """Take no more calls, and let those in flight land."""
        self._is_closed = True
        if self._calls:
            await asyncio.wait(self._calls)

    def cancel(self) -> None:
        for call in self._calls:
            call.cancel()

    def _start(self, call: Callable[[], Coroutine[Any, Any, Value]]) -> "asyncio.Future[Value]":
        result: asyncio.Future[Value] = asyncio.get_running_loop().create_future()
        if not (self._is_closed or self.failure.done()):
            task = asyncio.create_task(call())
            self._calls.add(task)
            task.add_done_callback(partial(self._ended, result))
        return result

    def _ended(self, result: "asyncio.Future[Value]", call: "asyncio.Task[Value]") -> None:
        self._calls.remove(call)
        error = Pending() if call.cancelled() else call.exception()
        if self.failure.done():
            return
        if error is not None:
            self.failure.set_result(error)
        elif not result.done():
            result.set_result(call.result())
