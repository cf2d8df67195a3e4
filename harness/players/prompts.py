"""How a step is put to a model, by our templates or the user's."""

import json
import logging
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from harness.calls.asking import instructed
from harness.errors import InputError
from harness.files import read_text
from harness.game.session import Action, Follow, Observation
from harness.players import named
from harness.providers.question import Message, numbered, numbers, spelled
from harness.providers.secrets import HIDDEN, keys_in_prose, redact
from harness.records import Constraint, PlayerInfo, Rules

log = logging.getLogger(__name__)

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

# It tells what the LLM-WikiRace benchmark tells, in the same order: nothing of the step limit or of short paths.
RANGE = " The numbers go from 0 to {last_number}."
BENCHMARK = (
    """\
Current page: {page}
Target page: {target}

Pages visited so far: {visited}

Links on the current page:
{links_from_0}

Which link brings you closer to the target?"""
    + RANGE
)

NAMED = {"default": DEFAULT, "step-by-step": STEP_BY_STEP, "benchmark": BENCHMARK}
SYSTEM_MESSAGES = {BENCHMARK: "You are playing WikiRace, a game of following links between Wikipedia pages."}

# The rules that show something. Each has a placeholder of its name.
SHOWN_BY_RULE = {"text": "the page's text", "backlinks": "the target's backlinks", "map": "the map"}

# What each adds to a built-in prompt, and the words before which it goes. Stored prompts are checked against these.
# The map opens the prompt, so that a vendor can cache it for a whole game.
MAP = (
    "",
    "Here is a map of some pages, which holds a route to the target. Each line has a page, and then those of "
    "its links that stay on the map.\n{map}\n\n",
)
BACKLINKS = "Some pages that link to the target: {backlinks}\n"
TEXT = ("Links on the", "The current page begins:\n{text}\n\n")
ADDITIONS = {
    DEFAULT: {"text": TEXT, "backlinks": ("Current page:", BACKLINKS), "map": MAP},
    BENCHMARK: {"text": TEXT, "backlinks": ("\nPages visited", BACKLINKS), "map": MAP},
    STEP_BY_STEP: {
        "backlinks": ("Links:\n", BACKLINKS),
        "text": ("Links:\n", "The page that you are on begins: {text}\n"),
        "map": MAP,
    },
    SEE_ALSO: {
        "backlinks": ("", BACKLINKS + "\n"),
        "text": ("", "Wikipedia article: {page}\n{text}\n\n"),
        "map": MAP,
    },
}
MAP_AGAIN = "(The map is in the first message.)"
NEEDS_QUOTES = re.compile(r'->|\||^["\s]|\s$')

Answer = Literal["number", "title", "tool", "likelihood"]

FIELDS = (
    *("page", "target", "visited", "step", "steps_left", "max_steps"),
    *SHOWN_BY_RULE,
    *("links", "links_from_0", "last_number", "reasoning"),
)
PLACEHOLDER = re.compile(r"\{\{\s*([A-Za-z_]\w*)\s*\}\}|\{([A-Za-z_]\w*)\}")
SYNONYMS = {"current": "page", "current_page": "page", "history": "visited"}


class Template:
    """Text with `{placeholders}`. Other braces are just text, so a JSON example needs no escaping."""

    def __init__(self, text: str, place: str = "The prompt", answer: Answer = "number") -> None:
        self.text = text
        names = [_field_of(mark) for mark in PLACEHOLDER.finditer(text)]
        if unknown := [name for name in names if name not in FIELDS]:
            choices = ", ".join(f"{{{name}}}" for name in FIELDS)
            raise InputError(f"{place} has the unknown placeholder {{{unknown[0]}}}. Use {choices}.")
        if {"links", "links_from_0"} <= set(names):
            raise InputError(f"{place} numbers its links in two ways. Keep {{links}} or {{links_from_0}}.")
        self.first_number = first_number(text)
        self._names = names = [name.removesuffix("_from_0") for name in names]
        self.reasons = "reasoning" in names
        self.shows_links = "links" in names
        shown = names[: names.index("reasoning")] if self.reasons else names
        required = ["target"] if answer == "likelihood" else ["target", "links"]
        for needed in required:
            if needed not in shown:
                where = " before {reasoning}" if self.reasons else ""
                raise InputError(f"{place} never shows the {needed}. Put {{{needed}}} in it{where}.")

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
        return cls(_read_without_keys(path), name, answer)

    def check_rules(self, rules: Rules) -> None:
        """Raise `InputError` unless the template shows just what the rules do."""
        for name, what in SHOWN_BY_RULE.items():
            if getattr(rules, name) and not (name in self._names or self.text in ADDITIONS):
                raise InputError(f"The prompt never shows {what}. Put {{{name}}} in it, or drop --{name}.")
            if name in self._names and not getattr(rules, name):
                raise InputError(
                    f"The prompt has {{{name}}}, but the rules show none. Add --{name} N, or take it out."
                )

    def render(
        self, seen: Observation, links: str, reasoning: str | None, numbers_only: bool, has_map: bool
    ) -> str:
        """Fill in the placeholders. Without the model's `reasoning`, the text stops where that will go.

        `numbers_only` says that every answer is a link's number, and `has_map` that the model has the map already.
        """
        text = _adapted(
            self.text, (seen.text is not None, bool(seen.backlinks), bool(seen.map)), numbers_only
        )
        values = {
            "page": seen.visited[-1],
            "target": seen.target,
            "visited": " -> ".join(seen.visited),
            "step": len(seen.visited),
            "steps_left": seen.steps_left,
            "max_steps": seen.max_steps,
            "text": seen.text or "",
            "backlinks": _listed(seen.backlinks) if seen.backlinks else "",
            "map": map_lines(seen.map) if seen.map and not has_map else MAP_AGAIN,
            "links": links,
            "links_from_0": links,
            "last_number": self.first_number + len(seen.links) - 1,
            "reasoning": reasoning,
        }
        filled = _format_string(text)
        if self.reasons and reasoning is None:
            return (filled.partition("%(reasoning)s")[0] % values).rstrip()
        return filled % values


@lru_cache(maxsize=64)
def _adapted(template: str, are_shown: tuple[bool, ...], numbers_only: bool) -> str:
    """A built-in template as the rules change it. `are_shown` has a value for each of `SHOWN_BY_RULE`."""
    text, is_shown = template, dict(zip(SHOWN_BY_RULE, are_shown, strict=True))
    for name, (before, addition) in ADDITIONS.get(template, {}).items():
        if is_shown[name]:
            text = text.replace(before, addition + before, 1)
    return text.removesuffix(RANGE) if template == BENCHMARK and not numbers_only else text


def first_number(template: str) -> int:
    """The number that a template gives the first link."""
    return 0 if "links_from_0" in map(_field_of, PLACEHOLDER.finditer(template)) else 1


def map_lines(pages: Mapping[str, Sequence[str]]) -> str:
    """The map as text, with lines such as "Sun -> Earth | Moon"."""
    return "\n".join(f"{_listed([page])} -> {_listed(links)}".rstrip() for page, links in pages.items())


def _listed(titles: Sequence[str]) -> str:
    """The titles between bars. One that could be misread there is written as a JSON string."""
    return " | ".join(
        json.dumps(title, ensure_ascii=False) if NEEDS_QUOTES.search(title) else title for title in titles
    )


@lru_cache(maxsize=64)
def _format_string(template: str) -> str:
    """The template for Python's % operator, which leaves its other braces alone."""
    return PLACEHOLDER.sub(lambda mark: f"%({_field_of(mark)})s", template.replace("%", "%%"))


def _field_of(placeholder: re.Match[str]) -> str:
    name = placeholder[1] or placeholder[2]
    return SYNONYMS.get(name, name)


class Prompter(NamedTuple):
    """Writes the prompts of runs, environments and exports alike."""

    template: Template
    answer: Answer
    constraint: Constraint
    system: str | None = None
    conversation: bool = False

    @classmethod
    def of(cls, player: PlayerInfo, constraint: Constraint) -> "Prompter":
        """The prompter of a stored run, whose files may be gone. A player without a prompt gets the default."""
        answer: Answer = player.settings.get("answer", "number") if player.prompt else "number"
        conversation = player.kind == "llm" and bool(player.settings.get("conversation"))
        # Of all the answers, likelihood asks the least of a template.
        template = Template(player.prompt or DEFAULT, "the player's prompt", "likelihood")
        return cls(template, answer, constraint, player.system, conversation)

    @property
    def naming(self) -> str:
        """How a link is named. A tool takes its number."""
        return "number" if self.answer == "tool" else self.answer

    @property
    def system_text(self) -> str | None:
        """The user's system message, or else the template's own."""
        return self.system or SYSTEM_MESSAGES.get(self.template.text)

    def messages(self, text: str) -> list[Message]:
        system = [Message("system", self.system_text)] if self.system_text else []
        return [*system, Message("user", text)]

    def options(self, seen: Observation) -> tuple[str, ...]:
        """The answer for each link on offer, and then the named answers."""
        links = (
            numbers(len(seen.links), self.template.first_number) if self.naming == "number" else seen.links
        )
        return (*links, *self.named_answers(seen))

    def named_answers(self, seen: Observation) -> dict[str, Action]:
        return named.answers(seen, self.naming, self.template.first_number)

    def action(self, seen: Observation, option: str) -> Action:
        """What one of the options does."""
        place = self.options(seen).index(option) + 1
        return Follow(place) if place <= len(seen.links) else self.named_answers(seen)[option]

    def text(self, seen: Observation, reasoning: str | None = None) -> str:
        if self.conversation and reasoning is not None:  # The model has the rest already.
            alone = self._replace(conversation=False)
            return alone.text(seen, "").removeprefix(alone.text(seen)).strip()
        if self.naming == "number":
            links = numbered(seen.links, self.template.first_number)
        else:  # The model must see a title just as the schema lets it write it.
            titles = self.options(seen) if self.answer == "likelihood" else seen.links
            titles = spelled(titles) if self.constraint == "json_schema" else titles
            links = "\n".join(f"- {title}" for title in titles)
        if self.answer != "likelihood":
            links = named.with_named_answers(links, seen, self.naming)
        numbers_only = self.naming == "number" and seen.back_to is None and not seen.peeks_left
        has_map = self.conversation and (len(seen.visited) > 1 or bool(seen.peeked))
        return self.template.render(seen, links, reasoning, numbers_only, has_map)

    def as_sent(self, seen: Observation, reasoning: str | None = None) -> str:
        """The text, with the line that says how to answer where an answer is due."""
        text = self.text(seen, reasoning)
        if self.answer == "likelihood" or (self.template.reasons and reasoning is None):
            return text
        options = self.options(seen)
        has_named_answers = len(options) > len(seen.links)
        return instructed(text, options, self.constraint, "link", has_named_answers, self.answer == "tool")


def _read_without_keys(path: Path) -> str:
    text = read_text(path).strip()
    if keys := keys_in_prose(text):
        log.warning("%s holds a key. It is sent and stored as %s.", path, HIDDEN)
    return redact(text, keys)


def system_message(name: str) -> str:
    path = Path(name).expanduser()
    if not path.is_file():
        raise InputError(f"There is no file {name!r}. Give --system the path of a text file.")
    if not (text := _read_without_keys(path)):
        raise InputError(f"{name} is empty. Write the system message in it, or drop --system.")
    return text
