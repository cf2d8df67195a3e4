"""What a user asks for. Flags, study files and `harness.run` all become a `Spec`, whose fields declare them."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from importlib.metadata import distributions
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, ValidationError

from harness.errors import bad_flag
from harness.graph import Distances, text
from harness.records import Flag, PlayerInfo, Record, Rules, flags_of
from harness.suites import Suite, catalog
from harness.suites.text import with_text_hash
from harness.work.base import Work

GAMES, PLAYER, CALLS, FILES = "Games", "Player", "Calls", "Your files"  # the panels of --help
MOST_AT_ONCE = 100_000
LIBRARIES = ("wikirace-harness", "openai", "anthropic", "genai-prices", "transformers", "torch")


class PlayerSpec(Record):
    """Who plays, and how it is asked."""

    model: Annotated[
        tuple[Any, ...],
        Flag(
            "M",
            "gpt-6-luna, PROVIDER/MODEL, hf/REPO, or a baseline. May be repeated.",
            names=("--model", "-m"),
        ),
    ] = ()
    options: Annotated[
        dict[str, Any],
        Flag("KEY=VALUE", "An option of the models, such as effort=low.", PLAYER, ("--option", "-o")),
    ] = Field(default_factory=dict)
    answer: Annotated[
        str | None,
        Flag(
            "HOW",
            "number (the default), title, tool, or likelihood: a local model scores every link.",
            PLAYER,
        ),
    ] = None
    prompt: Annotated[
        str | Path | None,
        Flag("NAME|FILE", "default, benchmark, step-by-step, or your own template.", PLAYER),
    ] = None
    system: Annotated[str | Path | None, Flag("FILE", "A file with a system message.", PLAYER)] = None
    conversation: Annotated[bool | None, Flag("", "Play each game as one conversation.", PLAYER)] = None
    base_url: Annotated[str | None, Flag("URL", "The server to call.", CALLS)] = None
    asks: Any = None
    """The model of a player that is given as an object."""
    revision: str | None = None
    """The version of an object, in place of its fingerprint."""

    def shared_options(self) -> dict[str, str]:
        """The flags that are options of a player too, but need not fit any."""
        given = self.model_dump(include={"answer", "prompt", "system", "conversation", "base_url"})
        return {name: str(value) for name, value in given.items() if value is not None}


class CommandSpec(Record):
    """What holds for a whole command. None of it is in a run's hash."""

    out: Annotated[Path, Flag("DIR", "Where the runs are stored (runs).")] = Path("runs")
    concurrency: Annotated[
        int | None, Flag("N", "Calls at once to each endpoint (16, or 32 for a local model).", CALLS)
    ] = Field(None, ge=1, le=MOST_AT_ONCE)
    rpm: Annotated[float | None, Flag("N", "At most N calls a minute to each endpoint.", CALLS)] = Field(
        None, gt=0, allow_inf_nan=False
    )
    max_cost: Annotated[
        float | None, Flag("USD", "Pause when the runs have cost this much in all.", CALLS)
    ] = Field(None, ge=0, allow_inf_nan=False)
    count_blocked: Annotated[
        bool, Flag("", "Count a prompt that the vendor always blocks as lost.", CALLS)
    ] = False
    batch: Annotated[
        bool,
        Flag(
            "", "Half price at OpenAI and Anthropic. A step may take a day.", CALLS, ("--batch/--no-batch",)
        ),
    ] = False
    ray: Annotated[str | None, Flag("ADDRESS", "Play on a Ray cluster, or `local`.", CALLS)] = None
    is_round: bool = False
    """Whether it is one round of `harness decide`."""


class Spec(CommandSpec, PlayerSpec):
    """The arguments of a command, checked but not yet looked up. Each kind of work adds its own."""

    RULES: ClassVar[tuple[str, ...]] = ()
    """The rules that are arguments too. They go into the field `rules`."""

    suite: Annotated[
        str | Path | None,
        Flag("NAME|DIR", "llm-wikirace (the default), wikispeedia, foldoc, or a folder.", GAMES),
    ] = None
    seed: Annotated[int, Flag("N", "For shuffles and sampling (0).", GAMES)] = 0
    rules: dict[str, Any] = Field(default_factory=dict, description="Those that differ from the suite's own.")

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> Self:
        """From arguments by their Python names. One that is None, or is for another kind of work, is passed over."""
        given = {name: value for name, value in arguments.items() if value is not None}
        for name in given.keys() & {"model", "split"}:
            given[name] = as_tuple(given[name])
        given["rules"] = given.get("rules", {}) | {name: given[name] for name in cls.RULES if name in given}
        changed_rules(Rules(), given["rules"])  # A typo should not wait for a download.
        try:
            return cls.from_fields(given)
        except ValidationError as error:
            raise bad_flag(error) from None

    @classmethod
    def argument_names(cls) -> list[str]:
        """All that a study file or a Python call may give."""
        return [*flags_of(cls), *cls.RULES, "asks", "revision"]

    @abstractmethod
    def open(self, suite: Suite, distances: Distances) -> Work[Any, Any]:
        """The work that it asks for, which is the same for every player."""

    def rules_on(self, suite: Suite) -> Rules:
        return with_text_hash(changed_rules(suite.info.rules, self.rules), suite)

    def header_fields(self, suite: Suite) -> dict[str, Any]:
        """The fields that every kind of header has. `Work.header` fills in the player."""
        has_own_text = suite.name not in catalog.NAMES and (suite.graph.folder / text.FILE).exists()
        is_found = catalog.find_by_graph(suite.graph.hash) and not has_own_text
        return {
            "hash": "",
            "label": "",
            "player": PlayerInfo(name="", kind="baseline"),
            "suite": suite.name,
            "suite_folder": None if is_found else str(suite.folder),
            "credit": "" if suite.name in catalog.NAMES else suite.info.credit,
            "graph": suite.graph.hash,
            "seed": self.seed,
            "versions": {name: each.version for name in LIBRARIES for each in distributions(name=name)},
            "date": datetime.now(UTC).date().isoformat(),
        }


def as_tuple(value: object) -> tuple[Any, ...]:
    """One value or several, as a tuple."""
    return tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)


def changed_rules(rules: Rules, changes: Mapping[str, Any]) -> Rules:
    every_link = {"max_links": None} if changes.get("max_links") == "all" else {}
    try:
        return Rules.from_fields(rules, changes, every_link)
    except ValidationError as error:
        raise bad_flag(error) from None
