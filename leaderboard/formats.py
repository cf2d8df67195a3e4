"""How a name, a figure or the rules are written out, the same in every view."""

import math
import re

from harness.leaderboard.statistics import Interval
from harness.records import Rules

INVISIBLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def visible(text: str) -> str:
    """On one line, with the characters that would steer a terminal or reverse a line spelled out."""
    return INVISIBLE.sub(lambda match: ascii(match[0])[1:-1], text)


def percent(rate: float | None, digits: int = 1) -> str:
    return "–" if rate is None else f"{rate:.{digits}%}".replace("100.0", "100")


def number(value: float | None, digits: int = 0, missing: str = "-") -> str:
    return missing if value is None else f"{value:,.{digits}f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def span(interval: Interval) -> str:
    return "–".join(percent(end).removesuffix("%") for end in interval)


def tokens(count: float | None) -> str:
    return "unknown" if count is None else f"{count:,.0f}"


def money(cost: float | None) -> str:
    """Two significant digits at least: a game may cost a hundredth of a cent."""
    if not cost:
        return "unknown" if cost is None else "free"
    return f"${cost:,.{max(2, 1 - math.floor(math.log10(cost)))}f}"


def in_words(rules: Rules) -> str:
    parts = [
        f"at most {counted(rules.max_steps, 'step')}",
        "every link on offer"
        if rules.max_links is None
        else f"at most {counted(rules.max_links, 'link')} on offer",
        rules.max_visits and f"a page is hidden after {counted(rules.max_visits, 'visit')}",
        rules.stop_on_loop and "a third visit to a page ends the game",
        rules.link_order != "benchmark" and f"links in {rules.link_order} order",
        rules.back and "going back is a move",
        rules.peeks and f"{counted(rules.peeks, 'peek')} a game",
        rules.text
        and f"the first {counted(rules.text, 'character')} of a page (text {rules.text_hash!s:.8})",
        rules.re_asks != Rules().re_asks and counted(rules.re_asks, "re-ask"),
    ]
    return ", ".join(part for part in parts if part)
