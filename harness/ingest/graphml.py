"""GraphML, as `suite export`, NetworkX, igraph and Gephi write it."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from typing import Any
from xml.etree.ElementTree import Element, XMLPullParser

import numpy as np

from harness.graph.build import Draft
from harness.graph.gather import MISSING, Dropped, LinkCollector, distinct_titles
from harness.ingest.damage import reading
from harness.ingest.json_graph import title_of
from harness.ingest.stream import Stream
from harness.ingest.titled import tidied

START = re.compile(rb"(?s)(\xef\xbb\xbf)?\s*<(.*<)?graphml[\s>]")


def read(stream: Stream, dropped: Dropped) -> Draft:
    """The graph, with its pages in the order of the file's nodes."""
    fields: dict[str, str] = {}  # by the id of a key: its name
    titles: dict[str, str] = {}  # by the id of a node
    numbers: dict[str, int] = defaultdict(count().__next__)  # An edge may come before its nodes.
    ends = array("i")
    with reading(stream.path):
        for tag, element, graph in _elements(stream):
            if tag == "key":
                fields[element.attrib["id"]] = element.get("attr.name", "")
            elif tag == "node":
                cells = {fields.get(cell.get("key", ""), ""): cell.text for cell in element}
                titles[element.attrib["id"]] = title_of(cells) or element.attrib["id"]
            elif tag == "edge":
                source, target = numbers[element.attrib["source"]], numbers[element.attrib["target"]]
                ends.extend((source, target))
                default = "false" if graph.get("edgedefault") == "undirected" else "true"
                if element.get("directed", default) == "false":
                    ends.extend((target, source))
    page_of = {node: page for page, node in enumerate(titles)}
    pages = np.array([page_of.get(node, MISSING) for node in numbers], np.int32)
    links = LinkCollector(dropped)
    links.add(*np.asarray(ends).reshape(-1, 2).T)
    names = distinct_titles(tidied(list(titles.values())), np.array(list(titles)))
    return Draft(names, links.matrix(len(titles), pages))


def _elements(stream: Stream) -> Iterator[tuple[str, Element, Element]]:
    """Each whole element, with its tag and its parent. Nodes and edges are then let go, to save memory."""
    parser: Any = XMLPullParser(["start", "end"])
    parents = [Element("file")]
    for _, block in stream.text():
        parser.feed(block)
        for event, element in parser.read_events():
            if event == "start":
                parents.append(element)
                continue
            parents.pop()
            tag = element.tag.rpartition("}")[2]
            yield tag, element, parents[-1]
            if tag in ("node", "edge"):
                del parents[-1][:]
    parser.close()
