"""What a user says about their files: `--column` and `--skip-bad-rows`."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

from harness.errors import InputError

ROLES = ("source", "target", "path", "player", "won", "id", "split", "shortest", "x", "y", "title", "text")


class Hints(NamedTuple):
    columns: tuple[tuple[str, str], ...] = ()
    """Each role with a name for it. A role may have several, for files that differ."""
    skip_bad_rows: bool = False

    @classmethod
    def of(cls, columns: Sequence[str] | Mapping[str, str] | None, skip_bad_rows: bool) -> Self:
        """From the flags, which write a column as ROLE=NAME."""
        if isinstance(columns, Mapping):
            columns = [f"{role}={name}" for role, name in columns.items()]
        named = []
        for text in columns or ():
            role, _, name = map(str.strip, text.partition("="))
            if role not in ROLES or not name:
                raise InputError(
                    f"Bad --column {text!r}. Write ROLE=NAME, such as source=first_page. "
                    f"The roles are {', '.join(ROLES)}."
                )
            named.append((role, name))
        return cls(tuple(named), skip_bad_rows)

    def names(self, role: str) -> list[str]:
        return [name for given, name in self.columns if given == role]


NO_HINTS = Hints()
