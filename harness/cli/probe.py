"""harness probe"""

from typing import Any

from harness.cli import flags
from harness.cli.running import exit_status, perform
from harness.cli.shell import new_app
from harness.work.probe import ProbeSpec

app = new_app()

LEGEND = "F1 for real links, and the accuracy on each kind of pair."


@app.command()
@flags.with_flags(ProbeSpec, without=("answer", "prompt", "system", "conversation", "ray"))
def probe(
    study: flags.Study = None, as_json: flags.Json = False, dry_run: flags.DryRun = False, **given: Any
) -> int:
    """Ask a model which pages link to which.

    This measures its knowledge of the graph, apart from its planning.
    """
    return exit_status(perform(ProbeSpec, given, study, as_json, dry_run, LEGEND))
