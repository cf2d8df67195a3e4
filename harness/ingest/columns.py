"""The columns that a kind of file has, and the names that people give them."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from harness.errors import InputError
from harness.ingest.hints import NO_HINTS, Hints

log = logging.getLogger(__name__)

# What may follow a word such as source, best first: beside source_title, source is an id.
PAGE_WORDS = ("title", "pagetitle", "page", "article", "", "url", "name")
PAIR = {
    column: [word + ending for ending in PAGE_WORDS for word in words]
    for column, words in {
        "source": ("source", "start", "from", "origin", "src", "begin"),
        "target": ("target", "goal", "to", "destination", "end", "dest", "dst", "tgt", "finish"),
    }.items()
}
INSIDE_OBJECT = re.compile(r"(?<!\[\])\.")  # It matches in task.start, but not in steps[].article.
MAX_SHOWN = 200  # characters of a file's names in a message

Places = dict[str, dict[str, int]]  # by column: each name that may stand for it, best first, with its place


class Columns(NamedTuple):
    """The columns that are wanted from a table."""

    usual: Mapping[str, Sequence[str]]
    """Each column's usual names, best first, as `key` writes them."""
    unnamed: Sequence[str]
    """The columns of a file without a header, in order."""
    required: Sequence[str]
    nested: Collection[str] = ()
    """Those that are always looked for inside a JSON row's objects too. A required one is, if it is missing."""
    unread_form: str = ""
    """For an error: the form that such a file often has if it has no header, and that is not read."""
    hints: Hints = NO_HINTS

    def given(self, hints: Hints) -> "Columns":
        return self._replace(hints=hints)

    def places(self, names: Sequence[str]) -> Places:
        """Where each column stands among these names. Of equal names the first counts.

        A name from `--column` has no rival, and serves no other column.
        """
        whole = {key(name): place for place, name in reversed(list(enumerate(names)))}
        endings = _endings(names)
        taken = {key(name) for column, name in self.hints.columns if column in self.usual}
        found = {}
        for column, usual in self.usual.items():
            chosen = _among([key(name) for name in self.hints.names(column)], endings | whole)[:1]
            free = [name for name in usual if name not in taken]
            places = _among(free, whole)
            if column in self.nested or (column in self.required and not places):
                places += _among(free, endings)
            if chosen or places:
                found[column] = {names[place].strip(): place for place in chosen or places}
        return found

    def fit(self, places: Places) -> bool:
        return all(column in places for column in self.required)

    def missing(self, path: Path, names: Sequence[str]) -> InputError:
        """The error for a file with these names, which lacks a required column."""
        places = self.places(names)
        present = [column for column in self.required if column in places]
        absent = [column for column in self.required if column not in places] or self.required
        lack = f"no columns named {listed(absent)}"
        if present:
            has = f"a {present[0]} column" if len(present) == 1 else f"the columns {listed(present)}"
            lack = f"{has} but no {listed(absent)}"
        shown = ", ".join(name for name in names if name)[:MAX_SHOWN]
        message = (
            f"{path} has {lack}, among {shown or 'its cells'}. "
            f"Name a column with --column {absent[0]}=NAME, or in the file's header."
        )
        if not places:
            message += f" Without a header, NAME is the column's number. {self.unread_form}"
        return InputError(message.rstrip())

    def warn_of_unused_hints(self, path: Path, places: Places) -> None:
        for column in self.usual:
            given, read = self.hints.names(column), next(iter(places.get(column, ())), "")
            if places and given and not any(key(read).endswith(key(name)) for name in given):
                instead = f": its {column} is read from {read}" if read else ""
                log.warning("%s has no column %s%s.", path, " or ".join(given), instead)

    def warn_of_rivals(self, path: Path, places: Places) -> None:
        """Say which of several names for a column is read, where there is no graph to check them against."""
        self.warn_of_unused_hints(path, places)
        for column, (best, *others) in places.items():
            # Beside source_title, source is only an id.
            if rivals := [name for name in others if key(name)[:4] != key(best)[:4]]:
                warn_of_choice(path, column, best, rivals)


def warn_of_choice(path: Path, column: str, chosen: str, rivals: Sequence[str]) -> None:
    log.warning(
        f"{path} has the columns {listed([chosen, *rivals])}: its {column} is read from {chosen}. "
        f"To change that, give --column {column}={rivals[0]}."
    )


def key(name: str) -> str:
    """A column's name without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", name).casefold()


def listed(names: Sequence[str]) -> str:
    """Names for a sentence: a, b and c."""
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _among(keys: Sequence[str], places: Mapping[str, int]) -> list[int]:
    return [places[name] for name in keys if name in places]


def _endings(names: Sequence[str]) -> dict[str, int]:
    """`task.start` also answers to `start`, unless another name ends so too."""
    endings = [
        (key(name[dot.end() :]), place)
        for place, name in enumerate(names)
        for dot in INSIDE_OBJECT.finditer(name)
    ]
    counts = Counter(ending for ending, _ in endings)
    return {ending: place for ending, place in endings if counts[ending] == 1}
