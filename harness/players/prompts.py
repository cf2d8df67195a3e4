"""How a step is put to a model, by our templates or the user's."""

import re
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from harness.calls.asking import instructed
from harness.errors import InputError
from harness.files import read_text
from harness.game.session import Action, Follow, Observation
from harness.players import named
from harness.providers.question import Message, numbered, numbers, spelled
from harness.records import Constraint, PlayerInfo

# The history comes last, so that a cache can keep everything above it for a game's return to a page.
DEFAULT = """\
You are playing WikiRace. Get from one encyclopedia page to the target page by following links, \
in as few steps as you can and in at most {max_steps}.

Target page: {target}
Current page: {page}

Links on the current page:
{links}

Pages visited so far: {visited}

Which link do you follow?"""

STEP_BY_STEP = """\
You are playing a word game. You get a target and a list of links. If the target is in the list, take it. \
If not, take the link that is most closely related to the target.

Here is a worked example.
Target: Marie Curie
Links: Alps, Baroque music, Chemistry, Coffee, Danube, Football, Renaissance, Wheat
Reasoning: Marie Curie is not in the list. She was a scientist who discovered two elements and won \
a Nobel Prize in chemistry, so Chemistry is the closest.
Choice: Chemistry

Now it is your turn.
Target: {target}
Links:
{links}

Give your reasoning first, in a few sentences.
{reasoning}

Which link do you take?"""

# Text that a model has seen go on with related titles, even if it was never taught to follow instructions.
SEE_ALSO = """\
Wikipedia article: {target}
See also:"""

NAMED = {"default": DEFAULT, "step-by-step": STEP_BY_STEP}

# What the built-in prompts become under --text.
WITH_TEXT = {
    DEFAULT: DEFAULT.replace("Links on the", "The current page begins:\n{text}\n\nLinks on the"),
    STEP_BY_STEP: STEP_BY_STEP.replace("Links:\n", "The page that you are on begins: {text}\nLinks:\n"),
    SEE_ALSO: "Wikipedia article: {page}\n{text}\n\n" + SEE_ALSO,
}

Answer = Literal["number", "title", "tool", "likelihood"]

FIELDS = ("page", "target", "visited", "step", "steps_left", "max_steps", "text", "links", "reasoning")
PLACEHOLDER = re.compile(r"\{\{\s*([A-Za-z_]\w*)\s*\}\}|\{([A-Za-z_]\w*)\}")
SYNONYMS = {"current": "page", "current_page": "page", "history": "visited"}


class Template:
    """Text with `{placeholders}`. Other braces are just text, so a JSON example needs no escaping."""

    def __init__(self, text: str, place: str = "The prompt", answer: Answer = "number") -> None:
        self.text = text
        marks = [*PLACEHOLDER.finditer(text)]
        names = [SYNONYMS.get(name, name) for name in (mark[1] or mark[2] for mark in marks)]
        if unknown := [name for name in names if name not in FIELDS]:
            choices = ", ".join(f"{{{name}}}" for name in FIELDS)
            raise InputError(f"{place} has the unknown placeholder {{{unknown[0]}}}. Use {choices}.")
        self.reasons = "reasoning" in names
        self.shows_links = "links" in names
        self.shows_text = "text" in names
        self._with_text = Template(WITH_TEXT[text], place, answer) if text in WITH_TEXT else None
        for needed in ("target",) if answer == "likelihood" else ("target", "links"):
            if needed not in names[: names.index("reasoning") if self.reasons else None]:
                where = " before {reasoning}" if self.reasons else ""
                raise InputError(f"{place} never shows the {needed}. Put {{{needed}}} in it{where}.")
        self._places = [*map(FIELDS.index, names)]
        self._pieces = [piece for words in PLACEHOLDER.split(text)[::3] for piece in (words, "")][:-1]
        """The words around the placeholders, with a gap for each."""
        self._opening = None
        if self.reasons:
            self._opening = Template(text[: marks[names.index("reasoning")].start()], place, answer)

    @classmethod
    def named(cls, name: str, answer: Answer = "number") -> "Template":
        if name == "default" and answer == "likelihood":
            return cls(SEE_ALSO, answer=answer)
        if name in NAMED:
            return cls(NAMED[name])
        path = Path(name).expanduser()
        if not path.is_file():
            raise InputError(
                f"There is no prompt {name!r}. Use {', '.join(NAMED)}, or the path of a template."
            )
        return cls(read_text(path).strip(), name, answer)

    def check_text(self, characters: int) -> None:
        """A user's template shows the page's text if the rules do, and only then."""
        if characters and not (self.shows_text or self._with_text):
            raise InputError("The prompt never shows the page's text. Put {text} in it, or drop --text.")
        if self.shows_text and not characters:
            raise InputError("The prompt has {text}, but the rules show none. Add --text N, or take it out.")

    def render(self, seen: Observation, links: str, reasoning: str | None = None) -> str:
        """Without the model's `reasoning`, the text stops where that will go."""
        if self._with_text and seen.text is not None:
            return self._with_text.render(seen, links, reasoning)
        if self._opening and reasoning is None:
            return self._opening.render(seen, links).rstrip()
        step, max_steps = len(seen.visited), seen.max_steps
        values = (
            seen.visited[-1],
            seen.target,
            " -> ".join(seen.visited),
            f"{step}",
            f"{max_steps - step + 1}",
            f"{max_steps}",
            seen.text or "",
            links,
            reasoning or "",
        )
        pieces = self._pieces.copy()
        pieces[1::2] = [values[place] for place in self._places]
        return "".join(pieces)


class Prompter(NamedTuple):
    """Writes the prompts of runs, environments and exports alike."""

    template: Template
    answer: Answer
    constraint: Constraint
    system: str | None = None
    conversation: bool = False

    @classmethod
    def of(cls, player: PlayerInfo, constraint: Constraint) -> "Prompter":
        """From what a run has stored, since the files may be gone. A player without a prompt gets the default."""
        answer: Answer = player.settings.get("answer", "number") if player.prompt else "number"
        conversation = player.kind == "llm" and bool(player.settings.get("conversation"))
        return cls(_stored(player.prompt or DEFAULT), answer, constraint, player.system, conversation)

    @property
    def naming(self) -> str:
        """How a link is named. A tool takes its number."""
        return "number" if self.answer == "tool" else self.answer

    def messages(self, text: str) -> list[Message]:
        return [*([Message("system", self.system)] if self.system else []), Message("user", text)]

    def options(self, seen: Observation) -> tuple[str, ...]:
        """The answer for each link on offer, and then the named answers."""
        links = numbers(len(seen.links)) if (naming := self.naming) == "number" else seen.links
        return (*links, *others) if (others := named.answers(seen, naming)) else links

    def action(self, seen: Observation, option: str) -> Action:
        """What one of the options does."""
        place = self.options(seen).index(option) + 1
        return Follow(place) if place <= len(seen.links) else named.answers(seen, self.naming)[option]

    def text(self, seen: Observation, reasoning: str | None = None) -> str:
        if self.conversation and reasoning is not None:  # The model has the rest already.
            alone = self._replace(conversation=False)
            return alone.text(seen, "").removeprefix(alone.text(seen)).strip()
        if (naming := self.naming) == "number":
            links = numbered(seen.links)
        else:  # The model must see a title just as the schema lets it write it.
            titles = self.options(seen) if self.answer == "likelihood" else seen.links
            titles = spelled(titles) if self.constraint == "json_schema" else titles
            links = "\n".join(f"- {title}" for title in titles)
        if self.answer != "likelihood":
            links = named.explained(links, seen, naming)
        return self.template.render(seen, links, reasoning)

    def as_sent(self, seen: Observation, reasoning: str | None = None) -> str:
        """The text, with the line that says how to answer where an answer is due."""
        text = self.text(seen, reasoning)
        if self.answer == "likelihood" or (self.template.reasons and reasoning is None):
            return text
        options, by_tool = self.options(seen), self.answer == "tool"
        return instructed(text, options, self.constraint, "link", len(options) > len(seen.links), by_tool)


@lru_cache(maxsize=16)
def _stored(text: str) -> Template:
    return Template(text, "the player's prompt", "likelihood")  # That answer asks the least of a template.


def system_message(name: str) -> str:
    path = Path(name).expanduser()
    if not path.is_file():
        raise InputError(f"There is no file {name!r}. Give --system the path of a text file.")
    if not (text := read_text(path).strip()):
        raise InputError(f"{name} is empty. Write the system message in it, or drop --system.")
    return text
