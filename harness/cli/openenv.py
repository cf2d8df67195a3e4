"""harness openenv"""

from contextlib import suppress
from typing import Annotated, Any

from typer import Option

from harness.cli import flags
from harness.cli.shell import listen, new_app, say
from harness.errors import require
from harness.work.games import GamesSpec
from harness.work.spec import PLAYER

app = new_app()


@app.command()
@flags.with_flags(only=("suite", "split", "tasks", "prompt", *GamesSpec.RULES))
def openenv(
    host: Annotated[str, Option(metavar="ADDRESS", help="Anyone who can reach it can play.")] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes any free one.")] = 8000,
    reward: Annotated[str, Option(metavar="KIND", help="win, or progress toward the target.")] = "win",
    answer: Annotated[str, Option(metavar="HOW", help="number or title.", rich_help_panel=PLAYER)] = "number",
    **given: Any,
) -> None:
    """Serve the game in text to OpenEnv's clients, until Ctrl-C."""
    require("openenv", "openenv", "gymnasium")
    import uvicorn

    from harness.training.openenv_server import app_of
    from harness.training.text_env import WikiRaceText

    given |= {"reward": reward, "answer": answer}
    env = WikiRaceText(**{name: value for name, value in given.items() if value is not None})
    listener = listen(host, port)
    say(f"Serving the game at http://{host}:{listener.getsockname()[1]}. Ctrl-C stops it.")
    with suppress(KeyboardInterrupt):
        uvicorn.Server(uvicorn.Config(app_of(env), log_level="warning")).run([listener])
    say("Stopped.")
