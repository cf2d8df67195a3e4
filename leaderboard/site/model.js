// A model: its figures, where they come from, and its games.

/** A column for each item, and a row for each pair of a name and a way to show it. */
function figureTable(headings, figures, items) {
  const head = make(
    "tr",
    make("td"),
    headings.map((heading) => make("th", { scope: "col" }, heading)),
  );
  const rows = figures.map(([name, show]) =>
    make(
      "tr",
      make("th.text", { scope: "row" }, name),
      items.map((item) => make("td", show(item))),
    ),
  );
  return make("div.table.scores", make("table", make("thead", head), make("tbody", rows)));
}

function scoreTable(line) {
  const losses = [...new Set(line.rows.flatMap((row) => Object.keys(row.losses)))];
  const metrics = DATA.metrics.map(([heading, meaning], place) => [
    make("span", { title: meaning }, heading),
    (row) => row.shown_metrics[place],
  ]);
  const saysSomething = ([, show]) => line.rows.some((row) => !["–", "0", "$0"].includes(show(row)));
  const figures = [
    ["Rank", (row) => row.shown_rank],
    ["Success", (row) => make("b", row.shown[0])],
    [line.rows.some((row) => row.pending) ? "95% interval, or pending" : "95% interval", (row) => row.shown[1]],
    ["Games won", (row) => `${count(row.successes)} of ${count(row.episodes)}`],
    ...losses.map((way) => [`Lost: ${ENDINGS[way].toLowerCase()}`, (row) => count(row.losses[way] ?? 0)]),
    ...metrics.filter(saysSomething),
  ];
  return figureTable(
    line.rows.map((row) => row.heading),
    figures,
    line.rows,
  );
}

function factList(facts) {
  const given = Object.entries(facts).filter(([, value]) => value);
  return make(
    "dl.facts",
    given.map(([name, value]) => [make("dt", name), make("dd", value)]),
  );
}

function aboutCard(about) {
  const { name, organisation, release_date: released, link: url, note } = about;
  const page = /^https?:\/\//.test(url) ? make("a", { href: url, rel: "nofollow noreferrer" }, url) : url;
  const facts = { Name: name, Organisation: organisation, Released: released, Link: page, Note: note };
  return make(
    "div.card.about",
    make("h3", "What the maintainer says"),
    factList(facts),
    make("p.note", "Nothing checks this."),
  );
}

function provenance({ player, rows }) {
  const runs = rows.flatMap((row) => row.runs);
  const all = (values, between = ", ") => [...new Set(values.filter((value) => value != null))].join(between);
  const bySplit = (name) => all(rows.map((row) => (row[name] ? `${count(row[name])} on ${row.heading}` : null)));
  const pairs = (object, spell) => Object.entries(object ?? {}).map(([key, value]) => spell(key, value));
  const { knowledge: known, puzzles } = rows[0];
  const facts = {
    Player: player.name,
    "Served as": all(rows.flatMap((row) => row.served)),
    Endpoint: player.endpoint,
    Revision: player.revision,
    Settings: all(
      pairs(player.settings, (key, value) => `${key}=${JSON.stringify(value)}`),
      "\n",
    ),
    Constraint: all(runs.map((run) => run.constraint)),
    "Calls without a reply": bySplit("lost_calls"),
    "Knowledge (F1)":
      known &&
      `${fixed(known.f1)} (${known.f1_interval.map(fixed).join("–")}), ${counted(known.questions, "question")}`,
    "Right answers": all(
      pairs(known?.accuracy, (kind, rate) => `${kind.replace("_", " ")}: ${percent(rate)}`),
      "\n",
    ),
    Puzzles:
      puzzles &&
      `${percent(puzzles.solved)} of ${count(puzzles.size)} solved, ${percent(puzzles.first_try)} at the first try`,
    "Repeated tries": puzzles?.repeat_rate != null && percent(puzzles.repeat_rate),
    Seeds: all(runs.map((run) => run.seed)),
    Trials: all(runs.map((run) => run.trials)),
    Date: all(runs.map((run) => run.date)),
    Versions: all(runs.flatMap((run) => pairs(run.versions, (name, version) => `${name}\u00a0${version}`))),
    Protocols: all(rows.map((row) => `${row.heading}\u00a0${row.protocol.slice(0, 8)}`)),
  };
  const prompt = player.prompt && make("details", make("summary", "The prompt"), make("pre", player.prompt));
  const system = player.system && make("details", make("summary", "The system message"), make("pre", player.system));
  return make("div.card", make("h3", "How it was run"), factList(facts), system, prompt);
}

function gameRecord({
  line,
  row,
  task,
  seed,
  trial,
  source,
  target,
  shortest,
  outcome,
  moves,
  revisits,
  tokens,
  cost,
}) {
  return {
    model: line.label,
    split: row.name,
    task,
    seed,
    trial,
    source,
    target,
    shortest,
    outcome,
    moves,
    revisits,
    tokens,
    cost_usd: cost,
  };
}

/** `stateOf` gives what a link to a game keeps of the list. */
function gameList(line, games, stateOf) {
  const name = (game) => (repeatOf(game) ? `${game.task} (${repeatOf(game)})` : game.task);
  const linkOf = (game) => gameLink(game, stateOf());
  const splitOrder = (game) => line.rows.indexOf(game.row);
  return {
    noun: "game",
    items: games.sort((a, b) => splitOrder(a) - splitOrder(b) || shortestFirst(a, b)),
    linkOf,
    columns: [
      {
        key: "task",
        title: "Task",
        isText: true,
        value: name,
        show: (game) => make("a", { href: linkOf(game) }, name(game)),
      },
      RACE,
      {
        key: "result",
        title: "Result",
        isText: true,
        value: (game) => ENDINGS[game.outcome],
        show: (game) => ending(game.outcome),
      },
      { key: "steps", title: "Steps", value: (game) => game.moves },
      SHORTEST,
      { key: "revisits", title: "Revisits", value: (game) => game.revisits },
      games.some((game) => game.tokens) && {
        key: "tokens",
        title: "Tokens",
        value: (game) => game.tokens,
        show: (game) => count(game.tokens),
      },
      games.some((game) => game.cost) && {
        key: "cost",
        title: "Cost",
        value: (game) => game.cost,
        show: (game) => money(game.cost),
      },
    ].filter(Boolean),
    filters: {
      split: line.rows.map((row) => [row.column, row.heading, (game) => game.row === row]),
      result: [
        ["won", "won", isWon],
        ["lost", "lost", (game) => !isWon(game)],
        ["looped", "looped", (game) => game.revisits > 0],
      ],
    },
    key: (game) => [splitOrder(game), game.task, game.seed, game.trial].join("."),
    record: gameRecord,
  };
}

async function modelView(place) {
  const group = groupOf(place.board);
  const line = lineOf(group, place.model);
  // A game's address names its own split, so it must say too that the list had them all.
  const stateOf = () => ({ ...listState(here()), among: rowOf(line, here().split) ? null : "all" });
  const list = gameList(line, await gamesOn([line]), stateOf);
  const { about } = line.rows[0];
  return {
    title: line.name,
    parts: [
      crumbs(make("span", group.title)),
      make("h1", make("bdi", line.name), tagsOf(line)),
      make("p.note.actions", make("a", { href: versusLink(line) }, "Compare with another player")),
      limitNote(group),
      make("div.columns", scoreTable(line), make("div.cards", about && aboutCard(about), provenance(line))),
      make("h2", "Games"),
      listing(list),
    ],
  };
}
