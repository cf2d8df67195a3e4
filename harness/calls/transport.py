"""How a call gets to its provider."""

import asyncio
import inspect

from harness.providers.base import Provider
from harness.providers.failures import SetupError, TransientError, blocked, from_exception
from harness.providers.question import Question
from harness.records import Reply

ERROR_PAGES = ("<!doctype html", "<html")


class Transport:
    """Calls the provider in this process. A subclass takes another way."""

    def __init__(self, provider: Provider) -> None:
        self.provider = provider

    async def open(self) -> None:
        await self.provider.open()

    async def close(self) -> None:
        await self.provider.close()

    async def send(self, question: Question) -> Reply:
        """One attempt. Whatever goes wrong comes out as a `ProviderError`."""
        provider, limit = self.provider, self.provider.options.timeout
        try:
            async with asyncio.timeout(None if provider.in_process or provider.streams else limit):
                is_async = inspect.iscoroutinefunction(provider.ask)
                result = (
                    provider.ask(question) if is_async else await asyncio.to_thread(provider.ask, question)
                )
                reply: object = await result if inspect.isawaitable(result) else result
        except TimeoutError:
            raise TransientError(
                f"No reply in {limit:g} s; -o timeout sets that", maybe_billed=True
            ) from None
        except BaseException as error:  # An adapter may even call sys.exit().
            task = asyncio.current_task()
            if isinstance(error, GeneratorExit) or (task and task.cancelling()):
                raise
            raise from_exception(error) from None
        if not isinstance(reply, Reply):
            raise SetupError(
                f"The adapter returned {type(reply).__name__}. Return a harness.Reply.", maybe_billed=True
            )
        return self.usable(reply)

    def usable(self, reply: Reply) -> Reply:
        """The reply, unless it is the server's doing and not the model's. Then it raises."""
        start = reply.text.lstrip()[:20].lower()
        is_answer = reply.tool_calls or (start and not start.startswith(ERROR_PAGES))
        if reply.status == "blocked":
            raise blocked("as the adapter reports", reply.replace(status="fault"))
        if reply.status == "fault":
            cause = "The provider spoiled the reply"
        elif reply.status != "ok" or self.provider.in_process or is_answer:
            return reply
        else:
            cause = "The reply is an error page" if start else "The reply is blank"
        is_billed = reply.usage.input or reply.cost_usd
        raise TransientError(cause, maybe_billed=True, reply=reply if is_billed else None)
