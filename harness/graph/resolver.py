"""From a title as someone typed or pasted it to its page."""

import re
from collections.abc import Iterator
from functools import cached_property
from urllib.parse import unquote, unquote_plus

from harness.errors import InputError
from harness.graph import Graph
from harness.graph.redirects import ArrowTable, follow, read_redirects
from harness.graph.titles import one_line

ARTICLE_URL = re.compile(r"(?:https?://[^/\s]+|[\w.-]+\.\w+)?/wiki/([^#]+)", re.IGNORECASE)
SCRIPT_URL = re.compile(r"\S*/index\.php\?(?:[^#]*&)?title=([^&#]+)")
INVISIBLE = re.compile("[\u200b\u200e\u200f\u2060\ufeff]")
TYPEWRITER = str.maketrans("‘’“”", "''\"\"")
NEAR_ENOUGH = 55  # of 100
MAX_TEXT = 16_000  # characters: room for the longest title, percent-encoded in an address
SHOWN = 80  # characters of a title in a message


class Resolver:
    """Finds the page that a title, or its address, names.

    An exact title always wins: some hold an underscore or a %, and some differ only in case.
    """

    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    def find(self, text: str) -> int | None:
        page = self.graph.titles.find(text)
        if page is not None or len(text) > MAX_TEXT:
            return page
        forms = list(dict.fromkeys(filter(None, _forms(text))))
        recased = [form[0].swapcase() + form[1:] for form in forms]
        for names in (forms, recased):
            for look_up in (self.graph.titles.find, self._redirected):
                for name in names:
                    if (page := look_up(name)) is not None:
                        return page
        return None

    def page(self, text: str) -> int:
        """Like `find`, but an unknown title is an InputError that names the nearest ones."""
        page = self.find(text)
        if page is None:
            raise InputError(self.unknown(text))
        return page

    def nearest(self, text: str) -> list[str]:
        """The three titles most like this text. It reads them all: a second or two on English Wikipedia."""
        from rapidfuzz import fuzz, process

        wanted = _tidy(_decoded(text[:MAX_TEXT])[0].replace("_", " ")).casefold()[: 4 * SHOWN]
        matches = process.extract(wanted, self._folded, scorer=fuzz.ratio, limit=3, score_cutoff=NEAR_ENOUGH)
        return [self.graph.titles[page] for _, _, page in matches]

    def unknown(self, text: str, suggest: bool = True) -> str:
        """What to tell someone who asked for a page that is not there."""
        near = self.nearest(text) if suggest else []
        fix = f"Nearest: {', '.join(map(repr, near))}." if near else "Check its spelling, and the suite."
        if len(text) > SHOWN:
            text = f"{text[:SHOWN]}..."
        return f"There is no page {text!r}. {fix}"

    def _redirected(self, name: str) -> int | None:
        return None if self._redirects is None else follow(self._redirects, name)

    @cached_property
    def _redirects(self) -> ArrowTable | None:
        return read_redirects(self.graph.folder)

    @cached_property
    def _folded(self) -> list[str]:
        return str(self.graph.titles.text, "utf-8").casefold().split("\n")[:-1]


def _forms(text: str) -> Iterator[str]:
    """What the text may stand for, the most literal reading first."""
    text = text.strip()
    yield text
    for form in (text, *_decoded(text)):
        form = _tidy(form)
        yield from (form, _tidy(form.replace("_", " ")), form.replace(" ", "_"), form.translate(TYPEWRITER))
    if guarded := re.fullmatch(r'="(.+)"', text):  # how a spreadsheet is made to keep 007
        yield guarded[1]


def _decoded(text: str) -> list[str]:
    if url := SCRIPT_URL.match(text):
        return [unquote_plus(url[1])]
    if url := ARTICLE_URL.match(text):  # a ? starts a query, unless the browser left a title's own as it was
        return [unquote(url[1]), unquote(url[1].partition("?")[0]), unquote(url[1].rstrip("/"))]
    return [unquote(text)]


def _tidy(text: str) -> str:
    return one_line(INVISIBLE.sub("", text))
