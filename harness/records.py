"""The shapes that are stored on disk. Imports nothing of ours, so every part can share them.

A new field needs a default, which is what an older record reads as. It stays out of every hash while it has
that value, so that stored runs keep their identity.
"""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Final, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    FiniteFloat,
    NonNegativeInt,
    PositiveInt,
    model_validator,
)

FORMAT: Final = 2
Format = Literal[1, 2]
MOST_PUZZLES = 100_000
Outcome = Literal[
    "reached", "step_limit", "loop", "dead_end", "no_answer", "gave_up", "blocked", "context_full"
]
LinkOrder = Literal["benchmark", "shuffled", "alphabetical"]
Constraint = Literal["json_schema", "json_object", "grammar", "none"]
Key = tuple[str, str, int]  # What names an item of a run. For a game: its split, task and trial.

# JSON can carry half of a surrogate pair, which UTF-8 can't store.
Text = Annotated[str, AfterValidator(lambda text: text.encode(errors="replace").decode())]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    FORMAT_1: ClassVar[tuple[str, ...]] = ()
    """The fields that a hash always covers. These lists are frozen."""

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def hashed(self) -> dict[str, Any]:
        return self.model_dump(include=set(self.FORMAT_1)) | self.model_dump(exclude_defaults=True)


class Usage(Record):
    """Tokens. `input` includes the two cache counts, `output` includes `reasoning`. None is unknown."""

    input: NonNegativeInt | None = None
    cached_input: NonNegativeInt | None = None
    cache_write: NonNegativeInt | None = None
    output: NonNegativeInt | None = None
    reasoning: NonNegativeInt | None = None

    @classmethod
    def sum(cls, parts: Iterable["Usage"]) -> "Usage":
        parts = list(parts)
        return cls(
            **{name: total([getattr(part, name) for part in parts]) for name in cls.__pydantic_fields__}
        )

    @property
    def total(self) -> int | None:
        return total([self.input, self.output])


class ToolCall(Record):
    id: Text = ""
    name: Text
    arguments: Text = Field(description="As the model wrote them, which should be a JSON object.")


class Reply(Record):
    """What one call brought back. A provider fills in what it knows; only `text` is required.

    A provider reports `ok`, `refused` or `cut_off`. The harness turns an `ok` that names no option
    into `invalid`. `fault` is a billed reply that the provider spoiled; it is asked for again.
    `blocked` stands for a prompt that the vendor's filter would not take, and `context_full` for a
    conversation that has outgrown the context.
    """

    text: Text
    usage: Usage = Usage()
    status: Literal["ok", "invalid", "refused", "cut_off", "fault", "blocked", "context_full"] = "ok"
    reasoning: Text = ""
    served: Text = Field("", description="The model that the server says it used.")
    constraint: Constraint | None = Field(
        None, description="What held it to the options; None for free text."
    )
    cost_usd: float | None = Field(None, ge=0, allow_inf_nan=False)
    tier: Text = Field("", description="The service tier that the server says it used.")
    scores: tuple[FiniteFloat, ...] = Field((), description="The log-probability of each option, in order.")
    raw: Text = Field("", description="The model's turn in its vendor's own JSON, to be sent back untouched.")
    tool_calls: tuple[ToolCall, ...] = ()

    @property
    def said(self) -> str:
        """For people to read: the text, and a line for each call of a tool."""
        return "\n".join(filter(None, [self.text, *(f"{c.name}({c.arguments})" for c in self.tool_calls)]))


class Spend(Record):
    """The bill for some calls. `lost_calls` got no reply, so they may be billed on top of it."""

    usage: Usage = Usage(input=0, cached_input=0, cache_write=0, output=0, reasoning=0)
    cost_usd: float | None = 0.0
    lost_calls: int = 0

    @classmethod
    def sum(cls, parts: Iterable["Spend | Reply | Stepped"], lost_calls: int = 0) -> "Spend":
        if not (parts := list(parts)):
            return cls(lost_calls=lost_calls)
        return cls(
            usage=Usage.sum(part.usage for part in parts),
            cost_usd=total(part.cost_usd for part in parts),
            lost_calls=lost_calls + sum(part.lost_calls for part in parts if not isinstance(part, Reply)),
        )


class Rules(Record):
    FORMAT_1 = ("version", "max_steps", "max_links", "max_visits", "stop_on_loop", "link_order", "re_asks")

    version: Literal[1] = 1
    max_steps: int = Field(30, ge=1)
    max_links: int | None = Field(50, ge=1, description="None shows every link.")
    max_visits: int | None = Field(None, ge=1)
    stop_on_loop: bool = False
    link_order: LinkOrder = "benchmark"
    re_asks: int = Field(2, ge=0)
    text: int = Field(0, ge=0, description="The characters of a page's prose that are shown.")
    text_hash: str | None = Field(None, description="Of the suite's text, where it is shown.")
    back: bool = Field(False, description="Going back is a move.")
    peeks: int = Field(0, ge=0, description="How often in a game a player may see what a link would offer.")


class Task(Record):
    FORMAT_1 = ("id", "source", "target", "shortest")

    id: str
    source: str
    target: str
    shortest: int = Field(ge=1)


class Call(Record):
    """What was sent for one reply. `harness.calls.transcript` packs and unpacks it."""

    purpose: Literal["ask", "pick", "re-ask"]
    kept: NonNegativeInt = Field(0, description="The opening messages that an earlier call had too.")
    sent: str = Field("", description="The other messages, packed. Empty on a leaderboard.")


class Peek(Record):
    """A look at the links that a page on offer would offer."""

    choice: int = Field(description="Its place among the step's links, from 1.")
    page: str
    offered_count: int
    offered_digest: str
    offered: tuple[str, ...] = Field((), description="Empty for a baseline or a long list.")


class Step(Record):
    """One turn. Only the last step of a game that was given up or got no answer makes no move."""

    kind: Literal["link", "back"] = "link"
    choice: int | None = Field(description="The place chosen among the links offered, from 1.")
    distance: int | None = Field(description="To the target after the step. None: no path is left.")
    link_count: int = Field(description="Of the page on which the step starts.")
    offered_count: int
    offered_digest: str
    offered: tuple[str, ...] = Field((), description="Empty for a baseline or a long list.")
    replies: tuple[Reply, ...] = ()
    calls: tuple[Call, ...] = Field((), description="One for each reply. Format 1 kept none.")
    peeks: tuple[Peek, ...] = Field((), description="Made before the move.")


class Stepped(Record):
    """A record with `steps` and their bill. A subclass declares the fields, in the order that reads best."""

    if TYPE_CHECKING:
        usage: Usage
        cost_usd: float | None
        lost_calls: int = 0
        steps: tuple[Step, ...]
        unused_replies: tuple[Reply, ...] = ()

    @property
    def replies(self) -> list[Reply]:
        return [reply for step in self.steps for reply in step.replies] + list(self.unused_replies)

    def billed(self, unused: Sequence[Reply], lost_calls: int) -> Self:
        """Charged for the calls that led to no step as well."""
        record = self.but(unused_replies=tuple(unused), lost_calls=lost_calls)
        spend = Spend.sum(record.replies)
        return record.but(usage=spend.usage, cost_usd=spend.cost_usd)

    def with_replies(self, change: Callable[[Reply], Reply]) -> Self:
        steps = tuple(step.but(replies=tuple(map(change, step.replies))) for step in self.steps)
        return self.but(steps=steps).billed([*map(change, self.unused_replies)], self.lost_calls)


class Episode(Stepped):
    version: Format = FORMAT
    split: str
    task_id: str
    trial: NonNegativeInt
    source: str
    target: str
    shortest: int
    shortest_path: tuple[str, ...]
    path: tuple[str, ...]
    outcome: Outcome
    revisits: int
    first_loop_step: int | None
    most_visits: int
    recovered: bool = Field(description="Looped, and still reached the target.")
    usage: Usage
    cost_usd: float | None
    lost_calls: int = 0
    steps: tuple[Step, ...] = Field(fail_fast=True)
    unused_replies: tuple[Reply, ...] = Field((), description="Billed, but part of no step.")

    @property
    def key(self) -> "Key":
        return (self.split, self.task_id, self.trial)

    @property
    def won(self) -> bool:
        return self.outcome == "reached"

    @property
    def moves(self) -> int:
        return len(self.path) - 1

    @property
    def spl(self) -> float:
        """Success weighted by path length."""
        return self.shortest / self.moves if self.won else 0.0


class PlayerInfo(Record):
    """Everything about a player that can change its moves."""

    FORMAT_1 = ("name", "kind", "sees_graph", "settings", "prompt", "endpoint", "revision")

    name: str
    kind: Literal["llm", "baseline", "custom", "person"]
    sees_graph: bool = False
    settings: dict[str, Any] = {}
    prompt: str | None = Field(None, description="The full text of the template.")
    endpoint: str | None = None
    revision: str | None = Field(None, description="Of local weights, or of a user's code.")
    wording: int = Field(1, description="The version of what the harness adds to a prompt.")
    system: str | None = Field(None, description="The full text of the system message.")


class Extent(Record):
    """How much of a split was asked for."""

    limit: int = Field(ge=0, lt=2**63, description="The first `limit` tasks were asked for.")
    trials: int = Field(ge=1, lt=2**63)
    more_trials: tuple[tuple[PositiveInt, PositiveInt], ...] = Field(
        (),
        max_length=1000,
        description="The limit and trials of other commands, which asked for more trials of fewer tasks.",
    )

    @model_validator(mode="after")
    def _each_has_more_trials(self) -> Self:
        for (limit, trials), (fewer, more) in pairwise([(self.limit, self.trials), *self.more_trials]):
            if not (fewer < limit and trials < more < 2**63):
                raise ValueError(
                    "each pair in more_trials must have fewer tasks and more trials than the one before"
                )
        return self

    @property
    def size(self) -> int:
        """In games."""
        size, most = 0, 0
        for limit, trials in sorted([(self.limit, self.trials), *self.more_trials], reverse=True):
            size, most = size + limit * max(0, trials - most), max(most, trials)
        return size

    def trials_at(self, place: int) -> int:
        for limit, trials in reversed(self.more_trials):
            if place < limit:
                return trials
        return self.trials if place < self.limit else 0

    def first(self, tasks: int) -> Self:
        """Without the games of any later task."""
        asked = [(self.limit, self.trials), *self.more_trials]
        (limit, trials), *more = {min(limit, tasks): trials for limit, trials in asked}.items()
        return self.but(limit=limit, trials=trials, more_trials=tuple(more))

    def widened(self, other: "Extent") -> Self:
        """To hold the games of both."""
        asked = [pair for each in (self, other) for pair in [(each.limit, each.trials), *each.more_trials]]
        kept = [max(asked)]
        for pair in sorted(asked, reverse=True):
            if pair[1] > kept[-1][1]:
                kept.append(pair)
        return self.but(limit=kept[0][0], trials=kept[0][1], more_trials=tuple(kept[1:]))


class SplitPlan(Extent):
    """A split of a run, with all its tasks."""

    protocol: str
    tasks: tuple[Task, ...] = Field(fail_fast=True)

    def asked(self, keys: Iterable[Key], split: str) -> list[Key]:
        """Those of `keys` that it asks for, in its order. The time does not grow with `trials`."""
        places = {task.id: place for place, task in enumerate(self.tasks)}
        known = (key for key in keys if key[0] == split and key[1] in places)
        wanted = (key for key in known if key[2] < self.trials_at(places[key[1]]))
        return sorted(wanted, key=lambda key: (places[key[1]], key[2]))

    def keys(self, split: str) -> Iterator[Key]:
        for place, task in enumerate(self.tasks[: self.limit]):
            for trial in range(self.trials_at(place)):
                yield split, task.id, trial


class ServerCheck(Record):
    """The call that shows whether a server enforces the schema. It belongs to no game."""

    enforced: bool | None = Field(description="None: the reply showed nothing either way.")
    replies: tuple[Reply, ...]
    lost_calls: int = 0


class Header(Record):
    """What every kind of run says about itself."""

    version: Format = FORMAT
    hash: str
    label: str
    suite: str
    suite_folder: str | None = Field(None, description="Where a suite that is not built in was found.")
    credit: str = Field("", description="For the graph of such a suite.")
    graph: str
    player: PlayerInfo
    seed: int
    constraint: Constraint | None = Field(None, description="`none` if the server took or kept no schema.")
    check: ServerCheck | None = None
    versions: dict[str, str] = {}
    date: str

    def identity(self) -> dict[str, Any]:
        """A run is resumed only where this is equal. `hash` is its digest."""
        return {"graph": self.graph, "player": self.player.hashed(), "seed": self.seed}

    def rehashed(self) -> Self:
        return self.but(hash=digest(self.identity()))

    def clashes(self, other: Self) -> list[str]:
        """What keeps a run of the same hash out of this one's folder."""
        return []

    def widened(self, other: Self) -> Self:
        """To hold what both ask for."""
        raise NotImplementedError


class Run(Header):
    """The contents of run.json."""

    rules: Rules
    splits: dict[str, SplitPlan] = {}

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"rules": self.rules.hashed()}

    def clashes(self, other: Self) -> list[str]:
        shared = [name for name in other.splits if name in self.splits]
        return [
            f"tasks of the split {n}" for n in shared if self.splits[n].protocol != other.splits[n].protocol
        ]

    def widened(self, other: Self) -> Self:
        plans = {name: self.splits.get(name, plan).widened(plan) for name, plan in other.splits.items()}
        return self.but(splits=self.splits | plans)


PairKind = Literal["link", "reversed", "distance_2", "distance_3", "distance_4"]


class ProbeAnswer(Record):
    """A row of answers.jsonl: does `source` link to `target`? It does only where `kind` is `link`."""

    version: Format = FORMAT
    id: str
    kind: PairKind
    source: str
    target: str
    answer: bool | None = Field(description="None: no valid answer after the re-asks.")
    replies: tuple[Reply, ...] = Field((), description="All that were billed. The last gave the answer.")
    lost_calls: int = 0

    @property
    def key(self) -> Key:
        return ("probe", self.id, 0)

    @property
    def won(self) -> bool:
        return self.answer == (self.kind == "link")

    def billed(self, unused: Sequence[Reply], lost_calls: int) -> Self:
        return self.but(replies=(*unused, *self.replies), lost_calls=lost_calls)

    def with_replies(self, change: Callable[[Reply], Reply]) -> Self:
        return self.but(replies=tuple(map(change, self.replies)))


class PuzzleAnswer(Stepped):
    """A row of puzzles.jsonl. Each step is a try, made on the same page."""

    version: Format = FORMAT
    id: str
    source: str
    target: str
    distance: int = Field(description="From the source to the target.")
    right_links: tuple[str, ...] = Field(description="Those on offer at the first try that lead closer.")
    tries: tuple[str | None, ...] = Field(description="The link taken at each try. None: no answer.")
    solved: bool
    probability: float | None = Field(description="The share of the first try's scores on the right links.")
    usage: Usage
    cost_usd: float | None
    lost_calls: int = 0
    steps: tuple[Step, ...] = Field(min_length=1)
    unused_replies: tuple[Reply, ...] = ()

    @property
    def key(self) -> Key:
        return ("puzzles", self.id, 0)

    @property
    def won(self) -> bool:
        return self.solved


class Puzzles(Header):
    """The contents of puzzles.json. It is complete when puzzles.jsonl has `size` rows."""

    rules: Rules
    size: int = Field(ge=1, le=MOST_PUZZLES)

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"rules": self.rules.hashed(), "work": "puzzles"}

    def widened(self, other: Self) -> Self:
        return self.but(size=max(self.size, other.size))


Finished = Episode | ProbeAnswer | PuzzleAnswer  # The record of an item, in any kind of run.


class Probe(Header):
    """The contents of probe.json. It is complete when answers.jsonl has `size` rows."""

    size: int

    def widened(self, other: Self) -> Self:
        return self.but(size=max(self.size, other.size))

    def is_of(self, player: PlayerInfo) -> bool:
        return probed(player, self.player.prompt) == self.player


def probed(player: PlayerInfo, prompt: str | None) -> PlayerInfo:
    """The same model with the same settings. How it is asked for a link does not matter to a probe."""
    settings = {key: value for key, value in player.settings.items() if key not in ("answer", "conversation")}
    return player.but(settings=settings, prompt=prompt, system=None)


class JournalEntry(Record):
    """One event in the life of a call. A `sent` with no `reply` or `unbilled` after it is a lost call."""

    version: Format = Field(1, description="Format 1 did not write it.")
    event: Literal["sent", "reply", "unbilled", "void", "failed", "stopped"]
    key: Key
    question: str = Field("", description="The digest of the question that is answered, or voided.")
    reply: Reply | None = None
    batch_call: str = Field("", description="The call's name in its batch. Such a reply has no `sent`.")
    error: Text = Field(
        "", description="Why a call failed, or the run stopped. Empty where it went on again."
    )


class BatchCall(Record):
    key: Key
    question: str = Field(description="Its digest.")
    options: tuple[str, ...] | int = Field(description="A number stands for the numbers from 1 to it.")
    tools: tuple[str, ...] = Field((), description="Their names.")
    goes_on: bool = False
    has_grown: bool = False


class Batch(Record):
    token: str = Field(description="Ours. It starts the name of each call, which ends in the call's place.")
    id: str = Field("", description="The vendor's. Empty until the batch is known to exist.")
    time: float = Field(description="When it was submitted, in seconds since 1970.")
    calls: tuple[BatchCall, ...]


class OpenBatches(Record):
    """The contents of batches.json: those whose results are not yet in the journal."""

    version: Format = FORMAT
    batches: tuple[Batch, ...]


class GraphInfo(Record):
    """The contents of graph.json."""

    version: Literal[1] = 1
    hash: str
    pages: int
    links: int


class SuiteInfo(Record):
    """The contents of suite.json."""

    version: Format = 1
    name: str
    description: str = ""
    credit: str = ""
    graph: str | None = Field(None, description="The graph's hash.")
    splits: tuple[str, ...] = ("easy", "medium", "hard")
    rules: Rules = Rules()
    origin: dict[str, str] = Field({}, description="Each source file, with its revision or SHA-256.")


def protocol_hash(graph: str, rules: Rules, tasks: Sequence[Task]) -> str:
    """Results are ranked together only where this is equal."""
    return digest({"graph": graph, "rules": rules.hashed(), "tasks": [task.hashed() for task in tasks]})


def offer_digest(titles: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(titles).encode()).hexdigest()[:16]


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


Number = TypeVar("Number", int, float)


def total(values: Iterable[Number | None]) -> Number | None:
    """The sum, which is unknown if any part is."""
    result: Any = 0
    for value in values:
        if value is None:
            return None
        result += value
    return round(result, 12)  # type: ignore[no-any-return]  # so that the order of the parts leaves no trace
