"""The same game for inspect-ai. It runs in an environment of its own, so it gets the graph as JSON."""

import json
import random
from pathlib import Path
from typing import Any

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import GenerateConfig, ResponseSchema, get_model
from inspect_ai.scorer import exact
from inspect_ai.solver import solver


def wikirace(games: str, steps: int) -> Any:
    data = json.loads(Path(games).read_text())

    async def solve(state: Any, _: Any) -> Any:
        path, target = [state.input_text], state.target.text
        while len(path) <= steps and path[-1] != target:
            links = data["links"][path[-1]]
            if len(links) > 50:
                links = sorted(links, key=lambda title: data["distances"][target][data["ids"][title]])[:50]
                random.Random(len(path)).shuffle(links)
            listing = "\n".join(f"{number}. {title}" for number, title in enumerate(links, 1))
            prompt = data["prompt"].format(
                max_steps=steps, target=target, page=path[-1], links=listing, visited=" -> ".join(path)
            )
            link = {"type": "string", "enum": [str(number + 1) for number in range(len(links))]}
            schema = {
                "type": "object",
                "properties": {"link": link},
                "required": ["link"],
                "additionalProperties": False,
            }
            config = GenerateConfig(
                response_schema=ResponseSchema(name="choice", json_schema=schema, strict=True)
            )
            reply = await get_model().generate(prompt, config=config)
            path.append(links[int(json.loads(reply.completion)["link"]) - 1])
        state.output.completion = path[-1]
        return state

    def race() -> Any:
        return solve

    samples = [Sample(input=source, target=target) for source, target in data["pairs"]]
    return Task(dataset=samples, solver=solver(race)(), scorer=exact())


@task  # type: ignore[untyped-decorator]
def race_task(games: str, steps: int) -> Any:
    return wikirace(games, steps)
