"""Checks that the stored calls of a game unpack, and that they are what the built-in LLM player sends."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from harness.calls.asking import WORDING, with_reminder
from harness.calls.conversation import Conversation
from harness.calls.transcript import MOST_BYTES, Transcript
from harness.errors import DamagedRecordError, InputError, VerificationError
from harness.game.replay import Decision
from harness.game.session import Observation
from harness.players.prompts import Prompter
from harness.providers.question import Message
from harness.records import Constraint, PlayerInfo, Reply, Step

# One of each wording. A run does not say which its prompts were written for, as a server may drop a schema.
CONSTRAINTS: tuple[Constraint, ...] = ("json_schema", "grammar", "none")


def replies_by_decision(
    prompter: Prompter, decisions: Sequence[Decision], replies: Sequence[Reply]
) -> Iterator[tuple[Decision, Sequence[Reply]]]:
    """Share out a step's replies. A peek ends at the first valid answer, and the move has the rest."""
    start = 0
    for peek in decisions[:-1]:
        tries = range(start + prompter.template.reasons, len(replies))
        end = next((place + 1 for place in tries if replies[place].status == "ok"), len(replies))
        yield peek, replies[start:end]
        start = end
    yield decisions[-1], replies[start:]


class PromptCheck:
    """The check of one game's calls. Give it every step, in order."""

    def __init__(self, player: PlayerInfo, keeps_calls: bool, lacks_text: bool = False) -> None:
        """A run `keeps_calls` whole, and a leaderboard does not. A prompt can't be made without its text."""
        self.player, self._keeps, self._lacks_text = player, keeps_calls, lacks_text
        self._transcript = Transcript()
        self._conversation = Conversation()

    @cached_property
    def prompters(self) -> list[Prompter]:
        """The player's prompter in each wording."""
        if not self.player.prompt:
            raise VerificationError("the player has no prompt")
        try:
            return [Prompter.of(self.player, each) for each in CONSTRAINTS]
        except InputError as error:
            raise VerificationError(str(error).partition(". ")[0]) from None

    def check(self, step: Step, decisions: Sequence[Decision]) -> None:
        if (step.calls or self._keeps) and len(step.calls) != len(step.replies):
            raise VerificationError(f"it has {len(step.calls)} calls, but {len(step.replies)} replies")
        if not (self._keeps or any(call.sent for call in step.calls)):
            return
        # No wording adds anything to a prompt that is scored.
        is_known = self.player.wording == WORDING or self.player.settings.get("answer") == "likelihood"
        is_ours = self.player.kind == "llm" and is_known and not self._lacks_text
        ours = replies_by_decision(self.prompters[0], decisions, step.replies) if is_ours else ()
        right = (
            call for decision, replies in ours for call in _calls(self.prompters, decision.seen, replies)
        )
        for number, (call, reply) in enumerate(zip(step.calls, step.replies, strict=True), 1):
            try:
                messages = self._transcript.unpack(call, reply, step.offered)
            except DamagedRecordError:
                raise VerificationError(f"what call {number} sent can't be unpacked") from None
            if sum(len(message.content) + len(message.raw) for message in messages) > MOST_BYTES:
                raise VerificationError(f"call {number} sent over {MOST_BYTES >> 20} MB")
            if is_ours:
                purpose, texts = next(right)
                if call.purpose != purpose or all(self._messages(text) != messages for text in texts):
                    raise VerificationError(
                        f"call {number} did not send the prompt that the player's template gives"
                    )
                if self.prompters[0].conversation and (purpose == "ask" or reply.status == "ok"):
                    self._conversation.keep(messages, reply)

    def _messages(self, text: str) -> list[Message]:
        return self._conversation.followed_by(self.prompters[0].messages(text))


def _calls(
    prompters: Sequence[Prompter], seen: Observation, replies: Sequence[Reply]
) -> Iterator[tuple[str, Iterator[str]]]:
    """For each reply: the purpose of its call, and the texts that it may have sent."""
    reasoning = None
    if prompters[0].template.reasons:
        yield "ask", (each.text(seen) for each in prompters)
        reasoning, replies = replies[0].text, replies[1:]
    yield "pick", (each.as_sent(seen, reasoning) for each in prompters)
    for reply in replies[:-1]:
        yield "re-ask", (with_reminder(each.as_sent(seen, reasoning), reply.status) for each in prompters)
