"""A suite's text: installing it, and finding it for the rule that shows it."""

import logging
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from harness.errors import InputError
from harness.graph import Graph
from harness.graph.text import text_hash, write_text
from harness.graph.titles import plain_title
from harness.records import Rules
from harness.suites import catalog
from harness.suites.suite import Suite

log = logging.getLogger(__name__)


def with_text_hash(rules: Rules, suite: Suite) -> Rules:
    """The rules with the hash of the suite's text, since games that show other text are other games."""
    return rules.replace(text_hash=hash_of(suite) if rules.text else None)


def hash_of(suite: Suite) -> str:
    """The hash of a suite's text, which Wikispeedia downloads if need be."""
    if suite.name == catalog.WIKISPEEDIA and text_hash(suite.graph) is None:
        from harness.suites.wikispeedia import download_text

        log.info("Downloading the text of %s to %s", suite.name, suite.folder)
        download_text(suite.graph)
    if found := text_hash(suite.graph):
        return found
    how = f"fetch {suite.name}" if suite.name in catalog.NAMES else "create DIR --graph SOURCE"
    raise InputError(f"{suite.name} has no page text. Add it with `harness suite {how} --text-from PATH`.")


def install_text(graph: Graph, texts: Iterable[tuple[str, str]], place: object) -> None:
    """Store titles' text with a graph. Titles that name no page are left out."""
    write_text(graph, _by_page(graph, texts, place))


def _by_page(graph: Graph, texts: Iterable[tuple[str, str]], place: object) -> Iterator[tuple[int, str]]:
    """Each text with its page. Millions of titles may name none, which is too many for a `Resolver`."""
    exact = {title: page for page, title in enumerate(graph.titles.all())}
    loose = {form: page for title, page in exact.items() if (form := _loose(title)) != title}
    found_any = False
    for title, text in texts:
        page = exact.get(title)
        if page is None:
            form = _loose(title)
            page = exact.get(form, loose.get(form))
        if page is not None and text.strip():
            found_any = True
            yield page, text
    if not found_any:
        raise InputError(
            f"{place} has no text for any page of the graph, such as {graph.titles[0]!r}. Give a table with "
            "the columns title and text, or a file TITLE.txt for each page."
        )


def _loose(title: str) -> str:
    return plain_title(unquote(title))
