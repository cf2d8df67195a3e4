"""An outside agent's run as the tools of an MCP server. Their docstrings and results are all its instructions."""

import inspect
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Annotated

import uvicorn
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent
from pydantic import Field

from harness.engine.background import run_in_background
from harness.engine.outside import OutsideGame, OutsideRun
from harness.game.session import Action, Follow, GiveUp, PeekAt
from harness.leaderboard.formats import counted
from harness.providers.question import Question
from harness.records import Outcome, Record

ENDINGS = {
    "reached": "You reached the target, and won.",
    "step_limit": "You ran out of steps, and lost.",
    "loop": "You came to one page for the third time, and lost.",
    "dead_end": "No link leads on from here, so you lost.",
    "no_answer": "That was one wrong call too many, so you lost.",
    "gave_up": "You gave up.",
}


class Position(Record):
    """Where a game stands."""

    # A field that has the name of one of `Observation` is filled from there.
    game: str | None = Field(None, description="The handle for the other tools. Null when no game is left.")
    page: str | None = None
    target: str | None = None
    visited: tuple[str, ...] = ()
    links: tuple[str, ...] = Field((), description="The titles that you can follow.")
    steps_left: int | None = None
    outcome: Outcome | None = Field(None, description="Null until the game is over. `reached` is a win.")
    text: str | None = Field(None, description="The opening of the page, where the rules show it.")
    backlinks: tuple[str, ...] = Field((), description="Some pages that link to the target.")
    map: dict[str, tuple[str, ...]] | None = Field(
        None, description="Some pages that hold a route to the target, each with its links among them."
    )
    back_to: str | None = Field(None, description="Where `back` leads. Null where that is no move.")
    peeks_left: int = 0
    peeked: dict[str, tuple[str, ...]] = Field({}, description="What this step's peeks have shown.")
    unfinished: tuple[str, ...] = Field((), description="When no game is left: those that are still open.")


Result = Annotated[CallToolResult, Position]
Handle = Annotated[str, Field(description="The handle that next_game gave.")]
Link = Annotated[
    str, Field(coerce_numbers_to_str=True, description="The title of one of the links on offer.")
]


class Tools:
    """Each tool is async, so that all run on one thread. None waits before it has changed its game."""

    def __init__(self, games: OutsideRun) -> None:
        self._games = games

    async def next_game(self) -> Result:
        """Get a game of WikiRace: reach the target page by following links, in as few steps as you can.

        Play it to its end with `follow`, then call this again, until `game` is null. Several games may be open
        at once. None can be skipped or begun again, and you get no score until all are over.
        """
        if handle := self._games.hand_out():
            return _shown(handle, self._games.open[handle])
        if not (unfinished := tuple(self._games.open)):
            return _result("Every game is over. There is nothing more to do.", Position())
        text = (
            f"No new game is left, but these are still open: {', '.join(unfinished)}. Finish those that nobody "
            f"else is playing. This is the first:\n\n{_text(unfinished[0], self._games.open[unfinished[0]])}"
        )
        return _result(text, Position(unfinished=unfinished))

    async def follow(self, game: Handle, link: Link) -> Result:
        """Follow a link, which costs a step. Naming one that is not on offer too often in a row loses the game."""
        if place := self._place(game, link):
            return await self._act(game, Follow(place))
        return await self._refuse(game, link, "That link is not on offer.")

    async def back(self, game: Handle) -> Result:
        """Go back to the page before this one, as a browser does. This costs a step."""
        if self._open(game).session.observe().back_to is None:
            return await self._refuse(game, "back", "There is no page to go back to.")
        return await self._act(game, "back")

    async def peek(self, game: Handle, link: Link) -> Result:
        """See the links that a link's page would offer. This costs no step, but one of the game's few peeks."""
        if not self._open(game).session.peeks_left:
            return await self._refuse(game, f"peek {link}", "No peek is left in this game.")
        if place := self._place(game, link):
            return await self._act(game, PeekAt(place))
        return await self._refuse(game, f"peek {link}", "That link is not on offer.")

    async def give_up(self, game: Handle) -> Result:
        """End a game as lost. It can't be played again."""
        return await self._act(game, GiveUp("gave_up"))

    def _open(self, handle: str) -> OutsideGame:
        game = self._games.game(handle)
        if game is None:
            cause = "That game is over." if handle in self._games.keys else "There is no such game."
            others = ", ".join(self._games.open) or "none"
            raise ToolError(f"{cause} Open games: {others}. Call next_game for a new one.")
        return game

    def _place(self, handle: str, link: str) -> int | None:
        """The place of a link among those on offer, from 1. Its title is read as leniently as a model's reply."""
        links = self._open(handle).session.observe().links
        title = Question("", links).read(link)
        return None if title is None else links.index(title) + 1

    async def _act(self, handle: str, action: Action) -> CallToolResult:
        game = self._open(handle)
        game.act(action)
        return await self._saved(handle, game)

    async def _refuse(self, handle: str, asked: str, mistake: str) -> CallToolResult:
        game = self._open(handle)
        game.refuse(asked)
        if game.session.outcome is None:
            mistake += f" You have {counted(game.re_asks_left + 1, 'try', 'tries')} left at this step."
        return await self._saved(handle, game, mistake)

    async def _saved(self, handle: str, game: OutsideGame, mistake: str = "") -> CallToolResult:
        self._games.store_if_over(handle)
        result = _shown(handle, game, mistake)
        await self._games.run.journal.sync()
        return result


def server_of(games: OutsideRun) -> MCPServer:
    """The server, with the tools that the run's rules allow."""
    server = MCPServer("wikirace", instructions="To play WikiRace, call next_game.", log_level="WARNING")
    tools, rules = Tools(games), games.run.work.rules
    allowed: list[Callable[..., Awaitable[CallToolResult]]] = [tools.next_game, tools.follow, tools.give_up]
    if rules.back:
        allowed.append(tools.back)
    if rules.peeks:
        allowed.append(tools.peek)
    for tool in allowed:
        server.add_tool(_naming_disk_errors()(tool), description=inspect.getdoc(tool))
    return server


def serve(server: MCPServer, listener: socket.socket | None) -> None:
    """Serve over HTTP on the listener, or else over stdio, until the client closes it or Ctrl-C is pressed."""
    if listener is None:
        run_in_background(server.run_stdio_async())  # On this thread, Ctrl-C would wait for a line of input.
        return
    # Without sessions, a client of any version can go on with a server that was started again.
    web = server.streamable_http_app(host=listener.getsockname()[0], stateless_http=True, json_response=True)
    uvicorn.Server(uvicorn.Config(web, log_level="warning")).run([listener])


@asynccontextmanager
async def _naming_disk_errors() -> AsyncIterator[None]:
    """The SDK shows the model the text of a `ToolError` only."""
    try:
        yield
    except OSError as error:
        raise ToolError(
            f"The server's disk has failed ({error.strerror}). Stop, and tell the user."
        ) from None


def _text(handle: str, game: OutsideGame) -> str:
    if outcome := game.session.outcome:
        return f"Game {handle} is over. {ENDINGS[outcome]} Call next_game for the next one."
    text = f'{game.prompt()} Call the tool follow with its title, and with game="{handle}".'
    seen = game.session.observe()
    return (
        f"{text} For any other answer, call the tool of its name."
        if seen.back_to or seen.peeks_left
        else text
    )


def _shown(handle: str, game: OutsideGame, mistake: str = "") -> CallToolResult:
    seen, outcome = game.session.observe(), game.session.outcome
    position = Position.from_fields(
        seen._asdict(),
        game=handle,
        page=seen.visited[-1],
        links=() if outcome else seen.links,
        steps_left=seen.steps_left,
        outcome=outcome,
        peeked={each.page: each.links for each in seen.peeked},
    )
    return _result(f"{mistake}\n\n{_text(handle, game)}".lstrip(), position, is_error=bool(mistake))


def _result(text: str, position: Position, is_error: bool = False) -> CallToolResult:
    return CallToolResult(
        content=[TextContent(text=text)],
        structured_content=position.model_dump(mode="json"),
        is_error=is_error,
    )
