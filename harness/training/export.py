"""A run's games as training data, with the prompts that a run sends."""

from collections import deque
from collections.abc import Iterator
from itertools import repeat
from typing import Literal

from harness.calls.conversation import Conversation
from harness.errors import InputError
from harness.game.replay import replay, session_of
from harness.game.session import GiveUp, Session
from harness.graph import Distances, Graph
from harness.graph.text import text_hash
from harness.players.prompts import BENCHMARK, DEFAULT, SEE_ALSO, Prompter, Template
from harness.providers.question import MOVE
from harness.providers.turns import chat_tools
from harness.records import Episode, Reply, Run, Step, offer_digest
from harness.store.parts import Part
from harness.training.gains import gain
from harness.training.rows import FORMATS, Example, Format, PromptedDecision, Said

Naming = Literal["number", "title", "likelihood"]


def examples(
    part: Part[Run, Episode], graph: Graph, answer: Naming | None = None, format: Format = "messages"
) -> Iterator[Example]:
    """The rows of a part: at most one for each reply that led to a move or a peek."""
    run = part.run
    if run.rules.text and text_hash(graph) != run.rules.text_hash:
        raise InputError(
            f"{part.folder} showed page text that {graph.folder.parent} does not hold. Install that text "
            "with --text-from, or give the suite that has it with --suite."
        )
    prompter = _prompter(run, answer)
    if format == "prompt-only" and prompter.answer in ("tool", "likelihood"):
        raise InputError(
            f"The rewards of prompt-only rows read a written answer, and {run.label} would answer by "
            f"{prompter.answer}. Give --answer number or --answer title."
        )
    distances = Distances(graph)
    for batch in distances.batches(part.records(), lambda episode: episode.target):
        for episode, _ in batch:
            found = _of_episode(run, episode, session_of(run, episode, distances, graph), prompter, format)
            # The last messages of a conversation hold all the others.
            yield from deque(found, maxlen=1) if prompter.conversation and format == "messages" else found


def _prompter(run: Run, answer: Naming | None) -> Prompter:
    """The run's own prompter, as far as `answer` allows. A baseline's moves are put as a local model's."""
    own = Prompter.of(run.player, (run.constraint if run.player.kind == "llm" else None) or "grammar")
    template = own.template
    if answer == "likelihood" and own.answer != answer:
        if template.text in (DEFAULT, BENCHMARK):
            template = Template(SEE_ALSO, answer=answer)
        return Prompter(template, answer, "grammar")
    if answer in ("number", "title") and not template.shows_links:
        template = Template(DEFAULT)  # Nobody could name a link that the prompt leaves out.
    return own._replace(template=template, answer=answer or own.answer)


def _of_episode(
    run: Run, episode: Episode, session: Session, prompter: Prompter, format: Format
) -> Iterator[Example]:
    chat = Conversation()
    try:
        steps = list(replay(session, episode))
    except ValueError:
        steps = []
    digests = [offer_digest(session.real_titles(decisions[0].game.offer)) for _, decisions in steps]
    if digests != [step.offered_digest for step in episode.steps]:
        raise InputError(f"{episode.task_id} does not replay on this graph. `harness verify` says why.")
    for step, decisions in steps:
        for (game, seen, action), reasoning in zip(decisions, _reasonings(step, prompter), strict=False):
            if isinstance(action, GiveUp):
                return
            decision = PromptedDecision(prompter, game, seen, action)
            for said in _said(decision, reasoning, chat):
                if fields := FORMATS[format](said):
                    has_tool = prompter.answer == "tool" and (prompter.conversation or said.is_answer)
                    yield Example(
                        **fields,
                        tools=tuple(chat_tools([MOVE])) if has_tool else None,
                        model=run.label,
                        suite=run.suite,
                        split=episode.split,
                        task_id=episode.task_id,
                        trial=episode.trial,
                        step=decision.game.step,
                        won=episode.won,
                        closer=gain(decision.game, action) > 0,
                    )


def _said(decision: PromptedDecision, reasoning: str | None, chat: Conversation) -> Iterator[Said]:
    """The reasoning, if any, and the answer, unless this way of answering has no word for the action."""
    prompter, seen, place = decision.prompter, decision.seen, len(chat.messages)
    exchanges = [] if reasoning is None else [(prompter.as_sent(seen), Reply(text=reasoning), False)]
    if decision.action in decision.actions:
        exchanges.append((prompter.as_sent(seen, reasoning), decision.reply(decision.action, place), True))
    for prompt, reply, is_answer in exchanges:
        asked = chat.followed_by(prompter.messages(prompt))
        if prompter.conversation:
            chat.keep(asked, reply)
        yield Said(decision, asked, reply, is_answer, place)


def _reasonings(step: Step, prompter: Prompter) -> Iterator[str | None]:
    """The reasoning for each peek, and then for the move. A format that kept no calls had no peeks."""
    if not prompter.template.reasons:
        return repeat(None)
    asked = [reply for reply, call in zip(step.replies, step.calls, strict=False) if call.purpose == "ask"]
    return (reply.text for reply in asked or step.replies[:1])
