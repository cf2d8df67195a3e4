"""Going back and peeking, as answers that a model can give beside the links."""

from harness.game.session import Action, Observation, PeekAt
from harness.providers.question import numbers

# A change to this wording changes a model's moves, so it needs a new `asking.WORDING`.
HEADING = "Answer with a link's {what} to follow it, or with one of these:"
GO_BACK = "{back}: go back to {page}. This costs a step."
PEEK = (
    "{peek} {WHAT}: see the links that this link's page would offer. This costs no step. Peeks left: {left}."
)
PEEKED = "You peeked at {page}. It would offer: {links}"
NO_LINKS = "(no links)"
ESCAPE = "!"


def answers(seen: Observation, answer: str, first_number: int = 1) -> dict[str, Action]:
    """The named answers that the position allows, for a model that gives this kind of `answer`."""
    if seen.back_to is None and not seen.peeks_left:
        return {}
    if answer == "likelihood":
        # Only a title has a likelihood that can be set against the links'.
        return {} if seen.back_to is None or seen.back_to in seen.links else {seen.back_to: "back"}
    back, peek = _words(seen, answer)
    found: dict[str, Action] = {} if seen.back_to is None else {back: "back"}
    if seen.peeks_left:
        links = numbers(len(seen.links), first_number) if answer == "number" else seen.links
        found |= {f"{peek} {link}": PeekAt(place) for place, link in enumerate(links, 1)}
    return found


def with_named_answers(links: str, seen: Observation, answer: str) -> str:
    """The list of links with what goes under it, so that any template shows the named answers."""
    if seen.back_to is None and not seen.peeks_left and not seen.peeked:
        return links
    back, peek = _words(seen, answer)
    what = "number" if answer == "number" else "title"
    peeked = [
        PEEKED.format(page=each.page, links=" | ".join(each.links) or NO_LINKS)
        for each in dict.fromkeys(seen.peeked)
    ]
    others = [] if seen.back_to is None else [GO_BACK.format(back=back, page=seen.back_to)]
    if seen.peeks_left and seen.links:
        others.append(PEEK.format(peek=peek, WHAT=what.upper(), left=seen.peeks_left))
    if others:
        others.insert(0, HEADING.format(what=what))
    return "\n\n".join(filter(None, [links or NO_LINKS, "\n".join(peeked), "\n".join(others)]))


def _words(seen: Observation, answer: str) -> tuple[str, str]:
    """The words for going back and for peeking. Each is escaped where it could be read as a title on offer."""
    titles = set() if answer == "number" else {title.casefold().strip() for title in seen.links}
    back, peek = "back", "peek"
    while back in titles:
        back = ESCAPE + back
    while any(f"{peek} {title}" in titles for title in titles):
        peek = ESCAPE + peek
    return back, peek
