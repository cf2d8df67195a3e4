"""What `harness suite create` is asked for, checked before anything is read."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from pydantic import Field, ValidationError

from harness.errors import InputError, bad_flag, flag_of
from harness.graph.trim import Keep
from harness.ingest.small_table import MAX_ROWS
from harness.ingest.task_file import split_name_problem
from harness.records import Record
from harness.suites.sample import BANDS, Band

RADIUS = 3
PER_SOURCE = 3  # Without a cap, a page that is far from everything starts most of a hard split.
MAX_DISTANCE = 1000
SPLIT = re.compile(r"([^:]*)(?::(\d{1,9})(?::(\d{1,9})(?:-(\d{1,9}))?)?)?")
SAMPLING = ("split", "source", "per_source", "disjoint_from", "hold_out")


class Recipe(Record):
    """The flags, by their Python names."""

    graph: str
    names: Path | None = None
    text_from: str | None = None
    keep: Keep = "component"
    around: str | None = None
    radius: int | None = Field(None, ge=1)
    max_pages: int | None = Field(None, ge=2)
    tasks: Path | None = None
    columns: tuple[str, ...] = ()
    skip_bad_rows: bool = False
    split: tuple[str, ...] = ()
    seed: int = Field(0, ge=0)
    source: str | None = None
    per_source: int | None = Field(None, ge=1)
    disjoint_from: tuple[str, ...] = ()
    hold_out: tuple[str, ...] = ()

    @classmethod
    def of(cls, **flags: Any) -> Self:
        """The recipe of these flags. None is a flag that was not given."""
        try:
            recipe = cls(**{name: value for name, value in flags.items() if value is not None})
        except ValidationError as error:
            raise bad_flag(error) from None
        for name in SAMPLING:
            if recipe.tasks and getattr(recipe, name):
                raise InputError(f"{flag_of(name)} is for sampled tasks. Give it or --tasks, not both.")
        if recipe.source is not None and recipe.per_source:
            raise InputError("--source starts every task on one page. Give it or --per-source, not both.")
        return recipe

    @property
    def wants_ball(self) -> bool:
        return any(flag is not None for flag in (self.around, self.radius, self.max_pages))


def bands_of(splits: Sequence[str]) -> dict[str, Band]:
    """Parse NAME, NAME:SIZE or NAME:SIZE:MIN-MAX. What is left out comes from the usual split of that name."""
    bands: dict[str, Band] = {}
    for text in splits or BANDS:
        parts = SPLIT.fullmatch(text)
        if parts is None or not (parts[3] or parts[1] in BANDS):
            raise InputError(
                f"Bad --split {text!r}. Write NAME:SIZE:MIN-MAX, such as train:5000:3-6, or easy:20."
            )
        name, size, nearest, farthest = parts.groups()
        if problem := split_name_problem(name):
            raise InputError(f"Bad --split: {problem}")
        if name in bands:
            raise InputError(f"--split {name} is given twice. Give each split its own name.")
        distances = range(int(nearest), int(farthest or nearest) + 1) if nearest else BANDS[name].distances
        bands[name] = Band(int(size) if size else BANDS[name].size, distances)
        if not 1 <= bands[name].size <= MAX_ROWS:
            raise InputError(f"Bad --split {text!r}. Give a size from 1 to {MAX_ROWS:,}.")
        if not 1 <= distances.start < distances.stop <= MAX_DISTANCE + 1:
            raise InputError(
                f"Bad --split {text!r}. Give distances from 1 to {MAX_DISTANCE:,}, the nearer first."
            )
    return bands
