// A player: its games, its figures, and how it was run.

/** A column for each item, and a row for each pair of a name and a way to show it. */
function figureTable(headings, figures, items) {
  const head = [make("td"), headings.map((heading) => make("th", { scope: "col" }, heading))];
  const cells = (show) => items.map((item) => make("td", show(item)));
  const rows = figures.map(([name, show]) => make("tr", make("th.text", { scope: "row" }, name), cells(show)));
  return make("div.table.scores", make("table", make("thead", make("tr", head)), make("tbody", rows)));
}

function scoreTable(line) {
  const losses = [...new Set(line.rows.flatMap((row) => Object.keys(row.losses)))];
  const metrics = DATA.metrics.map(([heading, meaning], place) => [
    make("span", { title: meaning }, heading),
    (row) => row.shown_metrics[place],
  ]);
  const saysSomething = ([, show]) => line.rows.some((row) => !["–", "0", "$0"].includes(show(row)));
  const figures = [
    ["Rank", (row) => (row.rank && !row.successes ? `${row.rank} (no wins)` : (row.rank ?? "–"))],
    ["Success", (row) => make("b", row.shown[0])],
    [line.rows.some((row) => row.pending) ? "95% interval, or pending" : "95% interval", (row) => row.shown[1]],
    ["Games won", (row) => (row.pending ? "–" : `${count(row.successes)} of ${count(row.episodes)}`)],
    ...losses.map((way) => [`Lost: ${ENDINGS[way].toLowerCase()}`, (row) => count(row.losses[way] ?? 0)]),
    ...metrics.filter(saysSomething),
  ];
  const headings = line.rows.map((row) => row.heading);
  return figureTable(headings, figures, line.rows);
}

function aboutCard({ name, organisation, release_date: released, link: url, note }) {
  const page = /^https?:\/\//.test(url) ? make("a", { href: url, rel: "nofollow noreferrer" }, url) : url;
  const facts = definitions("facts", { name, organisation, released, link: page, note });
  return make("div.card.about", make("h3", "What the maintainer says, unchecked"), facts);
}

function provenance({ player, rows }) {
  const runs = rows.flatMap((row) => row.runs);
  const all = (values, between = ", ") => [...new Set(values.filter((value) => value != null))].join(between);
  const ofRuns = (field) => all(runs.map((run) => run[field]));
  const pairs = (object, spell) => Object.entries(object ?? {}).map(([key, value]) => spell(key, value));
  const known = rows[0].knowledge;
  const facts = {
    Player: player.name,
    "Served as": all(rows.flatMap((row) => row.served)),
    Endpoint: player.endpoint,
    Revision: player.revision,
    Settings: pairs(player.settings, (key, value) => `${key}=${JSON.stringify(value)}`).join("\n"),
    Constraint: ofRuns("constraint"),
    "Calls without a reply": all(rows.map((row) => (row.lost_calls ? `${row.lost_calls} on ${row.heading}` : null))),
    "Knowledge (F1)":
      known &&
      `${fixed(known.f1)} (${known.f1_interval.map(fixed).join("–")}), ${counted(known.questions, "question")}`,
    "Right answers": pairs(known?.accuracy, (kind, rate) => `${kind.replace("_", " ")}: ${percent(rate)}`).join("\n"),
    Seeds: ofRuns("seed"),
    Trials: ofRuns("trials"),
    Date: ofRuns("date"),
    Versions: all(runs.flatMap((run) => pairs(run.versions, (name, version) => `${name}\u00a0${version}`))),
    Protocols: all(rows.map((row) => `${row.heading}\u00a0${row.protocol.slice(0, 8)}`)),
  };
  const folded = (name, text) => text && make("details", make("summary", name), make("pre", text));
  const texts = [folded("The system message", player.system), folded("The prompt", player.prompt)];
  return make("div.card", make("h3", "How it was run"), definitions("facts", facts), texts);
}

function gameRecord({ line, row, piece, index, cost, ...facts }) {
  return { model: line.label, split: row.name, ...facts, cost_usd: cost };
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
      taskColumn(linkOf, name),
      RACE,
      { ...fieldColumn("result", "Result", "outcome", ending), isText: true },
      fieldColumn("steps", "Steps", "moves"),
      SHORTEST,
      fieldColumn("revisits", "Revisits", "revisits"),
      games.some((game) => game.tokens !== 0) && fieldColumn("tokens", "Tokens", "tokens"),
      games.some((game) => game.cost !== 0) && fieldColumn("cost", "Cost", "cost", money),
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
  const line = lineOf(group, place.model, place.split);
  // A game's address names its own split, so it must say too that the list had them all.
  const stateOf = () => ({ ...listState(here()), among: rowOf(line, here().split) ? null : "all" });
  const list = gameList(line, await gamesOn([line]), stateOf);
  const { about } = line.rows[0];
  const rates = line.rows.map((row) => `${row.heading}: ${row.pending ? row.shown[1] : `${row.shown[0]} won`}`);
  const figures = make("div.columns", scoreTable(line), make("div.cards", about && aboutCard(about), provenance(line)));
  return {
    title: line.name,
    parts: [
      crumbs(group.title),
      make("h1", make("bdi", line.name), tagsOf(line)),
      make("p.lede", rates.join(" · ")),
      limitNote(group),
      make("p.actions", make("a", { href: versusLink(line, place.split) }, "Compare with another player")),
      make("details.key", make("summary", "All its figures, and how it was run"), figures),
      listing(list),
    ],
  };
}
