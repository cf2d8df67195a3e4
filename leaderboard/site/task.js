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
      {
        key: "task",
        title: "Task",
        isText: true,
        value: (item) => item.task,
        show: (item) => make("a", { href: linkOf(item) }, item.task),
      },
      RACE,
      {
        key: "won",
        title: "Games won",
        value: (item) => item.won,
        show: (item) => `${count(item.won)} of ${count(item.played)}`,
      },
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
  const splits = tabs(
    "split",
    group.splits.map(({ column, heading }) => [column, heading]),
    column,
    () => show({ inPlace: true }),
  );
  return {
    title: `Tasks · ${group.title}`,
    parts: [
      crumbs(make("span", group.title)),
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
  return make(
    "ol.path",
    steps,
    rest > 0 && make("li.note", `Then ${counted(rest, "more step")}, on pages that it had already seen.`),
  );
}

/** It is filled in when the game has loaded, so that one slow or lost file holds no other back. */
function whenLoaded(game, partsOf) {
  const frame = make("div", make("p.note", "Loading the path…"));
  load(game.piece).then(
    (piece) => frame.replaceChildren(partsOf(piece)),
    (error) => frame.replaceChildren(make("p.note.bad", error.message)),
  );
  return frame;
}

function pathCard(game) {
  const repeat = repeatOf(game);
  const replay = make(
    "a.replay-link",
    { href: gameLink(game), "aria-label": `Replay of ${game.line.name} ${repeat}`.trim() },
    "Replay",
  );
  return make(
    "article.card",
    make("h3", make("bdi", game.line.name), tagsOf(game.line), repeat && [" ", make("span.tag", repeat)]),
    make("p.actions", ending(game.outcome), replay),
    whenLoaded(game, (piece) => briefPath(game, stopsOf(game, piece))),
  );
}

function shortestPath(game) {
  const pages = (piece) => piece.games[game.index].best.map((id, n) => [n > 0 && " → ", make("bdi", piece.titles[id])]);
  return whenLoaded(game, (piece) =>
    make("p.best", `A shortest path takes ${counted(game.shortest, "step")}: `, pages(piece)),
  );
}

async function taskView(place) {
  const group = groupOf(place.board);
  const { column, name } = splitOf(group, place.split);
  const list = await taskList(group, column);
  const item = found(
    list.items.find((item) => item.task === place.task),
    "task",
  );
  const games = [...item.games].sort((a, b) => isWon(b) - isWon(a) || (isWon(a) ? a.moves - b.moves : 0));
  const absent = group.lines.filter((line) => rowOf(line, column) && !games.some((game) => game.line === line));

  const tasks = link({ board: group.id, view: "tasks", split: column, ...listState(place), at: item.task });
  const trail = crumbs(
    make("span", group.title),
    make("a", { href: tasks }, `Tasks of ${name}`),
    make("span", item.task),
  );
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
