"""The shapes that are stored on disk. Imports nothing of ours, so every part can share them."""

import hashlib
import importlib.util
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, NonNegativeInt, ValidationError

Outcome = Literal["reached", "step_limit", "loop", "dead_end", "no_answer", "gave_up"]
LinkOrder = Literal["benchmark", "shuffled", "alphabetical"]
Constraint = Literal["json_schema", "json_object", "grammar", "none"]

# JSON can carry half of a surrogate pair, which UTF-8 can't store.
Text = Annotated[str, AfterValidator(lambda text: text.encode(errors="replace").decode())]


class InputError(Exception):
    """A mistake that the user can fix. The message names the cause and the fix."""


class DamagedRecordError(InputError):
    """Stored JSON that does not have its shape."""


def require(extra: str, *modules: str) -> None:
    """Refuse, with the command that installs it, if an optional dependency is missing."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise InputError(f"This needs {module}. In the harness's folder, run: pip install '.[{extra}]'")


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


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
        return cls(**{name: total(getattr(part, name) for part in parts) for name in cls.model_fields})

    @property
    def total(self) -> int | None:
        return total([self.input, self.output])


class Reply(Record):
    """What one call brought back. A provider fills in what it knows; only `text` is required.

    A provider reports `ok`, `refused` or `cut_off`. The harness turns an `ok` that names no option
    into `invalid`. `fault` is a billed reply that the provider spoiled; it is asked for again.
    """

    text: Text
    usage: Usage = Usage()
    status: Literal["ok", "invalid", "refused", "cut_off", "fault"] = "ok"
    reasoning: Text = ""
    served: Text = Field("", description="The model that the server says it used.")
    constraint: Constraint | None = Field(
        None, description="What held it to the options; None for free text."
    )
    cost_usd: float | None = Field(None, ge=0, allow_inf_nan=False)


class Spend(Record):
    """The bill for some calls. `lost_calls` got no reply, so they may be billed on top of it."""

    usage: Usage = Usage(input=0, cached_input=0, cache_write=0, output=0, reasoning=0)
    cost_usd: float | None = 0.0
    lost_calls: int = 0

    @classmethod
    def sum(cls, parts: Iterable["Spend | Reply | Episode"], lost_calls: int = 0) -> "Spend":
        parts = list(parts)
        return cls(
            usage=Usage.sum(part.usage for part in parts),
            cost_usd=total(part.cost_usd for part in parts),
            lost_calls=lost_calls + sum(part.lost_calls for part in parts if not isinstance(part, Reply)),
        )


class Rules(Record):
    version: Literal[1] = 1
    max_steps: int = Field(30, ge=1)
    max_links: int | None = Field(50, ge=1, description="None shows every link.")
    max_visits: int | None = Field(None, ge=1)
    stop_on_loop: bool = False
    link_order: LinkOrder = "benchmark"
    re_asks: int = Field(2, ge=0)


class Task(Record):
    id: str
    source: str
    target: str
    shortest: int = Field(ge=1)


class Step(Record):
    """One turn. Only the last step of a `no_answer` or `gave_up` game makes no move."""

    kind: Literal["link", "back"] = "link"
    choice: int | None = Field(description="The place chosen among the links offered, from 1.")
    distance: int | None = Field(description="To the target after the step. None: no path is left.")
    link_count: int = Field(description="Of the page on which the step starts.")
    offered_count: int
    offered_digest: str
    offered: tuple[str, ...] = Field((), description="Empty for a baseline or a long list.")
    replies: tuple[Reply, ...] = ()


class Episode(Record):
    version: Literal[1] = 1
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
    steps: tuple[Step, ...]
    unused_replies: tuple[Reply, ...] = Field((), description="Billed, but part of no step.")

    @property
    def key(self) -> "EpisodeKey":
        return (self.split, self.task_id, self.trial)

    @property
    def won(self) -> bool:
        return self.outcome == "reached"

    @property
    def moves(self) -> int:
        return len(self.path) - 1

    @property
    def replies(self) -> list[Reply]:
        return [reply for step in self.steps for reply in step.replies] + list(self.unused_replies)


EpisodeKey = tuple[str, str, int]  # split, task id, trial


class PlayerInfo(Record):
    """Everything about a player that can change its moves."""

    name: str
    kind: Literal["llm", "baseline", "custom", "person"]
    sees_graph: bool = False
    settings: dict[str, Any] = {}
    prompt: str | None = Field(None, description="The full text of the template.")
    endpoint: str | None = None
    revision: str | None = Field(None, description="Of local weights, or of a user's code.")


class SplitPlan(Record):
    """A split of a run: all its tasks, and how much of it was asked for."""

    protocol: str
    limit: int = Field(ge=0, description="The first `limit` tasks were asked for.")
    trials: int = Field(ge=1)
    tasks: tuple[Task, ...]

    def keys(self, split: str) -> list[EpisodeKey]:
        return [(split, task.id, trial) for task in self.tasks[: self.limit] for trial in range(self.trials)]


class ServerCheck(Record):
    """The call that shows whether a server enforces the schema. It belongs to no game."""

    enforced: bool | None = Field(description="None: the reply showed nothing either way.")
    replies: tuple[Reply, ...]
    lost_calls: int = 0


class Run(Record):
    """The contents of run.json."""

    version: Literal[1] = 1
    hash: str
    label: str
    suite: str
    suite_folder: str | None = Field(None, description="Where a suite that is not built in was found.")
    credit: str = Field("", description="For the graph of such a suite.")
    graph: str
    rules: Rules
    player: PlayerInfo
    seed: int
    splits: dict[str, SplitPlan] = {}
    constraint: Constraint | None = Field(None, description="`none` if the server took or kept no schema.")
    check: ServerCheck | None = None
    versions: dict[str, str] = {}
    date: str


PairKind = Literal["link", "reversed", "distance_2", "distance_3", "distance_4"]


class ProbeAnswer(Record):
    """A row of answers.jsonl: does `source` link to `target`? It does only where `kind` is `link`."""

    version: Literal[1] = 1
    id: str
    kind: PairKind
    source: str
    target: str
    answer: bool | None = Field(description="None: no valid answer after the re-asks.")
    replies: tuple[Reply, ...] = ()
    lost_calls: int = 0


class Probe(Record):
    """The contents of probe.json. It is complete when answers.jsonl has `size` rows."""

    version: Literal[1] = 1
    hash: str
    label: str
    suite: str
    graph: str
    player: PlayerInfo
    seed: int
    size: int
    date: str

    def is_of(self, player: PlayerInfo) -> bool:
        return probed(player, self.player.prompt) == self.player


def probed(player: PlayerInfo, prompt: str | None) -> PlayerInfo:
    """The same model with the same settings. How it is asked for a link does not matter to a probe."""
    settings = {key: value for key, value in player.settings.items() if key != "answer"}
    return player.but(settings=settings, prompt=prompt)


class JournalEntry(Record):
    """One event in the life of a call. A `sent` with no `reply` or `unbilled` after it is a lost call."""

    version: Literal[1] = 1
    event: Literal["sent", "reply", "unbilled", "void"]
    key: EpisodeKey
    question: str = Field("", description="The digest of the question that the reply answers.")
    reply: Reply | None = None


class GraphInfo(Record):
    """The contents of graph.json."""

    version: Literal[1] = 1
    hash: str
    pages: int
    links: int


class SuiteInfo(Record):
    """The contents of suite.json."""

    version: Literal[1] = 1
    name: str
    description: str = ""
    credit: str = ""
    graph: str | None = Field(None, description="The graph's hash.")
    splits: tuple[str, ...] = ("easy", "medium", "hard")
    rules: Rules = Rules()
    origin: dict[str, str] = Field({}, description="Each source file, with its revision or SHA-256.")


# Stored records are checked against these hashes, so a field that is added later must stay out of theirs.
def protocol_hash(graph: str, rules: Rules, tasks: Sequence[Task]) -> str:
    """Results are ranked together only where this is equal."""
    return digest({"graph": graph, "rules": rules.model_dump(), "tasks": [t.model_dump() for t in tasks]})


def run_hash(graph: str, rules: Rules, player: PlayerInfo, seed: int) -> str:
    """A run is resumed only where this is equal."""
    return digest({"graph": graph, "rules": rules.model_dump(), "player": player.model_dump(), "seed": seed})


def probe_hash(graph: str, player: PlayerInfo, seed: int) -> str:
    return digest({"graph": graph, "player": player.model_dump(), "seed": seed})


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


Shape = TypeVar("Shape", bound=BaseModel)


def parse(shape: type[Shape], data: bytes | str, place: object) -> Shape:
    """Read stored JSON, or say where and how it is damaged."""
    try:
        return shape.model_validate_json(data)
    except ValidationError as error:
        if any(problem["loc"] == ("version",) for problem in error.errors()):
            raise InputError(f"{place} has a newer format. Upgrade wikirace-harness to open it.") from None
        raise DamagedRecordError(f"{place} is damaged ({explain(error)}). Restore it from a copy.") from None


def load(shape: type[Shape], path: Path) -> Shape:
    return parse(shape, path.read_bytes().removeprefix(b"\xef\xbb\xbf"), path)


def explain(error: ValidationError) -> str:
    """The first problem, on one line."""
    problem = error.errors()[0]
    field = ".".join(str(part) for part in problem["loc"])
    message = problem["msg"].removeprefix("Value error, ")
    return f"{field}: {message}" if field else message


def bad_flag(error: ValidationError) -> InputError:
    """For a record whose fields are a command's flags."""
    name, _, problem = explain(error).partition(": ")
    other = ", or all" if name == "max_links" else ""
    return InputError(f"Bad {flag_of(name)}: {problem}{other}.")


def flag_of(field: str) -> str:
    return "--" + field.partition(".")[0].replace("_", "-")
