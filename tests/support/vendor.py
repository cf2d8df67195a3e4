"""A loopback server for the three APIs. It rejects what the vendors reject, keeps a bill, and fails on demand."""

import asyncio
import base64
import itertools
import json
import re
import struct
import threading
import time
import zlib
from collections import Counter
from contextlib import suppress

from aiohttp import web

from tests.support.batches import Batches
from tests.support.turns import Rejected, add_turn, block_events, check_turns, last_text, may_call

KEY = "sk-test-0123456789abcdefghij"
INVALID = 'Hmm, {"link": "none"}'  # A model's own miss. Text with no answer in it would be the server's.
TEXTS = {"invalid": INVALID, "cut_off": "", "refused": "No.", "filtered": "", "spoiled": ""}
VERTEX = "/v1/projects/{project}/locations/{region}/publishers/anthropic/models/{model}:{verb:\\w+Predict}"
FIELDS = {
    "responses": {
        "model",
        "input",
        "include",
        "text",
        "reasoning",
        "max_output_tokens",
        "temperature",
        "top_p",
        "store",
        "service_tier",
        "tools",
        "tool_choice",
        "parallel_tool_calls",
    },
    "messages": {
        "model",
        "system",
        "messages",
        "max_tokens",
        "thinking",
        "output_config",
        "stream",
        "tools",
        "tool_choice",
    },
}


def error(status, message, headers=None, **fields):
    return web.json_response({"error": {"message": message, **fields}}, status=status, headers=headers)


def check_request(api, body):
    if unknown := set(body) - FIELDS.get(api, set(body)):
        raise Rejected(f"Unknown parameter: {unknown.pop()}")
    check_turns(api, body)
    if api == "responses":
        if body.get("store") is not False:
            raise Rejected("this server must not be asked to store")
        if body.get("temperature", 1) != 1 and body.get("reasoning", {}).get("effort") != "none":
            raise Rejected("Unsupported parameter: 'temperature'")
    if api == "messages":
        if "max_tokens" not in body:
            raise Rejected("max_tokens: Field required")
        if body["max_tokens"] > 21_333 and not body.get("stream"):
            raise Rejected("a call this long must stream")


def schema_of(api, body):
    if api == "messages":
        form = body.get("output_config", {}).get("format")
        if form and set(form) != {"type", "schema"}:
            raise Rejected("output_config.format: extra inputs")
    else:
        form = (
            body.get("text", {}).get("format")
            if api == "responses"
            else body.get("response_format", {}).get("json_schema")
        )
        if form and not (form["strict"] is True and re.fullmatch(r"[\w-]{1,64}", form["name"])):
            raise Rejected("the schema needs a name, and strict")
    if not form:
        return None
    schema = form["schema"]
    [(name, value)] = schema["properties"].items()
    if (
        schema["type"] != "object"
        or schema["required"] != [name]
        or schema["additionalProperties"] is not False
    ):
        raise Rejected("Invalid schema: not a closed object")
    enum = value.get("enum", [])
    if any(not isinstance(option, str) or re.search('["\n\0]', option) for option in enum):
        raise Rejected("Invalid schema: an enum value is not allowed")
    if len(enum) > 1000 or (len(enum) > 250 and sum(map(len, enum)) > 15_000):
        raise Rejected("Invalid schema: too many enum values")
    if api == "messages" and ("minimum" in value or len(json.dumps(schema)) > 3600 or len(enum) > 100):
        raise Rejected("The compiled grammar is too large, or the schema has a range")
    return schema


MOVE = {"properties": {"link": {"type": "string"}}}


def choose(prompt, schema):
    """The target if it is on offer, else a link that depends on the prompt alone."""
    draw = zlib.crc32(prompt.encode())
    links = re.findall(r"^(\d+)\. (.*)$", prompt, re.M) or [
        (t, t) for t in re.findall(r"^- (.*)$", prompt, re.M)
    ]
    target = re.search(r"^Target(?: page)?: (.*)$", prompt, re.M)
    answer = next((answer for answer, title in links if target and title == target[1]), None)
    name, value = next(iter(schema["properties"].items())) if schema else ("link", {})
    if options := value.get("enum"):
        return json.dumps({name: answer if answer in options else options[draw % len(options)]})
    if not schema and "JSON" not in prompt:
        return "I think that any link will do."
    if not schema and '"99"' in prompt:
        return '{"link": "99"}'
    answer = answer or (links[draw % len(links)][0] if links else "1")
    assert re.search(value.get("pattern", ""), answer)
    return json.dumps({name: int(answer) if value.get("type") == "integer" else answer})


class Vendor:
    """`fault(number, prompt)` may return the name of a failure, or a response, in place of a good reply."""

    def __init__(self, tls=None):
        self._tls = tls
        self.fault = lambda number, prompt: None
        self.answer = choose
        self.calls = lambda prompt: [("move", choose(prompt, MOVE))]
        self.delay = 0.0
        self.enforces = self.takes_schemas = True
        self.models, self.routes = {}, []  # A model's name has the other fields of its listing.
        self.requests, self.headers, self.times = [], [], []
        self.bill = Counter()
        self.active = self.most_active = 0

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        app = web.Application(client_max_size=1 << 24)
        app.router.add_post("/v1/{api:responses|messages|chat/completions}", self._post)
        app.router.add_post("/openai/v1/{api:responses}", self._post)
        app.router.add_post("/model/{model}/{verb:invoke|invoke-with-response-stream}", self._post)
        app.router.add_post(VERTEX, self._post)
        app.router.add_get("/v1/models{model:.*}", self._models)
        self.batches = Batches(app, self._post)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.01)
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        self.root = f"http{'s' * bool(self._tls)}://127.0.0.1:{self._runner.addresses[0][1]}"
        self.url = f"{self.root}/v1"
        return self

    async def _start(self):
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024, ssl_context=self._tls).start()

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def wait_for(self, requests):
        deadline = time.monotonic() + 120
        while len(self.requests) < requests:
            assert time.monotonic() < deadline, "the calls never came"
            time.sleep(0.001)

    async def _models(self, request):
        self.headers.append(request.headers)
        if "retired" in (model := request.match_info["model"].lstrip("/")):
            return error(404, f"model: {model}", code="model_not_found", type="not_found_error")
        entries = {name: {"id": name, **fields} for name, fields in self.models.items()}
        return web.json_response(entries.get(model) or {"data": [*entries.values()]})

    async def _post(self, request):
        api, body = request.match_info.get("api", "messages"), await request.json()
        self.routes.append((request.raw_path, await request.read()))
        if verb := request.match_info.get("verb"):  # A cloud has the model in the path.
            if "model" in body or not body.pop("anthropic_version", None):
                return error(400, "The body needs anthropic_version, and takes no model")
            body |= {"model": request.match_info["model"], "stream": "stream" in verb}
        if isinstance(body.get("input"), str):
            body["input"] = [{"role": "user", "content": body["input"]}]
        self.requests.append(body)
        self.headers.append(request.headers)
        self.times.append(time.monotonic())
        number = len(self.requests)
        prompt = last_text(body)
        try:
            check_request(api, body)
            schema = schema_of(api, body)
            if schema and not self.takes_schemas:
                raise Rejected("This response_format type is unavailable now")
        except Rejected as rejected:
            return error(400, str(rejected), type="invalid_request_error")
        self.active += 1
        self.most_active = max(self.most_active, self.active)
        try:
            fault = self.fault(number, prompt)
            if self.delay or fault == "hang":
                await asyncio.sleep(60 if fault == "hang" else self.delay)
        finally:
            self.active -= 1
        if isinstance(fault, web.Response):  # aiohttp sends a response only once, and a test may repeat it.
            return web.Response(body=fault.body, status=fault.status, headers=fault.headers)
        if fault == "pings":
            return await slowly(request, itertools.repeat(event({"type": "ping"})))
        if fault in UNBILLED:
            return UNBILLED[fault](request)
        text = self.answer(prompt, schema if self.enforces else None)
        text = TEXTS.get(fault, text)
        usage = {
            "input": len(prompt) // 4 + 40,
            "cached_input": 32,
            "cache_write": 8,
            "output": 30,
            "reasoning": 20,
        }
        self.bill.update(usage, calls=1)
        reply = BODIES[api](text, usage, fault) | {"model": f"{body['model']}-2026"}
        calls = self.calls(prompt) if may_call(body) and fault in (None, "slow_stream") else []
        add_turn(api, reply, calls, len(body.get("messages") or body["input"]))
        if "service_tier" in body:
            reply["service_tier"] = body["service_tier"]
        if verb == "invoke-with-response-stream":
            return web.Response(body=b"".join(map(aws_frame, stream_of(reply))))
        if fault == "slow_stream":
            return await slowly(request, map(event, stream_of(reply)))
        return events(*stream_of(reply)) if body.get("stream") else web.json_response(reply)


def cut(request):
    request.transport.abort()
    return web.Response()


SOON = {"retry-after-ms": "1"}
UNBILLED = {
    "429": lambda _: error(429, "Slow down", SOON, code="rate_limit_exceeded"),
    "500": lambda _: error(500, "Internal error", SOON),
    "502": lambda _: web.Response(status=502, text="<html><h1>Bad gateway</h1></html>", headers=SOON),
    "529": lambda _: error(529, "Overloaded", SOON, type="overloaded_error"),
    "grammar": lambda _: error(
        400, "Grammar compilation rate limit exceeded", SOON, type="invalid_request_error"
    ),
    "html": lambda _: web.Response(text="<html>Sign in to the Wi-Fi</html>", content_type="text/html"),
    "blank": lambda _: web.Response(text="  \n", content_type="application/json"),
    "error_body": lambda _: error(200, "Upstream failed", code=502),
    "cut": cut,
    "hang": cut,
    "quota": lambda _: error(429, "You exceeded your current quota", type="insufficient_quota"),
    "bad_key": lambda request: error(401, f"Incorrect API key provided: {KEY}", code="invalid_api_key"),
    "retired": lambda _: error(404, "The model does not exist", code="model_not_found"),
    "too_long": lambda _: error(400, "Maximum context length exceeded", code="context_length_exceeded"),
}


def responses_body(text, usage, fault):
    part = (
        {"type": "refusal", "refusal": text} if fault == "refused" else {"type": "output_text", "text": text}
    )
    aside = {"type": "output_text", "text": '{"link": "9999"}'}
    reason = {"cut_off": "max_output_tokens", "filtered": "content_filter"}.get(fault)
    return {
        "status": "incomplete" if reason else "failed" if fault == "spoiled" else "completed",
        "incomplete_details": {"reason": reason} if reason else None,
        "error": {"code": "server_error", "message": "Oops"} if fault == "spoiled" else None,
        "output": [
            {"type": "reasoning", "summary": []},
            {"type": "message", "phase": "commentary", "content": [aside]},
            {"type": "message", "phase": "final_answer", "content": [part]},
        ],
        "usage": {
            "input_tokens": usage["input"],
            "input_tokens_details": {
                "cached_tokens": usage["cached_input"],
                "cache_write_tokens": usage["cache_write"],
            },
            "output_tokens": usage["output"],
            "output_tokens_details": {"reasoning_tokens": usage["reasoning"]},
            "total_tokens": usage["input"] + usage["output"],
        },
    }


def messages_body(text, usage, fault):
    reasons = {"cut_off": "max_tokens", "filtered": "refusal", "spoiled": "schema_enforcement_failed"}
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "content": [
            {"type": "thinking", "thinking": "Hmm.", "signature": "x"},
            {"type": "text", "text": text},
        ],
        "stop_reason": reasons.get(fault, "end_turn"),
        "usage": {
            "input_tokens": usage["input"] - usage["cached_input"] - usage["cache_write"],
            "cache_read_input_tokens": usage["cached_input"],
            "cache_creation_input_tokens": usage["cache_write"],
            "output_tokens": usage["output"],
            "output_tokens_details": {"thinking_tokens": usage["reasoning"]},
        },
    }


def chat_body(text, usage, fault):
    """As Gemini counts: the reasoning shows only in the total."""
    reasons = {"cut_off": "length", "filtered": "content_filter", "spoiled": "insufficient_system_resource"}
    message = {"content": None, "refusal": text} if fault == "refused" else {"content": text or None}
    return {
        "choices": [{"message": message, "finish_reason": reasons.get(fault, "stop")}],
        "usage": {
            "prompt_tokens": usage["input"],
            "prompt_tokens_details": {
                "cached_tokens": usage["cached_input"],
                "cache_write_tokens": usage["cache_write"],
            },
            "completion_tokens": usage["output"] - usage["reasoning"],
            "total_tokens": usage["input"] + usage["output"],
        },
    }


BODIES = {"responses": responses_body, "messages": messages_body, "chat/completions": chat_body}


def stream_of(message):
    start = message | {"content": [], "stop_reason": None, "usage": message["usage"] | {"output_tokens": 1}}
    return (
        {"type": "message_start", "message": start},
        *(each for index, block in enumerate(message["content"]) for each in block_events(index, block)),
        {
            "type": "message_delta",
            "delta": {"stop_reason": message["stop_reason"]},
            "usage": message["usage"],
        },
        {"type": "message_stop"},
    )


def event(item):
    return f"event: {item['type']}\ndata: {json.dumps(item)}\n\n".encode()


def events(*items):
    return web.Response(body=b"".join(map(event, items)), content_type="text/event-stream")


def aws_frame(item):
    headers = b"".join(
        struct.pack(f"!B{len(name)}sBH{len(value)}s", len(name), name, 7, len(value), value)
        for name, value in [(b":event-type", b"chunk"), (b":message-type", b"event")]
    )
    payload = json.dumps({"bytes": base64.b64encode(json.dumps(item).encode()).decode()}).encode()
    sizes = struct.pack("!II", 16 + len(headers) + len(payload), len(headers))
    frame = sizes + struct.pack("!I", zlib.crc32(sizes)) + headers + payload
    return frame + struct.pack("!I", zlib.crc32(frame))


async def slowly(request, chunks):
    response = web.StreamResponse(headers={"content-type": "text/event-stream"})
    await response.prepare(request)
    with suppress(ConnectionError):
        for chunk in chunks:
            await response.write(chunk)
            await asyncio.sleep(0.25)
    return response
