"""The least that calling a model can cost: the same request again and again, through the openai SDK.

usage: python benchmarks/bare_loop.py REQUEST_JSON AT_ONCE STEPS
"""

import asyncio
import json
import sys

import openai


async def main(request: str, at_once: str, steps: str) -> None:
    body = json.loads(request)

    async def game(client: openai.AsyncOpenAI) -> None:
        for _ in range(int(steps)):
            json.loads((await client.responses.create(**body)).output_text)

    async with openai.AsyncOpenAI(max_retries=0) as client:
        await asyncio.gather(*(game(client) for _ in range(int(at_once))))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
