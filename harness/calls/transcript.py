"""What the calls of a game sent, in little room.

A prompt mostly repeats the call before it and the links on offer, which are stored anyway. So its new
messages are deflated with those as the dictionary. What goes into that dictionary is part of the format.

Opening messages that the last call had too are only counted. A count that is too large for that call is of
the longest call so far, so that a question on the side does not make a conversation repeat itself.
"""

import base64
import json
import zlib
from collections.abc import Sequence

from harness.calls.asking import Exchange
from harness.errors import DamagedRecordError
from harness.providers.question import Message, numbered
from harness.records import Call, Reply

MOST_BYTES = 64 << 20  # of one call, unpacked


class Transcript:
    """Packs or unpacks what the calls of one game sent. Give it every call, in order."""

    def __init__(self) -> None:
        self._messages: Sequence[Message] = ()
        self._longest: Sequence[Message] = ()
        self._recent: list[str] = []

    def pack(self, exchange: Exchange, offered: Sequence[str]) -> Call:
        messages = exchange.question.messages
        if (kept := _shared(messages, self._longest)) <= len(self._messages):
            kept = _shared(messages, self._messages)
        packer = zlib.compressobj(wbits=-zlib.MAX_WBITS, zdict=self._dictionary(offered))
        packed = packer.compress(_encoded([each.stored() for each in messages[kept:]])) + packer.flush()
        self._advance(messages, exchange.reply)
        return Call(purpose=exchange.purpose, kept=kept, sent=base64.b64encode(packed).decode())

    def unpack(self, call: Call, reply: Reply, offered: Sequence[str]) -> Sequence[Message]:
        try:
            unpacker = zlib.decompressobj(-zlib.MAX_WBITS, self._dictionary(offered))
            fresh = json.loads(unpacker.decompress(base64.b64decode(call.sent), MOST_BYTES))
            earlier = self._messages if call.kept <= len(self._messages) else self._longest
            self._advance([*earlier[: call.kept], *map(Message.restored, fresh)], reply)
        except (ValueError, TypeError, LookupError, RecursionError, zlib.error):
            raise DamagedRecordError(
                "What a call sent can't be unpacked. Restore the run from a copy."
            ) from None
        return self._messages

    def _advance(self, messages: Sequence[Message], reply: Reply) -> None:
        self._messages, self._recent = messages, [messages[-1].content, reply.text, reply.raw]
        self._longest = max(messages, self._longest, key=len)

    def _dictionary(self, offered: Sequence[str]) -> bytes:
        return _encoded([*self._recent, "\n- ".join(offered), numbered(offered)])


def _shared(messages: Sequence[Message], earlier: Sequence[Message]) -> int:
    count = 0
    while count < min(len(messages), len(earlier)) and messages[count] == earlier[count]:
        count += 1
    return count


def _encoded(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode(errors="replace")
