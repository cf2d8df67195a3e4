// What `harness view` adds: the state of each run, and its pending games.

const QUIET = 120; // seconds without a new line, after which a run no longer reads as going

const panel = make("section", { id: "runs" });
let state = null;

ENDINGS.pending = "Pending";
VIEWS.unshift(
  { suits: (place) => place.run && place.task, build: pendingGameView },
  { suits: (place) => place.run, build: runView },
  { suits: (place) => moves(place).length > 0, build: followMoves },
  { suits: (place) => place.model && !place.task, build: modelWithRuns },
);

async function ask(name, query = {}) {
  const response = await fetch(`${name}?${new URLSearchParams(query)}`);
  if (response.status === 404) throw new NotFound(await response.text());
  if (!response.ok) throw new Error(await response.text());
  return name.endsWith(".json") ? response.json() : response.text();
}

async function runOf(id) {
  state ??= await ask("live/state.json");
  return found(state.runs.find((run) => run.id === id), "run");
}

/** The line and row of the leaderboard that a split of this run is part of. */
function rowIn(run, split) {
  const rows = DATA.groups.flatMap((group) => group.lines).flatMap((line) => line.rows.map((row) => ({ line, row })));
  const holds = ({ row }) => (!split || row.protocol === run.protocols[split]) && row.runs.some(({ hash }) => hash === run.hash);
  return rows.find(holds);
}

const isFinished = (run) => run.done >= run.size;

/** A run that was killed could not say so, and only its silence shows. */
function statusOf(run) {
  const quiet = Date.now() / 1000 - run.written;
  if (run.problem) return ["bad", "unreadable"];
  if (isFinished(run)) return ["", "finished"];
  if (run.stop) return ["warn", "stopped"];
  if (run.batch) return ["good", "waits for a batch"];
  if (quiet < QUIET) return run.error ? ["warn", "going, with errors"] : ["good", "going"];
  const [unit, length] = [["day", 86400], ["hour", 3600], ["minute", 60]].find(([, length]) => quiet >= length);
  return ["warn", `quiet for ${counted(Math.floor(quiet / length), unit)}`];
}

function statusTag(run) {
  const [style, text] = statusOf(run);
  return make(`span.tag.${style}`, text);
}

function trouble(run) {
  const failed = run.error && !run.stop.includes(run.error) && `A call failed: ${run.error}`;
  const text = run.problem || [run.stop, failed].filter(Boolean).join(" ");
  return text && make("p.trouble", text);
}

const spent = ({ cost, tokens }) => (tokens === 0 ? "No tokens" : `${count(tokens)} tokens, cost ${money(cost)}`);
const WON = { game: "won", puzzle: "solved", question: "right" };

function runCard(run) {
  const name = make("bdi", run.label);
  return make(
    "article.card.run",
    { id: `run-${run.id}` },
    make("h3", run.unit === "game" ? make("a", { href: link({ run: run.id }) }, name) : name, statusTag(run)),
    make("p.note", `${run.suite}, seed ${run.seed}`),
    make("progress", { value: run.done, max: run.size, "aria-label": `The progress of ${run.label}` }),
    make("p", `${count(run.done)} of ${counted(run.size, run.unit)} finished, ${count(run.won)} ${WON[run.unit]}`),
    make("p.note", spent(run)),
    trouble(run),
  );
}

function showRuns() {
  const { runs, problems } = state;
  const [finished, open] = [true, false].map((is) => runs.filter((run) => (isFinished(run) && !run.problem) === is));
  const total = (name) => (runs.some((run) => run[name] == null) ? null : sum(runs.map((run) => run[name])));
  const unpriced = runs.filter((run) => run.cost == null).length;
  const cost = sum(runs.map((run) => run.cost ?? 0));
  const bill = spent({ tokens: total("tokens"), cost: unpriced && !cost ? null : cost });
  const rest = unpriced && cost ? `, without ${counted(unpriced, "run")} of unknown cost` : "";
  const parts = [
    make("h2", "Runs"),
    make("p.note", `${count(finished.length)} of ${counted(runs.length, "run")} finished. ${bill}${rest}. This page keeps itself up to date.`),
    problems.map((problem) => make("p.trouble", problem)),
    make("div.runs", open.map(runCard)),
    finished.length > 0 && make("details", make("summary", "Finished runs"), make("div.runs", finished.map(runCard))),
  ];
  panel.replaceChildren(...parts.flat().filter(Boolean));
}

function pendingList(run, games) {
  const linkOf = ({ split, task, trial }) => link({ run: run.id, split, task, trial: trial || null });
  const name = (game) => (game.trial ? `${game.task} (trial ${game.trial})` : game.task);
  const known = (value) => (game) => (game.note ? null : value(game));
  return {
    noun: "game",
    items: games.sort((a, b) => alphabet.compare(name(a), name(b))),
    columns: [
      { key: "task", title: "Task", isText: true, value: name, show: (game) => make("a", { href: linkOf(game) }, name(game)) },
      RACE,
      { key: "steps", title: "Steps", value: known((game) => game.moves) },
      { key: "at", title: "Now on", isText: true, value: known((game) => game.page) },
      { key: "cost", title: "Cost", value: (game) => game.cost, show: (game) => (game.tokens === 0 ? "–" : money(game.cost)) },
      games.some((game) => game.error) && { key: "error", title: "Last error", isText: true, value: (game) => game.error },
    ].filter(Boolean),
    filters: {},
    key: name,
    record: (game) => game,
  };
}

async function runView(place) {
  const run = await runOf(place.run);
  const { begun, games } = await ask("live/pending.json", { run: run.id });
  const line = rowIn(run)?.line;
  const numbers = [
    ["Finished", `${count(run.done)} of ${count(run.size)}`],
    ["Won", count(run.won)],
    ["Tokens", count(run.tokens)],
    ["Cost", money(run.cost)],
    ["Calls in flight or lost", count(run.unanswered)],
  ];
  const some = begun > games.length ? ` These are ${count(games.length)} of them, with any that failed first.` : "";
  return {
    title: run.label,
    parts: [
      crumbs(make("span", `${run.suite}, seed ${run.seed}`)),
      make("h1", make("bdi", run.label), " ", statusTag(run)),
      line && make("p.note", make("a", { href: modelLink(line) }, "See its scores and its finished games")),
      trouble(run),
      make("dl.numbers", numbers.map(([name, value]) => make("div", make("dt", name), make("dd", value)))),
      make("h2", "Pending games"),
      make("p.note", isFinished(run) ? "There are none." : `Begun: ${count(begun)}. Waiting for their turn: ${count(run.size - run.done - begun)}.${some}`),
      games.length > 0 && listing(pendingList(run, games)),
    ],
  };
}

async function pendingGameView(place) {
  const run = await runOf(place.run);
  const { split, task, trial = 0 } = place;
  const { game, piece } = await ask("live/game.json", { run: run.id, split, task, trial });
  if (!game) {
    // It has ended, so the address becomes that of its replay.
    takeBoard(await ask("index.html"));
    const ended = { ...found(rowIn(run, split), "game"), task, trial: Number(trial), seed: run.seed };
    if (here().run !== place.run || here().task !== task) return null; // The reader has moved on.
    history.replaceState(history.state, "", gameLink(ended, { step: here().step ?? "none" }));
    return gameView(here());
  }
  const placed = { ...game, index: 0 };
  const replies = () => make("div.card.inside.replies", make("p.note", game.note || "It has no reply yet."), replyList(stopsOf(placed, piece).at(-1)));
  const isReplayed = piece.games[0].best.length > 0;
  return {
    title: `${game.source} → ${game.target} · ${run.label}`,
    parts: [
      crumbs(make("a", { href: link({ run: run.id }) }, run.label), make("span", split), make("span", task)),
      make("h1", race(game), " ", statusTag(run)),
      game.error ? make("p.trouble", `Its last error: ${game.error}`) : run.stop && trouble(run),
      isReplayed ? [gameNumbers(game), replayOf(placed, piece, here().step ?? "none").parts] : replies(),
    ],
  };
}

/** The site's page of a player, which also leads to its pending games. */
async function modelWithRuns(place) {
  state ??= await ask("live/state.json");
  const built = await modelView(place);
  const hashes = lineOf(groupOf(place.board), place.model).rows.flatMap((row) => row.runs.map(({ hash }) => hash));
  const open = state.runs.filter((run) => hashes.includes(run.hash) && !isFinished(run));
  const links = open.map((run) => make("a", { href: link({ run: run.id }) }, `See the pending games of seed ${run.seed}`));
  return { ...built, parts: built.parts.toSpliced(2, 0, open.length > 0 && make("p.actions", links)) };
}

function dressHome() {
  home.querySelector("h1").textContent = "WikiRace runs";
  home.querySelector("header .lede").remove();
  home.querySelector("header").after(panel);
}

/** A row leaves its player's partial line when it is finished. These are the parts of a place that must follow it. */
function moves(place) {
  const lines = DATA.groups.flatMap((group) => group.lines);
  const isAsked = (row) => row.column === place.split && row.runs.some(({ seed }) => seed === Number(place.seed ?? 0));
  const has = (line) => !place.task || line.rows.some(isAsked);
  const names = new Set(lines.filter(has).flatMap((line) => [sideOf(line), line.board === place.board && line.id]));
  const twin = (name) => (name.endsWith("-partial") ? name.replace("-partial", "") : `${name}-partial`);
  const lacking = ["model", "a", "b"].filter((key) => place[key] && !names.has(place[key]));
  return lacking.map((key) => [key, twin(place[key])]).filter(([, name]) => names.has(name));
}

function followMoves(place) {
  remember(Object.fromEntries(moves(place)));
  return build(here());
}

document.querySelector("footer p").textContent =
  "These games have not been checked. To check and publish them, run harness leaderboard.";
home.hidden ||= Boolean(here().run);
dressHome();
