"""Build tasks/foldoc from Debian's dict-foldoc package (20230119-1).

usage: python scripts/build_foldoc.py [DICTD_FOLDER [OUT]]
"""

import gzip
import re
import string
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from harness.files import sha256
from harness.graph.build import Draft, largest_component
from harness.graph.text import write_text
from harness.records import SuiteInfo
from harness.suites.sample import sample_splits
from harness.suites.suite import write_suite

DIGITS = string.ascii_uppercase + string.ascii_lowercase + string.digits + "+/"
LINK = re.compile(r"\{([^{}]+)\}")
POINTER = re.compile(r"(?:<[^>]*> )?(?:See )?\{([^{}]+)\}\.?(?: \(\d{4}-\d\d-\d\d\))?")
SUBJECT = re.compile(r"(^|(?<=\d\. ))<[a-zA-Z][a-zA-Z, -]*[<>}] ?")
ADDRESS = re.compile(r"\s*\((?:[a-z]+:[^\s{}]|[\w./-]*/|[\w-]+\.html)[^{}]*\)$")
DATE_OR_SOURCE = re.compile(r" ?(?:\(\d{4}-\d\d-\d\d\)|\[\{Jargon File\}\]\.?|\{\([^{}]*\)\}\.?)")
INFO = SuiteInfo(
    name="foldoc",
    description="An encyclopedia of computing with its editors' own links. Bundled, so it works offline.",
    credit="The Free On-line Dictionary of Computing, http://www.foldoc.org/, Editor Denis Howe (GFDL).",
)


class Entry(NamedTuple):
    names: list[str]
    body: str


def read_entries(folder: Path) -> Iterator[Entry]:
    text = gzip.decompress((folder / "foldoc.dict.dz").read_bytes())
    rows = [line.split("\t") for line in (folder / "foldoc.index").read_text("utf-8").splitlines()]
    spans = {(base64(offset), base64(length)) for name, offset, length in rows if not name.startswith("00")}
    for offset, length in sorted(spans):
        head, _, body = text[offset : offset + length].decode().partition("\n\n")
        yield Entry([" ".join(name.split()) for name in head.strip().splitlines()], " ".join(body.split()))


def base64(number: str) -> int:
    return sum(DIGITS.index(digit) << 6 * place for place, digit in enumerate(reversed(number)))


class LinkResolver:
    """From a link's text to a title, through other names, case, plurals and entries that only point on."""

    def __init__(self, entries: list[Entry]) -> None:
        # Later pairs win, so an entry's own title beats another entry's second name.
        pairs = [(name, entry) for entry in entries for name in entry.names[1:]]
        pairs += [(entry.names[0], entry) for entry in reversed(entries)]
        self.exact = dict(pairs)
        self.folded = {name.casefold(): entry for name, entry in pairs}

    def __call__(self, link: str, hops: int = 5) -> str | None:
        forms = [link, link.removesuffix("s"), link.removesuffix("es"), re.sub("ies$", "y", link)]
        found = (self.exact.get(form) or self.folded.get(form.casefold()) for form in forms)
        entry = next(filter(None, found), None)
        if entry is None or hops == 0:
            return None
        pointer = POINTER.fullmatch(entry.body)
        return self(pointer[1].strip(), hops - 1) if pointer else entry.names[0]


def read_graph(folder: Path) -> Draft:
    entries = list(read_entries(folder))
    resolve = LinkResolver(entries)
    pages = [entry for entry in entries if not POINTER.fullmatch(entry.body)]
    titles = sorted({entry.names[0] for entry in pages})
    ids = {title: page for page, title in enumerate(titles)}
    links = [
        (ids[entry.names[0]], ids[target])
        for entry in pages
        for link in LINK.findall(entry.body)
        if (target := resolve(link.strip()))
    ]
    draft = Draft.from_links(titles, *zip(*links, strict=True))
    return draft.only(largest_component(draft.matrix))


def prose(body: str) -> str:
    """Without subject tags, dates, addresses and the braces of links."""
    body = SUBJECT.sub("", DATE_OR_SOURCE.sub("", body).strip())
    return LINK.sub(lambda link: ADDRESS.sub("", link[1]), body)


def main(source: str = "/usr/share/dictd", out: str = "tasks/foldoc") -> None:
    graph = read_graph(Path(source)).write(Path(out, "graph"))
    pages = (entry for entry in read_entries(Path(source)) if not POINTER.fullmatch(entry.body))
    texts = ((graph.titles.find(entry.names[0]), prose(entry.body)) for entry in pages)
    write_text(graph, ((page, text) for page, text in texts if page is not None))
    origin = {name: sha256(Path(source, name)) for name in ("foldoc.dict.dz", "foldoc.index")}
    write_suite(Path(out), INFO.replace(origin=origin), graph, sample_splits(graph))
    print(f"{out}: {len(graph):,} pages, {graph.info.links:,} links")


if __name__ == "__main__":
    main(*sys.argv[1:])
