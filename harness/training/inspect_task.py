"""The task `harness/wikirace` for Inspect. Inspect makes the calls, and a run's own loop plays the game."""

import asyncio
from typing import Any

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import (
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageUser,
    GenerateConfig,
    ModelOutput,
    ResponseSchema,
    get_model,
)
from inspect_ai.scorer import Score, Target, accuracy, grouped, scorer, stderr
from inspect_ai.solver import Generate, TaskState, solver
from inspect_ai.util import registry_info

from harness.calls.asking import judged, with_instruction
from harness.calls.caller import CHECK_QUESTION, CONTROL_QUESTION
from harness.calls.outages import is_error_message
from harness.errors import InputError
from harness.players.llm import LLM, LLMOptions
from harness.players.settings import options_of
from harness.providers.question import Question
from harness.records import Constraint, Reply
from harness.training.pool import Pool, Start
from harness.work.playing import Playing

NAME = "harness/wikirace"
ROLES = {"system": ChatMessageSystem, "user": ChatMessageUser, "assistant": ChatMessageAssistant}
STATUSES = {"max_tokens": "cut_off", "content_filter": "blocked"}
CONTROL_TRIES = 3
KEPT = {"outcome", "path", "shortest", "revisits"}  # of an episode, in a sample's score


class _Model:
    """Inspect's model, for one sample. A call that fails is that sample's error, and never a lost game."""

    name = ""

    def __init__(self, state: TaskState, constraint: Constraint) -> None:
        self._state, self.constraint = state, constraint
        self._enforced: bool | None = None

    async def call(self, question: Question) -> Reply:
        reply, output = await self._generate(question)
        text, status = reply.text, reply.status
        is_blank = status in ("ok", "invalid") and not text.strip()
        is_error = question.answer_in(reply) is None and is_error_message(text, question.prompt)
        if is_blank or is_error or output.stop_reason in ("content_filter", "model_length"):
            raise RuntimeError(f"The model gave no reply ({output.stop_reason}): {text or 'blank'}")
        if status == "invalid" and self._schema(question) and await self._enforces_schemas():
            raise RuntimeError(f"The model gave no reply, since this breaks an enforced schema: {text}")
        self._state.messages += [ChatMessageUser(content=question.messages[-1].content), output.message]
        self._state.output = output
        return reply

    async def confirm(self) -> None:
        for _ in range(CONTROL_TRIES):
            reply, _output = await self._generate(with_instruction(CONTROL_QUESTION, self.constraint))
            if reply.status == "ok" or "moon" in reply.text.lower():
                return
        raise RuntimeError(f"The model gave no reply, even to a control question: {reply.text or 'blank'}")

    async def _enforces_schemas(self) -> bool:
        """Find out by asking for an answer that the schema forbids. A reply that is neither shows nothing."""
        for _ in range(CONTROL_TRIES):
            if self._enforced is None:
                reply, _output = await self._generate(CHECK_QUESTION)
                if reply.status == "ok" or "99" in reply.text:
                    self._enforced = reply.status == "ok" and reply.text.lstrip().startswith("{")
        return bool(self._enforced)

    async def _generate(self, question: Question) -> tuple[Reply, ModelOutput]:
        schema = self._schema(question)
        config = GenerateConfig(
            response_schema=schema and ResponseSchema(name="choice", json_schema=schema, strict=True)
        )
        messages = [ROLES[message.role](content=message.content) for message in question.messages]
        output = await get_model().generate(messages, config=config)
        reply = Reply(text=_answer_in(output.message.content), status=STATUSES.get(output.stop_reason, "ok"))
        return judged(question, reply), output

    def _schema(self, question: Question) -> dict[str, Any] | None:
        return question.schema() if self.constraint == "json_schema" else None


def _answer_in(content: Any) -> str:
    """Some models comment before they answer, and Inspect's own `completion` joins the two."""
    texts = [content] if isinstance(content, str) else [part.text for part in content if part.type == "text"]
    return texts[-1] if texts else ""


@solver  # type: ignore[untyped-decorator]
def race(pool: Pool, options: LLMOptions, constraint: Constraint, seed: int) -> Any:
    player = LLM(options, constraint)
    player.prompter.template.check_rules(pool.rules)

    async def solve(state: TaskState, _: Generate) -> TaskState:
        start = Start(*pool.named(str(state.sample_id)), seed, trial=state.epoch - 1)
        session = await asyncio.to_thread(pool.session, start)
        state.messages = []
        episode = await Playing(player, _Model(state, constraint)).to_the_end(session)
        state.store.set("game", episode.model_dump(mode="json", include=KEPT))
        return state

    return solve


@scorer(metrics=[accuracy(), stderr(), grouped(accuracy(), "split", all=False)])  # type: ignore[untyped-decorator]
def reached() -> Any:
    async def score(state: TaskState, _: Target) -> Score:
        if (game := state.store.get("game")) is None:
            # Limits stop the long games, which are mostly losses. A mean without them would flatter.
            raise RuntimeError("A limit of Inspect's stopped the game before its end. Raise that limit.")
        return Score(value=int(game["outcome"] == "reached"), answer=" -> ".join(game["path"]), metadata=game)

    return score


def wikirace(
    suite: str = "llm-wikirace",
    split: str | list[str] = "all",
    tasks: str | None = None,
    seed: int = 0,
    answer: str = "number",
    prompt: str = "default",
    system: str | None = None,
    constrain: bool = True,
    **rules: Any,
) -> Task:
    """The arguments are those of `harness.run`. An epoch is a trial."""
    if answer not in ("number", "title"):
        raise InputError("In Inspect, answer must be number or title.")
    pool = Pool.of(suite, split=split, tasks=tasks, **rules)
    options = options_of(LLMOptions, {"answer": answer, "prompt": prompt, "system": system}, "the task")
    samples = [
        Sample(
            each.source, target=each.target, id=each.id, metadata={"split": name, "shortest": each.shortest}
        )
        for name, each in pool.tasks
    ]
    return Task(
        dataset=samples,
        solver=race(pool, options, "json_schema" if constrain else "none", seed),
        scorer=reached(),
        metadata={"protocols": {name: plan.protocol for name, plan in pool.games.run.splits.items()}},
    )


# Inspect puts the package's name before a task's, except in an editable install of ours.
if registry_info(task(wikirace)).name != NAME:
    task(name=NAME)(wikirace)
