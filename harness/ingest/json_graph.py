"""A graph that is one JSON object: each page's links under its title, or a list of nodes and one of links."""

from typing import Any

from harness.ingest.columns import key
from harness.ingest.json_rows import JsonRows, Object, holds_only_objects
from harness.ingest.rows import Row

TITLE_WORDS = ("title", "label", "name", "article")


class JsonGraph(JsonRows):
    """A reader of JSON rows that also knows these two layouts."""

    def inner_rows(self, value: Any) -> list[Any] | None:
        if isinstance(value, dict) and (rows := self._of_pages(value) or _of_nodes(value)):
            return rows
        return super().inner_rows(value)

    def _of_pages(self, value: Object) -> list[Object]:
        """The rows of {title: links}. Pages may be called Source and Target, so the links must be keys too."""
        if any(isinstance(page, str) for page in value.values()):  # It is one row.
            return []
        links = {title: self._links(page) for title, page in value.items()}
        known = [link in value for linked in links.values() for link in linked or () if isinstance(link, str)]
        may_be_columns = self._columns.fit(self._columns.places(list(value)))
        if not any(known) or (may_be_columns and 2 * sum(known) < len(known)):
            return []
        # The keys may be ids.
        titles = {name: title_of(page) for name, page in value.items() if isinstance(page, dict)}
        return [
            {
                "source": titles.get(name) or name,
                "target": [titles.get(str(link)) or link for link in linked or ()],
            }
            for name, linked in links.items()
        ]

    def _links(self, page: Any) -> Any:
        links = Row(0, *self.cells_of(page)).cells.get("target") if isinstance(page, dict) else page
        return links if isinstance(links, list) else None


def _of_nodes(value: Object) -> list[Object]:
    """The rows of NetworkX's and D3's layout. A link names its nodes by their ids, or else by their places."""
    nodes, links = value.get("nodes", []), value.get("links") or value.get("edges", [])
    if not (holds_only_objects(nodes) and holds_only_objects(links)):
        return []
    titles = {str(node.get("id", place)): title_of(node) for place, node in enumerate(nodes)}
    rows = [{name: titles.get(str(cell)) or cell for name, cell in link.items()} for link in links]
    if value.get("directed") is False:
        rows += [row | {"source": row.get("target"), "target": row.get("source")} for row in rows]
    return rows


def title_of(node: Object) -> Any:
    cells = {key(name): cell for name, cell in node.items()}
    return next((cells[word] for word in TITLE_WORDS if word in cells), None)
