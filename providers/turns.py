"""A conversation and its tools, as each API spells them. A model's own turn goes back as it came."""

import json
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from harness.providers.question import Message, Question, Tool
from harness.records import Reply, ToolCall

JSON = dict[str, Any]


def for_responses(question: Question, may_force: bool) -> JSON:
    """The messages and tools of a request to OpenAI's Responses API."""
    fields: JSON = {"input": [item for message in question.messages for item in _items(message)]}
    if question.tools:
        fields["tools"] = [{"type": "function", **tool._asdict(), "strict": False} for tool in question.tools]
        fields["tool_choice"] = _tool_choice(question, may_force)
        fields["parallel_tool_calls"] = False
    return fields


def _items(message: Message) -> list[JSON]:
    if message.role == "tool":
        return [{"type": "function_call_output", "call_id": message.call_id, "output": message.content}]
    items: list[JSON] = json.loads(message.raw) if message.raw else []
    if items and is_sealed(items):
        return items
    calls = [
        {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}
        for call in message.tool_calls
    ]
    return calls if calls and not message.content else [message.plain(), *calls]


def is_sealed(items: list[JSON]) -> bool:
    """Whether all reasoning in a turn is encrypted. The server stores nothing, so it takes back no other."""
    return all(item.get("encrypted_content") for item in items if item["type"] == "reasoning")


def for_messages(question: Question) -> JSON:
    """The messages and tools of a request to Anthropic's Messages API."""
    said = [message for message in question.messages if message.role != "system"]
    fields: JSON = {"messages": [message.plain() for message in said]}
    if question.goes_on:
        # The results of one turn's calls must share a message.
        sides = groupby(said, lambda message: "assistant" if message.role == "assistant" else "user")
        turns = [(role, [block for each in group for block in _blocks(each)]) for role, group in sides]
        # Nothing is cached without this. It stands on a block, since Bedrock and Vertex take it nowhere else.
        turns[-1][1][-1]["cache_control"] = {"type": "ephemeral"}
        fields["messages"] = [{"role": role, "content": blocks} for role, blocks in turns]
    if question.tools:
        fields["tools"] = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in question.tools
        ]
        # A forced call is rejected by new models, and by any that has a thinking budget.
        one_at_most = {"type": "auto", "disable_parallel_tool_use": True}
        fields["tool_choice"] = one_at_most if question.may_call else {"type": "none"}
    return fields


def _blocks(message: Message) -> list[JSON]:
    if message.role == "tool":
        return [{"type": "tool_result", "tool_use_id": message.call_id, "content": message.content}]
    blocks: list[JSON] = json.loads(message.raw or "[]") or [
        {"type": "text", "text": message.content},
        *(
            {"type": "tool_use", "id": call.id, "name": call.name, "input": arguments_of(call)}
            for call in message.tool_calls
        ),
    ]
    # The API writes blank text now and then, but takes none.
    return [block for block in blocks if block["type"] != "text" or block["text"].strip()]


def for_chat(question: Question, may_force: bool) -> JSON:
    """The messages and tools of a Chat Completions request."""
    fields: JSON = {
        "messages": [json.loads(each.raw) if each.raw else chat_message(each) for each in question.messages]
    }
    if question.tools:
        fields |= {"tools": chat_tools(question.tools), "tool_choice": _tool_choice(question, may_force)}
    return fields


def chat_tools(tools: Sequence[Tool]) -> list[JSON]:
    return [{"type": "function", "function": tool._asdict()} for tool in tools]


def chat_message(message: Message, parsed: bool = False) -> JSON:
    """A message for Chat Completions. A server takes a call's arguments as text, and a chat template `parsed`."""
    if message.role == "tool":
        return message.plain() | {"tool_call_id": message.call_id}
    calls = [
        {
            "id": call.id,
            "type": "function",
            "function": {"name": call.name, "arguments": arguments_of(call) if parsed else call.arguments},
        }
        for call in message.tool_calls
    ]
    return {**message.plain(), "tool_calls": calls} if calls else message.plain()


def _tool_choice(question: Question, may_force: bool) -> str:
    if question.options and may_force:
        return "required"
    return "auto" if question.may_call else "none"


def tool_call(call_id: object, name: object, arguments: object) -> ToolCall:
    text = arguments if isinstance(arguments, str) else json.dumps(arguments or {}, ensure_ascii=False)
    return ToolCall(id=str(call_id or ""), name=str(name or ""), arguments=text)


def arguments_of(call: ToolCall) -> JSON:
    """The call's arguments as a dict, which is empty where the model wrote no JSON object."""
    return next(_objects(call.arguments), {})


def fitted(question: Question, reply: Reply) -> Reply:
    """The reply with the calls that the question allows, and its raw turn only if that will be sent back."""
    calls, raw, text = reply.tool_calls, reply.raw, reply.text
    if calls and not question.tools:  # This is a gateway's way to enforce a schema.
        calls, raw = (), ""
    elif calls and text == calls[0].arguments:
        text = ""
    elif question.tools and not (calls or raw):  # No API stands between us and what the model wrote.
        calls = _written_calls(text, question.tools)
        text = "" if calls else text
    if not all(call.id for call in calls):
        # Some chat templates insist on nine letters and digits.
        ids = (f"c{len(question.messages):05}{place:03}" for place in range(len(calls)))
        calls, raw = tuple(call.replace(id=next(ids)) for call in calls), ""
    return reply.replace(text=text, tool_calls=calls, raw=raw if question.goes_on else "")


def _written_calls(text: str, tools: Sequence[Tool]) -> tuple[ToolCall, ...]:
    """The tool calls that a model wrote as JSON in its text. Other JSON is no call, even if it has a name."""
    return tuple(
        tool_call("", found["name"], found.get("arguments") or found.get("parameters"))
        for found in _objects(text.rpartition("</think>")[2])
        if any(found.get("name") == tool.name for tool in tools)
    )


def _objects(text: str) -> Iterator[JSON]:
    """Each JSON object in a text."""
    end = 0
    while (start := text.find("{", end)) >= 0:
        try:
            found, end = json.JSONDecoder(strict=False).raw_decode(text, start)
        except (ValueError, RecursionError):
            end = start + 1
        else:
            yield found
