"""How a name, a figure or the rules are written out, the same in every view."""

import math
import re

from harness.leaderboard.statistics import Interval
from harness.records import Rules

NONE = "–"  # stands for a figure that there is not
INVISIBLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def visible(text: str) -> str:
    """The text on one line, with the characters that would steer a terminal or reverse a line spelled out."""
    return INVISIBLE.sub(lambda match: ascii(match[0])[1:-1], text)


def percent(rate: float | None) -> str:
    return NONE if rate is None else f"{rate:.1%}".replace("100.0", "100")


def number(value: float | None, digits: int = 0) -> str:
    return NONE if value is None else f"{value:,.{digits}f}"


def decimal(value: float | None) -> str:
    return number(value, 2)


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def span(interval: Interval) -> str:
    """An interval of two rates, with one percent sign."""
    return f"{percent(interval[0]).removesuffix('%')}–{percent(interval[1])}"


def p_value(p: float | None) -> str:
    if p is None:
        return NONE
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def p_equals(p: float) -> str:
    """A p for a sentence, such as "p = 0.031"."""
    return f"p = {p_value(p)}".replace("= <", "< ")


def tokens(count: float | None) -> str:
    return "unknown" if count is None else number(count)


def money(cost: float | None) -> str:
    """Dollars with at least two significant digits, since a game may cost a hundredth of a cent."""
    if not cost:
        return "unknown" if cost is None else "$0"
    return f"${cost:,.{max(2, 1 - math.floor(math.log10(cost)))}f}"


def in_words(rules: Rules) -> str:
    """The rules as a part of a sentence."""
    links = "every link" if rules.max_links is None else f"at most {counted(rules.max_links, 'link')}"
    phrases = {
        f"at most {counted(rules.max_steps, 'step')}": True,
        f"{links} on offer": True,
        f"a page is hidden after {counted(rules.max_visits or 0, 'visit')}": rules.max_visits,
        "a third visit to a page ends the game": rules.stop_on_loop,
        f"links in {rules.link_order} order": rules.link_order != "benchmark",
        "going back is a move": rules.back,
        f"{counted(rules.peeks, 'peek')} a game": rules.peeks,
        f"the first {counted(rules.text, 'character')} of a page (text {rules.text_hash!s:.8})": rules.text,
        f"up to {counted(rules.backlinks, 'backlink')} of the target": rules.backlinks,
        f"a map of {counted(rules.map, 'page')}": rules.map,
        "invented titles": rules.titles == "invented",
        counted(rules.re_asks, "re-ask"): rules.re_asks != Rules().re_asks,
    }
    return ", ".join(phrase for phrase, applies in phrases.items() if applies)


def rule_values(rules: Rules) -> dict[str, str]:
    """Each rule as a user would type it, such as {"max-links": "all"}."""
    values = dict(rules) | {
        "max_links": rules.max_links or "all",
        "max_visits": rules.max_visits or "any",
        "text_hash": (rules.text_hash or "none")[:8],
    }
    return {name.replace("_", "-"): str(value).lower() for name, value in values.items()}


def differing_rules(rules: Rules, *others: Rules) -> dict[str, str]:
    """The `rule_values` in which any of the others differs. A text's hash counts only against another text."""
    own, theirs = rule_values(rules), [rule_values(other) for other in others]
    if not (rules.text_hash and any(other.text_hash not in (None, rules.text_hash) for other in others)):
        del own["text-hash"]
    return {name: value for name, value in own.items() if any(other[name] != value for other in theirs)}


def as_flags(rules: Rules, *others: Rules) -> str:
    """What tells these rules from the others, such as "max-steps 10, max-links all"."""
    return ", ".join(f"{name} {value}" for name, value in differing_rules(rules, *others).items())
