// The tasks of a split, and one task with every player's path side by side.

const SHOWN_REVISITS = 3; // of those with which a lost game ends

async function taskList(group, split) {
  const games = await gamesOn(group.lines, split);
  const items = [...grouped(games, (game) => game.task).values()].map((all) => {
    const { task, source, target, shortest } = all[0];
    const racing = all.filter((game) => !game.line.player.sees_graph);
    return { task, source, target, shortest, games: all, played: racing.length, won: racing.filter(isWon).length };
  });
  const linkOf = ({ task }) => link({ board: group.id, split, task, ...listState(here()) });
  return {
    noun: "task",
    items: items.sort(shortestFirst),
    linkOf,
    columns: [
      taskColumn(linkOf),
      RACE,
      { ...fieldColumn("won", "Games won", "won"), show: (item) => `${count(item.won)} of ${count(item.played)}` },
      SHORTEST,
    ],
    filters: {
      result: [
        ["some", "some won", (item) => item.won > 0 && item.won < item.played],
        ["none", "none won", (item) => item.won === 0],
        ["every", "all won", (item) => item.won > 0 && item.won === item.played],
      ],
    },
    key: (item) => item.task,
    record: ({ games, ...facts }) => ({ split: splitOf(group, split).name, ...facts }),
  };
}

async function tasksView(place) {
  const group = groupOf(place.board);
  const { column } = splitOf(group, place.split ?? group.opening);
  const choices = group.splits.map(({ column, heading }) => [column, heading]);
  const splits = tabs("split", choices, column, () => show({ inPlace: true }));
  return {
    title: `Tasks · ${group.title}`,
    parts: [
      crumbs(group.title),
      make("h1", "Tasks"),
      make("p.lede", "Open a task to see every player's path. The games won leave out players that see the graph."),
      limitNote(group),
      listing(await taskList(group, column), splits),
    ],
  };
}

/** A game that ends by going round the same pages has most of that said in one line. */
function briefPath(game, stops) {
  const lastNew = stops.findLastIndex((stop) => !stop.loop && stop.title != null);
  const end = stops.length > lastNew + SHOWN_REVISITS + 2 ? lastNew + SHOWN_REVISITS + 1 : stops.length;
  const steps = stops.slice(0, end).map((stop) => make("li", move("div", stop)));
  const rest = game.moves - (end - 1);
  const more = rest > 0 && `Then ${counted(rest, "more step")}, on pages that it had already seen. `;
  return [make("ol.path", steps), make("p.note", more, CAUSES[causeOf(game, stops)])];
}

/** It is filled in when the game has loaded, so that one slow or lost file holds no other back. */
function whenLoaded(game, partsOf) {
  const frame = make("div", make("p.note", "Loading the path…"));
  load(game.piece).then(
    (piece) => frame.replaceChildren(...partsOf(piece)),
    (error) => frame.replaceChildren(make("p.note.bad", error.message)),
  );
  return frame;
}

function pathCard(game) {
  const { line, row } = game;
  const repeat = repeatOf(game);
  const to = (href, text) => make("a", { href, "aria-label": `${text} ${line.name} ${repeat}`.trim() }, text);
  return make(
    "article.card",
    make("h3", playerLink(line, row.column), tagsOf(line), repeat && [" ", make("span.tag", repeat)]),
    make("p.actions", ending(game.outcome), to(gameLink(game), "Replay"), to(versusLink(line, row.column), "Compare")),
    whenLoaded(game, (piece) => briefPath(game, stopsOf(game, piece))),
  );
}

function shortestPath(game) {
  const words = `A shortest path takes ${counted(game.shortest, "step")}: `;
  return whenLoaded(game, (piece) => [make("p.best", words, route(piece, piece.games[game.index].best))]);
}

async function taskView(place) {
  const group = groupOf(place.board);
  const { column, name } = splitOf(group, place.split);
  const list = await taskList(group, column);
  const item = found(withKey(list.items, "task", place.task), "task");
  const games = [...item.games].sort((a, b) => isWon(b) - isWon(a) || (isWon(a) ? a.moves - b.moves : 0));
  const absent = group.lines.filter((line) => rowOf(line, column) && !games.some((game) => game.line === line));

  const tasks = link({ board: group.id, view: "tasks", split: column, ...listState(place), at: item.task });
  const trail = crumbs(group.title, make("a", { href: tasks }, `Tasks of ${name}`), item.task);
  trail.append(onward(selection(list, place), item, list.linkOf));
  const won =
    item.played > 0 && `Players that don't see the graph won ${count(item.won)} of ${counted(item.played, "game")}. `;
  return {
    title: `${item.source} → ${item.target}`,
    parts: [
      trail,
      make("h1", race(item)),
      shortestPath(games[0]),
      make(
        "p.note",
        won,
        "Beside each page is its distance to the target: green after a step closer, red after a step away. ",
        "A page in amber was visited before. ",
        download(item.task, "Save these games as CSV", () => games.map(gameRecord)),
      ),
      make("div.paths", games.map(pathCard)),
      absent.length > 0 && make("p.note", `No finished game: ${absent.map((line) => line.name).join(", ")}.`),
    ],
  };
}
