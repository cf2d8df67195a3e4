// What `harness view` adds: the state of each run, and its pending games.

// For each state of a run: its colour, its name, and what stands at the end of its pending games.
const STATES = {
  finished: ["", "finished"],
  running: ["good", "running", "Waiting for the reply"],
  waiting: ["good", "waiting for a batch", "Waiting for the batch"],
  stopped: ["warn", "stopped", "The run stopped here"],
};

const panel = make("section", { id: "runs" });
let state = null;

ENDINGS.pending = "Pending";
VIEWS.unshift(
  { suits: (place) => place.run && place.task, build: pendingGameView },
  { suits: (place) => place.run, build: runView },
);

async function ask(name, query = {}) {
  const response = await fetch(`${name}?${new URLSearchParams(query)}`);
  if (response.status === 404) throw new NotFound(await response.text());
  if (!response.ok) throw new Error(await response.text());
  return name.endsWith(".json") ? response.json() : response.text();
}

async function runOf(id) {
  state ??= await ask("live/state.json");
  return found(withKey(state.runs, "id", id), "run");
}

/** The line and row of the leaderboard that a split of this run is part of. */
function rowIn(run, split) {
  const rows = DATA.groups.flatMap((group) => group.lines).flatMap((line) => line.rows.map((row) => ({ line, row })));
  const holds = ({ row }) =>
    (!split || row.protocol === run.protocols[split]) && row.runs.some(({ hash }) => hash === run.hash);
  return rows.find(holds);
}

const isFinished = (run) => run.state === "finished";

function duration(seconds) {
  const minutes = Math.max(1, Math.round(seconds / 60));
  return minutes < 120 ? counted(minutes, "minute") : counted(Math.round(minutes / 60), "hour");
}

/** The time left and the whole cost, as far as they can be estimated. */
function outlook(run) {
  if (isFinished(run)) return "";
  const unknown = run.state === "running" ? `The time left is known once another ${run.unit} ends. ` : "";
  const time = run.seconds_left == null ? unknown : `About ${duration(run.seconds_left)} left. `;
  return time + (run.final_cost ? `The whole run may cost about ${money(run.final_cost)}.` : "");
}

const spent = ({ cost, tokens }) => (tokens === 0 ? "No tokens" : `${count(tokens)} tokens, cost ${money(cost)}`);

function runCard(run) {
  const name = make("bdi", run.label);
  const [style, status] = run.problem ? ["bad", "unreadable"] : STATES[run.state];
  const failed = run.error && !run.stop.includes(run.error) && `A call failed: ${run.error}`;
  const trouble = run.problem || [run.stop, failed].filter(Boolean).join(" ");
  return make(
    "article.card.run",
    make(
      "h3",
      run.unit === "game" ? make("a", { href: link({ run: run.id }) }, name) : name,
      make(`span.tag.${style}`, status),
    ),
    make("p.note", `${run.suite}, seed ${run.seed}`),
    make("progress", { value: run.done, max: run.size, "aria-label": `The progress of ${run.label}` }),
    make("p", `${count(run.done)} of ${counted(run.size, run.unit)} finished`),
    make("p.note", `${spent(run)}. ${outlook(run)}`),
    trouble && make("p.trouble", trouble),
    run.resume && make("p.resume", "No command is playing it. To go on, run ", make("code", run.resume)),
  );
}

function showRuns() {
  const { runs, problems } = state;
  const [finished, open] = [true, false].map((is) => runs.filter((run) => (isFinished(run) && !run.problem) === is));
  const unpriced = runs.filter((run) => run.cost == null).length;
  const cost = money(sum(runs.map((run) => run.cost ?? 0)));
  const rest = unpriced ? `, without ${counted(unpriced, "run")} of unknown cost` : "";
  const bill = unpriced === runs.length ? "The cost is unknown" : `Spent: ${cost}${rest}`;
  const summary = `${count(finished.length)} of ${counted(runs.length, "run")} finished. ${bill}.`;
  const parts = [
    make("p.note", runs.length ? summary : "Waiting for the first run.", " This page keeps itself up to date."),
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
      taskColumn(linkOf, name),
      RACE,
      { key: "steps", title: "Steps", value: known((game) => game.moves) },
      { key: "at", title: "Now on", isText: true, value: known((game) => game.page) },
      fieldColumn("cost", "Cost", "cost", money),
      games.some((game) => game.error) && { ...fieldColumn("error", "Last error", "error", String), isText: true },
    ].filter(Boolean),
    filters: {},
    key: name,
    record: (game) => game,
  };
}

async function runView(place) {
  const run = await runOf(place.run);
  const { begun, games } = await ask("live/pending.json", { run: run.id });
  const line = run.done > 0 && rowIn(run)?.line;
  const some = begun > games.length ? ` These are ${count(games.length)}, with any that failed first.` : "";
  const counts = `Begun: ${count(begun)}. Waiting for their turn: ${count(run.size - run.done - begun)}.`;
  return {
    title: run.label,
    parts: [
      crumbs(run.label),
      make("h1", "Pending games"),
      runCard(run),
      line && make("p", make("a", { href: modelLink(line) }, "See its finished games")),
      make("p.note", `${counts} Calls in flight or lost: ${count(run.unanswered)}.${some}`),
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
  const placed = { ...game, line: rowIn(run, split)?.line, index: 0, idle: STATES[run.state][2] };
  const replies = () =>
    make("div.card.inside.replies", make("p.note", game.note || placed.idle), replyList(stopsOf(placed, piece).at(-1)));
  const isReplayed = piece.games[0].best.length > 0;
  return {
    title: `${game.source} → ${game.target} · ${run.label}`,
    parts: [
      crumbs(make("a", { href: link({ run: run.id }) }, run.label), split, task),
      make("h1", race(game)),
      runCard(run),
      game.error && make("p.trouble", `This game's last error: ${game.error}`),
      isReplayed ? replayOf(placed, piece, here().step ?? "none").parts : replies(),
    ],
  };
}

function dressHome() {
  home.querySelector("header").replaceWith(make("h1", "WikiRace runs"), panel);
  const unchecked = "These games have not been checked. To check and publish them, run harness leaderboard.";
  document.getElementById("origin").textContent = unchecked;
  document.getElementById("about").hidden = !home.querySelector("table");
}

home.hidden ||= Boolean(here().run);
dressHome();
