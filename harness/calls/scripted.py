"""A stand-in for a model, which gives replies that are known already."""

from collections.abc import Iterable

from harness.calls.asking import judged
from harness.providers.question import Question
from harness.records import Constraint, Reply


class OutOfReplies(BaseException):
    """The script has ended. It is no `Exception`, so that no player takes it for a failure of its own."""


class ScriptedModel:
    """Gives its replies in order, and keeps the questions. It serves pending games, saved games and the dry run."""

    name = ""

    def __init__(
        self, replies: Iterable[Reply], constraint: Constraint, confirms_losses: bool = False
    ) -> None:
        self.constraint: Constraint = constraint
        self.questions: list[Question] = []
        self._replies, self._confirms_losses = iter(replies), confirms_losses

    async def call(self, question: Question) -> Reply:
        self.questions.append(question)
        reply = next(self._replies, None)
        if reply is None:
            raise OutOfReplies
        return judged(question, reply if question.options else reply.replace(constraint=None))

    async def confirm(self) -> None:
        if not self._confirms_losses:
            raise OutOfReplies
