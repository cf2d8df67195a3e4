"""A list in the terminal that narrows as one types."""

import math
import unicodedata
from collections.abc import Sequence

from prompt_toolkit import Application
from prompt_toolkit.application import get_app
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout import BufferControl, FormattedTextControl, HSplit, Layout, VSplit, Window
from rich.cells import chop_cells

from harness.game.session import Action, PeekAt
from harness.players import named
from harness.players.base import Turn
from harness.terminal import plain

ROWS = 14
KEYS = "Type to filter. Up/Down moves, Enter follows, Ctrl-G gives up, Ctrl-C leaves."


class Left(Exception):
    """The person has left the terminal game, to go on later."""


def matching(titles: Sequence[str], typed: str) -> list[str]:
    """The titles that hold every typed word, whatever their case and accents. The closest come first."""
    wanted = _bare(typed).strip()
    found = [title for title in titles if all(word in _bare(title) for word in wanted.split())]
    return sorted(found, key=lambda t: (t != typed, _bare(t) != wanted, not _bare(t).startswith(wanted)))


def _bare(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFD", text.casefold()) if not unicodedata.combining(c))


class Picker:
    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._found, self._place = list(turn.links), 0
        self._part = 0  # of peeks that are too long for the screen
        self._above = HSplit([])
        self._typed = Buffer(multiline=False, on_text_changed=self._filter)

    async def pick(self) -> str | None:
        """A link, a named answer, or None to give up."""
        entry = VSplit(
            [Window(FormattedTextControl("> "), width=2), Window(BufferControl(self._typed), height=1)]
        )
        heading = Window(FormattedTextControl(self._heading), wrap_lines=True, dont_extend_height=True)
        links = Window(FormattedTextControl(self._list), height=lambda: self._rows + 2)
        extras = Window(FormattedTextControl(self._extras), wrap_lines=True, dont_extend_height=True)
        self._above = HSplit([heading, entry, links, extras])
        peeks = Window(FormattedTextControl(self._peeks), dont_extend_height=True)
        application: Application[str | None] = Application(
            Layout(HSplit([self._above, peeks])), key_bindings=self._keys(), erase_when_done=True
        )
        return await application.run_async()

    @property
    def _rows(self) -> int:
        """Of the list, which makes room for peeks."""
        most = get_app().output.get_size().rows // 4 if self._turn.seen.peeked else ROWS
        return min(max(most, 1), ROWS, len(self._turn.links))

    def _filter(self, typed: Buffer) -> None:
        self._found, self._place = matching(self._turn.links, typed.text), 0

    def _heading(self) -> StyleAndTextTuples:
        turn = self._turn
        return [
            ("", f"\nStep {turn.step} of {turn.max_steps}. Target: "),
            ("bold", plain(turn.target).plain),
            ("", f"\nIt is linked from: {plain(' | '.join(turn.backlinks))}" if turn.backlinks else ""),
            ("", "\n" + "".join(f"{plain(title)} -> " for title in turn.visited[:-1])),
            ("bold", plain(turn.page).plain),
            ("", f"\n{plain(turn.text)}" if turn.text else ""),
        ]

    def _list(self) -> StyleAndTextTuples:
        first = max(0, self._place - self._rows + 1)
        rows: StyleAndTextTuples = [
            ("reverse" if place == self._place else "", f"  {plain(title)} \n")
            for place, title in enumerate(self._found[first : first + self._rows], first)
        ]
        return [*rows, ("italic", f"{len(self._found)} of {len(self._turn.links)} links\n{KEYS}")]

    def _extras(self) -> StyleAndTextTuples:
        """The keys that the rules add."""
        seen = self._turn.seen
        keys = [] if seen.back_to is None else [f"Ctrl-B goes back to {plain(seen.back_to)}."]
        if seen.peeks_left and seen.links:
            keys.append(f"Tab peeks ({seen.peeks_left} left).")
        return [("italic", " ".join(keys))]

    def _peeks(self) -> StyleAndTextTuples:
        """What this step's peeks showed, the latest first. A model sees it all, so a person gets it in parts."""
        height, width = get_app().output.get_size()
        lines: StyleAndTextTuples = []
        for peeked in reversed(self._turn.seen.peeked):
            links = " | ".join(peeked.links) or named.NO_LINKS
            for style, text in (("bold", f"{peeked.page} would offer:"), ("", links)):
                lines += [(style, f"\n{line}") for line in chop_cells(plain(text).plain, width - 1)]
        room = max(1, height - self._above.preferred_height(width, height).preferred - 1)
        parts = math.ceil(len(lines) / room)
        if parts < 2:
            return lines
        part = self._part % parts
        sign = f"Part {part + 1} of {parts}. Ctrl-N shows the next."
        return [("reverse", sign), *lines[part * room : (part + 1) * room]]

    def _keys(self) -> KeyBindings:
        keys = KeyBindings()

        def move(by: int) -> None:
            self._place = max(0, min(len(self._found) - 1, self._place + by))

        def turn_over(event: KeyPressEvent) -> None:
            self._part += 1

        def follow(event: KeyPressEvent) -> None:
            if self._found:
                event.app.exit(result=self._found[self._place])

        def answer(event: KeyPressEvent, wanted: Action) -> None:
            for name, action in named.answers(self._turn.seen, "title").items():
                if action == wanted:
                    event.app.exit(result=name)

        def peek(event: KeyPressEvent) -> None:
            if self._found:
                answer(event, PeekAt(self._turn.links.index(self._found[self._place]) + 1))

        for key, by in {"up": -1, "down": 1, "pageup": -ROWS, "pagedown": ROWS}.items():
            keys.add(key)(lambda _, by=by: move(by))
        keys.add("enter")(follow)
        keys.add("tab")(peek)
        keys.add("c-n")(turn_over)
        keys.add("c-b")(lambda event: answer(event, "back"))
        keys.add("c-g")(lambda event: event.app.exit(result=None))
        for key in ("c-c", "c-d"):
            keys.add(key)(lambda event: event.app.exit(exception=Left()))
        return keys
