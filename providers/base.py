"""The interface of a provider: answer one question. Retries, validation, resume and accounting are ours."""

import os
from abc import ABC, abstractmethod
from collections.abc import Awaitable
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field

from harness.errors import InputError
from harness.providers.question import Question
from harness.records import Constraint, Reply


class Options(BaseModel):
    """What `-o KEY=VALUE` can set. A field with `exclude=True` can't change a reply, and is not hashed."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, protected_namespaces=())


class ProviderOptions(Options):
    """The options that every provider takes."""

    timeout: float = Field(600, gt=0, exclude=True, description="Seconds for one call.")
    retries: int = Field(10, ge=0, exclude=True, description="After a failure that may pass.")
    revision: str | None = Field(None, description="Tells apart two models that are served under one name.")
    price_input: float | None = Field(None, ge=0, exclude=True, description="USD per million tokens.")
    price_cached_input: float | None = Field(None, ge=0, exclude=True)
    price_output: float | None = Field(None, ge=0, exclude=True)


class Provider(ABC):
    """A source of replies, such as a vendor's API or a local model. Subclass it and write `ask`.

    The constructor must be quick and make no call: `--dry-run` and finished runs use it too.
    """

    Options: ClassVar[type[ProviderOptions]] = ProviderOptions

    constraint: Constraint = "none"
    """What holds a reply to the options. With `grammar`, the prompt asks for the bare option, not JSON."""
    key_variable: str | None = None
    """The environment variable that holds the key. Its value is kept out of every file and message."""
    price_list: str | None = None
    """The provider's id in genai-prices."""
    surcharge: float = 1.0
    """The multiple of the list price that this endpoint costs."""
    reports_cost: bool = False
    """Every reply carries its own `cost_usd`."""
    in_process: bool = False
    """The model runs in this process: it is free, and a slow call is waited for and not made again."""
    gives_scores: bool = False
    """It answers a question that is `scored`, so it can play with `--answer likelihood`."""
    streams: bool = False
    """Replies arrive bit by bit. The adapter applies `timeout` to a silence, and the whole has no limit."""
    check_schema: bool = False
    """The server may ignore a schema, so spend one call on finding out."""

    def __init__(self, model: str = "", options: Any = None, base_url: str | None = None) -> None:
        self.model = model
        self.options: Any = self.Options() if options is None else options
        self.base_url = base_url

    @abstractmethod
    def ask(self, question: Question) -> Reply | Awaitable[Reply]:
        """Make one call, with no retries. May be `async def`; a plain `def` runs in a thread."""

    async def open(self) -> None:  # noqa: B027
        """Get ready for the first call, and raise `InputError` if that can't be. Costs nothing."""

    async def close(self) -> None:  # noqa: B027
        """Release connections and memory. `open` may follow again."""

    def revision(self) -> str | None:
        """What tells apart two models of one name, such as a hash of the weights."""
        return None

    def schema(self, question: Question) -> dict[str, Any] | None:
        """The JSON Schema that goes with this question, if any."""
        return question.schema() if self.constraint == "json_schema" else None

    @property
    def key(self) -> str:
        """The value of `key_variable`."""
        key = os.environ.get(self.key_variable or "", "").strip()
        if not key:
            raise InputError(f"{self.model} needs a key. Set {self.key_variable}.")
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{self.key_variable} holds a character that no key has. Set it again.")
        return key

    def check_key(self) -> None:
        """Raise `InputError` if a key is needed and missing."""
        if self.key_variable:
            _ = self.key
