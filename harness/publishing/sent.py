"""Does a game's record of what was sent unpack, and is it what the built-in LLM player sends?"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from harness.calls.asking import WORDING, with_reminder
from harness.calls.conversation import Conversation
from harness.calls.transcript import MOST_BYTES, Transcript
from harness.errors import DamagedRecordError, InputError
from harness.game.session import Observation
from harness.leaderboard.folder import Mismatch
from harness.players.prompts import Prompter, Template
from harness.providers.question import Message
from harness.records import Constraint, PlayerInfo, Reply, Step

# One of each wording. A run does not say which its prompts were written for, as a server may drop a schema.
CONSTRAINTS: tuple[Constraint, ...] = ("json_schema", "grammar", "none")


class Decision(NamedTuple):
    """A step has one for each peek, and one for its move."""

    seen: Observation
    replies: Sequence[Reply]


def decisions(player: PlayerInfo, views: Sequence[Observation], replies: Sequence[Reply]) -> list[Decision]:
    """Share out a step's replies. A peek ends at the first valid answer, and the move has the rest."""
    found, start = [], 0
    for seen in views[:-1]:
        tries = range(start + template_of(player).reasons, len(replies))
        end = next((place + 1 for place in tries if replies[place].status == "ok"), len(replies))
        found.append(Decision(seen, replies[start:end]))
        start = end
    return [*found, Decision(views[-1], replies[start:])]


class Sent:
    """Give it every step of a game, in order. A run of today's format `keeps` each call whole."""

    def __init__(self, player: PlayerInfo, keeps: bool, lacks_text: bool = False) -> None:
        self._lacks_text = lacks_text  # Without the pages' text, no prompt can be written again.
        self._player, self._keeps = player, keeps
        self._transcript = Transcript()
        self._conversation = Conversation()

    def check(self, step: Step, views: Sequence[Observation]) -> None:
        if (step.calls or self._keeps) and len(step.calls) != len(step.replies):
            raise Mismatch(f"it has {len(step.calls)} calls, but {len(step.replies)} replies")
        if not (self._keeps or any(call.sent for call in step.calls)):
            return
        is_ours = self._player.kind == "llm" and self._player.wording == WORDING and not self._lacks_text
        ours = decisions(self._player, views, step.replies) if is_ours else []
        right = (call for decision in ours for call in _calls(self._player, *decision))
        for number, (call, reply) in enumerate(zip(step.calls, step.replies, strict=True), 1):
            try:
                messages = self._transcript.unpack(call, reply, step.offered)
            except DamagedRecordError:
                raise Mismatch(f"what call {number} sent can't be unpacked") from None
            if sum(len(message.content) + len(message.raw) for message in messages) > MOST_BYTES:
                raise Mismatch(f"call {number} sent over {MOST_BYTES >> 20} MB")
            if is_ours:
                purpose, texts = next(right)
                if call.purpose != purpose or all(self._messages(text) != messages for text in texts):
                    raise Mismatch(f"call {number} did not send the prompt that the player's template gives")
                if self._player.settings.get("conversation") and (purpose == "ask" or reply.status == "ok"):
                    self._conversation.keep(messages, reply)

    def _messages(self, text: str) -> list[Message]:
        return self._conversation.followed_by(prompter_of(self._player, "none").messages(text))


def _calls(
    player: PlayerInfo, seen: Observation, replies: Sequence[Reply]
) -> Iterator[tuple[str, list[str]]]:
    """For each reply: the purpose of its call, and the texts that it may have sent."""
    template, reasoning = template_of(player), None
    prompters = [prompter_of(player, each) for each in CONSTRAINTS]
    if template.reasons:
        yield "ask", [prompter.text(seen) for prompter in prompters]
        reasoning, replies = replies[0].text, replies[1:]
    texts = [prompter.as_sent(seen, reasoning) for prompter in prompters]
    yield "pick", texts
    for reply in replies[:-1]:
        yield "re-ask", [with_reminder(text, reply.status) for text in texts]


def prompter_of(player: PlayerInfo, constraint: Constraint) -> Prompter:
    answer, conversation = player.settings.get("answer", "number"), bool(player.settings.get("conversation"))
    return Prompter(template_of(player), answer, constraint, player.system, conversation)


def template_of(player: PlayerInfo) -> Template:
    try:
        return _template(player.prompt or "")
    except InputError as error:
        raise Mismatch(str(error).partition(". ")[0]) from None


@lru_cache(maxsize=16)
def _template(text: str) -> Template:
    return Template(text, "the player's prompt", "likelihood")  # the answer that asks the least of a template
