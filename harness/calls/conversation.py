"""The one conversation of a game."""

from collections.abc import Sequence
from dataclasses import replace

from harness.errors import InputError
from harness.providers.question import Message, Question, Tool
from harness.records import Reply

SILENCE = "(no reply)"  # No vendor takes an empty message.
UNANSWERED = "This call was not carried out."


class Conversation:
    """The messages so far. They only grow, so that a cache can keep them. A try that named no option is left out."""

    def __init__(self) -> None:
        self.messages: Sequence[Message] = ()
        self._tools: tuple[Tool, ...] = ()
        self._tokens = 0

    def continued_by(self, question: Question) -> Question:
        """The question with the messages so far. Its tools must be theirs: Claude binds its thinking to them."""
        if self.messages and question.tools != self._tools:
            raise InputError(
                "The player changed its tools within a conversation. Pass the same `tools` to every question "
                "that has conversation=True, from the first."
            )
        self._tools = question.tools
        return replace(question, tokens_before=self._tokens).saying(self.followed_by(question.messages))

    def followed_by(self, new: Sequence[Message]) -> list[Message]:
        """The messages of the next call.

        The system message is that of the first call. After a call of a tool, what is said next is its result.
        """
        if not self.messages:
            return list(new)
        first, *rest = (message for message in new if message.role != "system")
        results = [Message("tool", UNANSWERED, call_id=call.id) for call in self.messages[-1].tool_calls]
        if results and first.role == "user":
            first = results.pop()._replace(content=first.content)
        return [*self.messages, *results, first, *rest]

    def keep(self, sent: Sequence[Message], reply: Reply) -> None:
        if list(sent[: len(self.messages)]) != list(self.messages):
            raise InputError(
                "The player put two questions to its conversation at once. Await one before it asks the next."
            )
        self.messages = [*sent, turn_of(reply)]
        self._tokens = reply.usage.input or 0


def turn_of(reply: Reply) -> Message:
    """A reply as the message that later calls send back."""
    if reply.status == "ok" and (reply.text.strip() or reply.tool_calls):
        return Message("assistant", reply.text, reply.raw, reply.tool_calls)
    # A turn that broke off may hold half a thought or half a call, which no vendor takes back.
    return Message("assistant", reply.text.strip() or SILENCE)
