"""Are a run's hashes and label those of what it says it is?"""

from harness.leaderboard.folder import Mismatch
from harness.publishing.labels import right_label
from harness.publishing.privacy import public_text
from harness.records import Header, Puzzles, Run, protocol_hash

LONGEST_LABEL = 4000  # that is searched for private parts, which takes quadratic time


def check_label(run: Header) -> None:
    right = right_label(run)
    if run.label != right and run.label != public_text(right[:LONGEST_LABEL]):
        raise Mismatch(f"the label is {run.label!r}, but its player is {right!r}")


def check_header(run: Run | Puzzles) -> None:
    if run.hash != run.rehashed().hash:
        raise Mismatch("the run's hash is not that of its graph, rules, player and seed")
    if bool(run.rules.text) != bool(run.rules.text_hash):
        raise Mismatch("its rules have only one of text and text_hash")
    check_label(run)


def check_identity(run: Run) -> None:
    check_header(run)
    for split, plan in run.splits.items():
        if plan.protocol != protocol_hash(run.graph, run.rules, plan.tasks):
            raise Mismatch(f"the protocol hash of {split!r} is not that of its graph, rules and tasks")
        if plan.limit > len(plan.tasks) or len({task.id for task in plan.tasks}) < len(plan.tasks):
            raise Mismatch(f"{split!r} does not have as many distinct tasks as it claims")
