"""The thread that owns a local model. Questions join the batch between forward passes."""

import queue
import threading
from concurrent.futures import Future
from contextlib import suppress
from typing import Protocol

from harness.providers.question import Question
from harness.records import Reply

LINGER = 0.005  # seconds; games that were answered together come back together


class Request(Protocol):
    """A decoder's state for one question."""

    reply: Reply | None


class Decoder(Protocol):
    """Answers questions, a forward pass at a time."""

    def begin(self, question: Question) -> Request:
        """Take on a question. Raises if it can't be answered."""

    def advance(self, requests: list[Request]) -> None:
        """One forward pass over some of the requests. Sets `reply` on those that it finishes."""


class Worker:
    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder
        self._inbox: queue.SimpleQueue[tuple[Question, Future[Reply]] | None] = queue.SimpleQueue()
        self._active: dict[Request, Future[Reply]] = {}
        self._thread = threading.Thread(target=self._serve, daemon=True, name="local model")
        self._thread.start()

    def submit(self, question: Question) -> "Future[Reply]":
        future: Future[Reply] = Future()
        self._inbox.put((question, future))
        return future

    def stop(self) -> None:
        """Stop after the pass in progress: torch aborts a process that exits under one."""
        self._inbox.put(None)
        self._thread.join()

    def _serve(self) -> None:
        while self._admit():
            try:
                if waiting := [request for request in self._active if request.reply is None]:
                    self._decoder.advance(waiting)
            except Exception as error:
                for request in waiting:
                    self._active.pop(request).set_exception(error)
            for request in list(self._active):
                if request.reply is not None:
                    self._active.pop(request).set_result(request.reply)

    def _admit(self) -> bool:
        """Take in what has been asked since the last pass. False once stopped."""
        with suppress(queue.Empty):
            item = self._inbox.get(block=not self._active)
            while item is not None:
                question, future = item
                if future.set_running_or_notify_cancel():
                    try:
                        self._active[self._decoder.begin(question)] = future
                    except Exception as error:
                        future.set_exception(error)
                item = self._inbox.get(timeout=LINGER)
            return False
        return True
