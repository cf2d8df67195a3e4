"""What a user should know about a run, beside its score."""

from collections.abc import Collection, Iterator

from harness.calls.guard import Guard
from harness.calls.ledger import Ledger
from harness.players.ready import ReadyPlayer
from harness.providers.prices import HOW_TO_PRICE, Prices
from harness.records import Header


def notes_on(
    player: ReadyPlayer,
    run: Header,
    guard: Guard | None,
    ledger: Ledger,
    served: Collection[str],
    unconstrained: int,
) -> Iterator[str]:
    """`guard` is given if items are pending. `unconstrained` counts the replies that nothing held to the options."""
    if guard and guard.stop:
        yield f"Stopped. {guard.stop}"
    elif guard:
        yield from (f"{items} pending. {problem}" for problem, items in guard.problems.most_common(3))
    if (provider := player.provider) is None:
        return
    settings = run.player.settings
    if run.constraint == "none" and (provider.constraint == "json_schema" or provider.check_schema):
        yield "The server ignores or rejects the schema, so the run was not constrained. Every reply was checked."
    elif run.constraint in ("none", "json_object"):
        yield "Not constrained to the options. Every reply was checked."
    elif unconstrained and (settings.get("conversation") or settings.get("answer") == "tool"):
        yield "Conversations and tools allow any answer, so that the vendor can cache them. Every reply was checked."
    elif unconstrained:
        yield f"{_some(unconstrained, 'reply', 'replies')} broke the schema or had none. Every reply was checked."
    if len(served) > 1:
        yield f"The server named more than one model: {', '.join(sorted(served))}."
    if ledger.waiting:
        waiting = _some(ledger.waiting, "call waits", "calls wait")
        yield f"{waiting} in a batch, which goes on without this command. The next one collects it."
    if ledger.lost_calls and not provider.in_process:
        lost = _some(ledger.lost_calls, "call lost its reply, and is", "calls lost their reply, and are")
        yield f"{lost} possibly billed on top of the cost shown."
    if ledger.unpriced and not Prices(provider).known:
        yield f"The price is unknown. {HOW_TO_PRICE}"
    elif ledger.unpriced:
        replies, theirs = (
            _some(ledger.unpriced, "reply", "replies"),
            "its cost" if ledger.unpriced == 1 else "theirs",
        )
        yield f"{replies} came without a cost or believable token counts, so {theirs} is estimated."


def _some(count: int, one: str, many: str) -> str:
    return f"{count:,} {one if count == 1 else many}"
