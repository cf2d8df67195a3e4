"""Checks that a run's hashes and label are those of what it says it is."""

from harness.errors import VerificationError
from harness.publishing.labels import right_label
from harness.publishing.privacy import public_text
from harness.records import Header, Puzzles, Run, protocol_hash

LONGEST_LABEL = 4000  # that is searched for private parts, which takes quadratic time


def check_identity(run: Header) -> None:
    if run.hash != run.rehashed().hash:
        raise VerificationError("the run's hash is not that of its graph, rules, player and seed")
    right = right_label(run)
    if run.label != right and run.label != public_text(right[:LONGEST_LABEL]):
        raise VerificationError(f"the label is {run.label!r}, but its player is {right!r}")
    if isinstance(run, Run | Puzzles) and bool(run.rules.text) != bool(run.rules.text_hash):
        raise VerificationError("its rules have only one of text and text_hash")
    if isinstance(run, Puzzles) and (run.rules.back or run.rules.peeks):
        raise VerificationError("a puzzle allows no going back and no peeks")
    if isinstance(run, Run):
        _check_splits(run)


def _check_splits(run: Run) -> None:
    for split, plan in run.splits.items():
        if plan.protocol != protocol_hash(run.graph, run.rules, plan.tasks):
            raise VerificationError(
                f"the protocol hash of {split!r} is not that of its graph, rules and tasks"
            )
        if plan.limit > len(plan.tasks) or len({task.id for task in plan.tasks}) < len(plan.tasks):
            raise VerificationError(f"{split!r} does not have as many distinct tasks as it claims")
