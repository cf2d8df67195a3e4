"""The shapes that are stored on disk. Imports nothing of ours, so every part can share them.

A new field needs a default, which is what an older record reads as. It stays out of every hash while it has
that value, so that stored runs keep their identity.
"""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import not_
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Final, Literal, Self, TypeVar, cast, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    FiniteFloat,
    NonNegativeInt,
    PositiveInt,
    ValidationInfo,
    field_validator,
    model_validator,
)

FORMAT: Final = 3
Format = Literal[1, 2, 3]
MOST_PUZZLES, MOST_PAIRS = 100_000, 1_000_000  # in one run of puzzles, and in one probe
MOST_SHOWN = 10_000  # pages on a map, and backlinks
Outcome = Literal[
    "reached", "step_limit", "loop", "dead_end", "no_answer", "gave_up", "blocked", "context_full"
]
LinkOrder = Literal["benchmark", "shuffled", "alphabetical"]
Constraint = Literal["json_schema", "json_object", "grammar", "none"]
Key = tuple[str, str, int]  # What names an item of a run. For a game: its split, task and trial.

# JSON can carry half of a surrogate pair, which UTF-8 can't store.
Text = Annotated[str, AfterValidator(lambda text: text and text.encode(errors="replace").decode())]


@dataclass(frozen=True)
class Flag:
    """Marks a field that a user can set: as a flag, in a study file, or as an argument of `harness.run`."""

    metavar: str
    """What stands for its value in `--help`. A switch has none."""
    help: str
    panel: str | None = None
    names: tuple[str, ...] = ()
    """Its spellings, where they differ from the field's name."""


class Record(BaseModel):
    """An immutable shape with no unknown fields."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    FORMAT_1: ClassVar[tuple[str, ...]] = ()
    """The fields that a hash always covers. These lists are frozen."""

    @classmethod
    def from_fields(cls, *sources: "Record | Mapping[str, Any]", **more: Any) -> Self:
        """A record made of those fields of the sources that this class has. Later ones win."""
        fields = {name: value for source in sources for name, value in dict(source).items()}
        return cls(**{name: value for name, value in fields.items() if name in cls.model_fields} | more)

    def replace(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def hashed(self) -> dict[str, Any]:
        return self.model_dump(include=set(self.FORMAT_1)) | self.model_dump(exclude_defaults=True)


def flags_of(shape: type[Record]) -> dict[str, Flag]:
    """The fields that a user can set, by name."""
    fields = shape.model_fields.items()
    return {name: mark for name, field in fields for mark in field.metadata if isinstance(mark, Flag)}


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

    def input_parts(self) -> tuple[int, int, int]:
        """The input tokens that were fresh, that were read from the cache, and that were written to it."""
        whole = self.input or 0
        cached = min(self.cached_input or 0, whole)
        written = min(self.cache_write or 0, whole - cached)
        return whole - cached - written, cached, written


class ToolCall(Record):
    """A model's call of a tool."""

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
    def sum(cls, parts: Iterable["Spend | Reply | Finished"], lost_calls: int = 0) -> "Spend":
        if not (parts := list(parts)):
            return cls(lost_calls=lost_calls)
        return cls(
            usage=Usage.sum(part.usage for part in parts),
            cost_usd=total(part.cost_usd for part in parts),
            lost_calls=lost_calls + sum(part.lost_calls for part in parts if not isinstance(part, Reply)),
        )


class Price(Record):
    """A user's own price, in USD per million tokens. It is applied on reading, and changes no stored reply."""

    input: float
    cached_input: float
    cache_write: float
    output: float
    tiers: dict[str, float] = Field({}, description="The multiple that each service tier costs.")

    def of(self, usage: Usage, tier: str) -> float | None:
        if usage.input is None or usage.output is None:
            return None
        fresh, cached, written = usage.input_parts()
        cost = fresh * self.input + cached * self.cached_input + written * self.cache_write
        return round((cost + usage.output * self.output) / 1e6 * self.tiers.get(tier, 1), 12)

    def applied(self, reply: Reply) -> Reply:
        cost = self.of(reply.usage, reply.tier)
        return reply if cost in (None, reply.cost_usd) else reply.replace(cost_usd=cost)


class Rules(Record):
    """How a game is played. Each field that has a `Flag` is an argument of every command that plays."""

    FORMAT_1 = ("version", "max_steps", "max_links", "max_visits", "stop_on_loop", "link_order", "re_asks")

    version: Literal[1] = 1
    max_steps: Annotated[PositiveInt, Flag("N", "Steps in a game (30).")] = 30
    max_links: Annotated[
        PositiveInt | None, Flag("N|all", "Show only the N links nearest the target (50).")
    ] = 50
    max_visits: Annotated[PositiveInt | None, Flag("N", "Hide a page after N visits.")] = None
    stop_on_loop: Annotated[bool, Flag("", "End a game at the third visit to a page.")] = False
    link_order: Annotated[LinkOrder, Flag("ORDER", "benchmark (the default), shuffled or alphabetical.")] = (
        "benchmark"
    )
    re_asks: NonNegativeInt = 2
    text: Annotated[NonNegativeInt, Flag("N", "Show the first N characters of the page's prose.")] = 0
    text_hash: str | None = Field(None, description="Of the suite's text, where it is shown.")
    back: Annotated[bool, Flag("", "Going back is a move, and costs a step.")] = False
    peeks: Annotated[NonNegativeInt, Flag("N", "N times a game, see the links behind a link (0).")] = 0
    backlinks: Annotated[int, Flag("N", "Show up to N pages that link to the target.")] = Field(
        0, ge=0, le=MOST_SHOWN
    )
    map: Annotated[int, Flag("N", "Show a map of N pages that holds a shortest path.")] = Field(
        0, ge=0, le=MOST_SHOWN
    )
    titles: Annotated[
        Literal["real", "invented"], Flag("KIND", "real (the default), or invented: a made-up word for each.")
    ] = "real"

    @field_validator("titles")
    @classmethod
    def _hides_every_title(cls, titles: str, given: ValidationInfo) -> str:
        if titles == "invented" and given.data.get("text"):
            raise ValueError("a page's text would give its real title away, so drop --text")
        return titles


class Task(Record):
    """A page to start on and a page to reach."""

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


class InventedTitle(Record):
    """What `--titles invented` showed in place of a title. A record has one for each title that it holds."""

    real: str
    shown: str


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
        """The record, charged also for the calls that led to no step."""
        record = self.replace(unused_replies=tuple(unused), lost_calls=lost_calls)
        spend = Spend.sum(record.replies)
        return record.replace(usage=spend.usage, cost_usd=spend.cost_usd)

    def with_replies(self, change: Callable[[Reply], Reply]) -> Self:
        steps = tuple(step.replace(replies=tuple(map(change, step.replies))) for step in self.steps)
        return self.replace(steps=steps).billed([*map(change, self.unused_replies)], self.lost_calls)


class Episode(Stepped):
    """A finished game: a row of episodes.jsonl."""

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
    backlinks: tuple[str, ...] = Field((), description="Those that --backlinks showed.", exclude_if=not_)
    invented: tuple[InventedTitle, ...] = Field((), exclude_if=not_)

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

    @property
    def cause(self) -> str | None:
        """Why it was lost: its outcome, or how near it came before it looped or ran out of steps."""
        if self.outcome not in ("step_limit", "loop"):
            return None if self.won else self.outcome
        distances = [self.shortest, *(step.distance for step in self.steps)]
        if 1 in distances[:-1]:  # No rule hides a link to the target.
            return "missed_target"
        return "came_near" if {1, 2} & set(distances) else "never_near"


class PlayerInfo(Record):
    """Everything about a player that can change its moves."""

    FORMAT_1 = ("name", "kind", "sees_graph", "settings", "prompt", "endpoint", "revision")

    name: str
    kind: Literal["llm", "baseline", "custom", "person", "agent"]
    sees_graph: bool = False
    settings: dict[str, Any] = {}
    prompt: str | None = Field(None, description="The full text of the template.")
    endpoint: str | None = None
    revision: str | None = Field(None, description="Of local weights, or of a user's code.")
    wording: int = Field(1, description="The version of what the harness adds to a prompt.")
    system: str | None = Field(None, description="The full text of the system message.")

    @property
    def is_outside(self) -> bool:
        """Whether it is an outside agent, whose results stand apart from those of every other player."""
        return self.kind == "agent"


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
        """The number of games."""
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
        """The extent without the games of any later task."""
        asked = [(self.limit, self.trials), *self.more_trials]
        (limit, trials), *more = {min(limit, tasks): trials for limit, trials in asked}.items()
        return self.replace(limit=limit, trials=trials, more_trials=tuple(more))

    def widened(self, other: "Extent") -> Self:
        """The extent that holds the games of both."""
        asked = [pair for each in (self, other) for pair in [(each.limit, each.trials), *each.more_trials]]
        kept = [max(asked)]
        for pair in sorted(asked, reverse=True):
            if pair[1] > kept[-1][1]:
                kept.append(pair)
        return self.replace(limit=kept[0][0], trials=kept[0][1], more_trials=tuple(kept[1:]))


class SplitPlan(Extent):
    """A split of a run, with all its tasks."""

    protocol: str
    tasks: tuple[Task, ...] = Field(fail_fast=True)


class Asked:
    """The items that a run asks for, in the order of play. They are never listed, as trials may be many."""

    def __init__(self, trials: dict[tuple[str, str], int]) -> None:
        self.trials = trials
        """The number of trials, by split and task."""
        self.size = sum(trials.values())

    def __contains__(self, key: Key) -> bool:
        return 0 <= key[2] < self.trials.get(key[:2], 0)

    def __iter__(self) -> Iterator[Key]:
        return ((*task, trial) for task, trials in self.trials.items() for trial in range(trials))

    def among(self, keys: Iterable[Key]) -> list[Key]:
        """Those of `keys` that are asked for, in the order of play."""
        places = {task: place for place, task in enumerate(self.trials)}
        return sorted((key for key in keys if key in self), key=lambda key: (places[key[:2]], key[2]))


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
    price: Price | None = Field(None, description="The one that the last command gave.")
    versions: dict[str, str] = {}
    date: str

    def identity(self) -> dict[str, Any]:
        """What `hash` is the digest of. A run is resumed only where this is equal."""
        return {"graph": self.graph, "player": self.player.hashed(), "seed": self.seed}

    def priced(self, record: "AnyFinished") -> "AnyFinished":
        """A stored record at the run's own price, if it has one."""
        price = self.price
        if price is None or all(price.applied(reply) is reply for reply in record.replies):
            return record
        return cast(AnyFinished, record.with_replies(price.applied))

    def rehashed(self) -> Self:
        return self.replace(hash=digest(self.identity()))

    def clashes(self, other: Self) -> list[str]:
        """What keeps a run of the same hash out of this one's folder."""
        return []

    def widened(self, other: Self) -> Self:
        """The header that asks for the items of both."""
        raise NotImplementedError

    def asked(self) -> Asked:
        raise NotImplementedError

    def first(self, tasks: int | None) -> Self:
        """The header that asks only for what a leaderboard's --limit leaves in."""
        return self

    def parts(self) -> list[Self]:
        """A header for each part that is scored by itself: each split of games, or else the whole run."""
        return [self]

    @property
    def split(self) -> str:
        """The name of a part, which is the first word of its items' keys."""
        raise NotImplementedError

    @property
    def protocol(self) -> str:
        """A hash that is equal for the parts whose results stand side by side."""
        raise NotImplementedError


class Run(Header):
    """The contents of run.json: a run of games."""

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
        return self.replace(splits=self.splits | plans)

    def asked(self) -> Asked:
        """The splits advance together, so that a pause leaves the first tasks of each."""
        tasks = [
            (place, (split, task.id), plan.trials_at(place))
            for split, plan in self.splits.items()
            for place, task in enumerate(plan.tasks[: plan.limit])
        ]
        return Asked({task: trials for _, task, trials in sorted(tasks, key=lambda each: each[0])})

    def first(self, tasks: int | None) -> Self:
        return self.replace(
            splits={name: plan.first(tasks or plan.limit) for name, plan in self.splits.items()}
        )

    def parts(self) -> list[Self]:
        return [self.replace(splits={name: plan}) for name, plan in self.splits.items()]

    @property
    def split(self) -> str:
        [name] = self.splits
        return name

    @property
    def plan(self) -> SplitPlan:
        """The tasks of a part, and how many of them it asks for."""
        return self.splits[self.split]

    @property
    def protocol(self) -> str:
        return self.plan.protocol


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

    @property
    def usage(self) -> Usage:
        return Usage.sum(reply.usage for reply in self.replies)

    @property
    def cost_usd(self) -> float | None:
        return total(reply.cost_usd for reply in self.replies)

    def billed(self, unused: Sequence[Reply], lost_calls: int) -> Self:
        return self.replace(replies=(*unused, *self.replies), lost_calls=lost_calls)

    def with_replies(self, change: Callable[[Reply], Reply]) -> Self:
        return self.replace(replies=tuple(map(change, self.replies)))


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
    invented: tuple[InventedTitle, ...] = Field((), exclude_if=not_)

    @property
    def key(self) -> Key:
        return ("puzzles", self.id, 0)

    @property
    def won(self) -> bool:
        return self.solved


Finished = Episode | ProbeAnswer | PuzzleAnswer  # The record of an item, in any kind of run.
AnyFinished = TypeVar("AnyFinished", bound=Finished)


class Sample(Header):
    """A run whose `size` items are drawn by its seed. A larger sample begins with the smaller one."""

    size: int

    def widened(self, other: Self) -> Self:
        return self.replace(size=max(self.size, other.size))


class Puzzles(Sample):
    """The contents of puzzles.json: a run of puzzles."""

    size: int = Field(ge=1, le=MOST_PUZZLES)
    rules: Rules

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"rules": self.rules.hashed(), "work": "puzzles"}

    def asked(self) -> Asked:
        return Asked({(self.split, f"puzzle-{number:04}"): 1 for number in range(self.size)})

    def first(self, tasks: int | None) -> Self:
        return self.replace(size=min(self.size, tasks or self.size))

    @property
    def split(self) -> str:
        return "puzzles"

    @property
    def protocol(self) -> str:
        return digest([self.graph, self.rules.hashed(), self.seed])


class Probe(Sample):
    """The contents of probe.json: a run of questions on which pages link to which."""

    size: int = Field(ge=1, le=MOST_PAIRS)

    def asked(self) -> Asked:
        kinds = get_args(PairKind)
        ids = (f"{kinds[number % len(kinds)]}-{number // len(kinds):03}" for number in range(self.size))
        return Asked({(self.split, name): 1 for name in ids})

    @property
    def split(self) -> str:
        return "probe"

    @property
    def protocol(self) -> str:
        return self.graph

    def is_of(self, player: PlayerInfo) -> bool:
        return probed(player, self.player.prompt) == self.player


def probed(player: PlayerInfo, prompt: str | None) -> PlayerInfo:
    """The same model with the same settings. How it is asked for a link does not matter to a probe."""
    settings = {key: value for key, value in player.settings.items() if key not in ("answer", "conversation")}
    # Likelihood has a wording of its own, one above that of the other answers.
    wording = max(1, player.wording - 1) if player.settings.get("answer") == "likelihood" else player.wording
    return player.replace(settings=settings, prompt=prompt, system=None, wording=wording)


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


class Launch(Record):
    """The contents of command.json: what the last command gave a run, beyond its identity. It is never published."""

    version: Format = FORMAT
    model: str = Field(description="As `--model` takes it, with any path in full. Empty for a Python object.")
    options: dict[str, Any] = Field({}, description="Those that change no reply, such as a price.")
    concurrency: PositiveInt | None = None
    rpm: float | None = Field(None, gt=0, allow_inf_nan=False)
    max_cost: float | None = Field(None, ge=0, allow_inf_nan=False)
    shares_cap: tuple[str, ...] = Field(
        (), description="The folders of the runs whose bills count against it."
    )
    count_blocked: bool = False
    batch: bool = False
    is_round: bool = Field(False, description="Whether the command was one round of `harness decide`.")


class BatchCall(Record):
    """A call in a batch, with as much of its question as judging the reply takes."""

    key: Key
    question: str = Field(description="Its digest.")
    options: tuple[str, ...] | int = Field(description="A number stands for the numbers from 1 to it.")
    tools: tuple[str, ...] = Field((), description="Their names.")
    goes_on: bool = False
    has_grown: bool = False


class Batch(Record):
    """Calls that were submitted to a vendor together."""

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
    """The hash of a split as it is played. Results are ranked together only where it is equal."""
    return digest({"graph": graph, "rules": rules.hashed(), "tasks": [task.hashed() for task in tasks]})


def is_other_model(asked: str, served: str) -> bool:
    """Whether a server has named another model than the one asked for, and not just a dated version of it."""
    asked, served = (
        re.sub(r"^.*/|^(\w+\.)*anthropic\.|-latest$|[:@].*", "", name.lower()) for name in (asked, served)
    )
    return bool(served) and not re.fullmatch(rf"{re.escape(asked)}(-(\d\d|v\d|preview).*)?", served)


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
