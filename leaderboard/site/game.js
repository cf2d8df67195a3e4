// One game, step by step.

const STEPS_HEIGHT = 150;
const CAUSES = {
  missed_target: "The target was on offer, and it took another link.",
  came_near: "It came within two links of the target, but never had it on offer.",
  never_near: "It never came within two links of the target.",
  dead_end: "It came to a page from which it could not go on.",
  no_answer: "None of its last replies named a link on offer.",
  gave_up: "It gave up.",
  blocked: "The vendor's filter blocked the prompt.",
  context_full: "Its conversation outgrew the model's context.",
};

/** `Episode.cause` of records.py: why a game was lost. Other games give their outcome. */
function causeOf(game, stops) {
  if (!["step_limit", "loop"].includes(game.outcome)) return game.outcome;
  const distances = stops.map((stop) => stop.distance);
  if (distances.slice(0, -1).includes(1)) return "missed_target";
  return distances.includes(1) || distances.includes(2) ? "came_near" : "never_near";
}

/** The pages of a game, each with the step that led to it. The last may be a step without a move. */
function stopsOf(game, piece) {
  const { path, steps, invented = {} } = piece.games[game.index];
  // Under --titles invented, the name that the player saw comes first.
  const named = (title) => (Object.hasOwn(invented, title) ? `${invented[title]} (${title})` : title);
  const titleOf = (id) => named(piece.titles[id]);
  const start = { number: 0, title: titleOf(path[0]), distance: game.shortest };
  const stops = steps.map(([choice, distance, offered, linkCount, list, closer, replies, peeks = []], n) => ({
    number: n + 1,
    title: titleOf(path[n + 1]),
    from: titleOf(path[n]),
    before: n ? steps[n - 1][1] : game.shortest,
    loop: path.slice(0, n + 1).includes(path[n + 1]),
    links: piece.lists[list].map(titleOf),
    peeks: peeks.map(([page, offered, titles]) => [named(page), offered, titles.map(named)]),
    idle: game.idle ?? "No move",
    firstNumber: /\{\s*links_from_0\s*\}/.test(game.line?.player.prompt) ? 0 : 1,
    ...{ choice, distance, offered, linkCount, closer, replies },
  }));
  return [start, ...stops];
}

function drawDistances(stops, game, open, width) {
  const known = stops.filter((stop) => stop.title != null && stop.distance != null);
  const height = STEPS_HEIGHT;
  const [last, far] = [Math.max(stops.length - 1, game.shortest), Math.max(1, ...known.map((stop) => stop.distance))];
  const x = (step) => 28 + (step / last) * (width - 38);
  const y = (distance) => 8 + (1 - distance / far) * (height - 32);
  const ticks = (end, most) => [...Array(end + 1).keys()].filter((n) => n % Math.ceil(end / most) === 0);
  const dot = ({ loop, number, distance, title }) =>
    make(loop ? "circle.loop" : "circle", { cx: x(number), cy: y(distance), r: 5 }, make("title", title));
  // A touch anywhere above or below a dot opens its step.
  const onclick = (event) => {
    const frame = event.currentTarget.getBoundingClientRect();
    const across = ((event.clientX - frame.left) / frame.width) * width;
    open(Math.max(1, Math.round(((across - x(0)) / (x(last) - x(0))) * last)));
  };
  return make(
    "svg.chart.steps",
    { onclick },
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "The distance to the target at each step" },
    ticks(far, 6).map((d) => [
      make("line", { x1: x(0), x2: x(last), y1: y(d), y2: y(d) }),
      make("text", { x: 14, y: y(d) + 4, "text-anchor": "end" }, d),
    ]),
    ticks(last, width / 34).map((step) => make("text", { x: x(step), y: height - 4, "text-anchor": "middle" }, step)),
    make("polyline.best", { points: [x(0), y(game.shortest), x(game.shortest), y(0)] }),
    make("polyline", { points: known.flatMap((stop) => [x(stop.number), y(stop.distance)]) }),
    known.map(dot),
  );
}

function move(tag, { number, title, distance, before, loop, choice, idle, peeks = [] }) {
  const [now, then] = [distance ?? Infinity, before ?? Infinity];
  const [style, arrow] = before === undefined || now === then ? ["", ""] : now < then ? ["good", "↓ "] : ["bad", "↑ "];
  return make(
    `${tag}.move.${loop ? "again" : ""}`,
    make("span.number", number),
    title == null ? make("span.title.muted", idle) : make("span.title", title),
    peeks.length > 0 && make("span.tag", counted(peeks.length, "peek")),
    choice === "back" && make("span.tag", "back"),
    loop && make("span.tag.warn", "loop"),
    make(`span.tag.distance.${style}`, { title: "The distance to the target" }, arrow + (distance ?? "∞")),
  );
}

function replyList(stop) {
  return stop.replies.map(([text, reasoning, status, input, output]) => [
    reasoning && [make("p.note", "Reasoning"), make("pre.muted", reasoning)],
    make(
      "p.note",
      input == null ? "Reply " : `Reply (${counted(input, "token")} in, ${count(output)} out) `,
      status !== "ok" && make("span.tag.bad", status.replace("_", " ")),
    ),
    text ? make("pre", text) : make("pre.muted", "(empty)"),
  ]);
}

const stepLink = ({ number }, text = `step ${number}`) =>
  make("a", { href: address({ ...here(), step: number }) }, text);

function stepDetails(stop) {
  const offer =
    stop.offered < stop.linkCount
      ? `${stop.offered} of its ${count(stop.linkCount)} links`
      : counted(stop.offered, "link");
  const links = stop.links.map((title, n) =>
    make(
      `li.${stop.closer.includes(n) ? "closer" : ""}.${title === stop.title && stop.choice !== "back" ? "chosen" : ""}`,
      stop.replies.length > 0 && make("small", n + stop.firstNumber),
      make("bdi", title),
    ),
  );
  const item = (title) => make("li", make("bdi", title));
  const peeks = stop.peeks.map(([page, offered, titles]) => [
    make("p.note", "Peeked at ", make("bdi", page), `, which would offer ${counted(offered, "link")}.`),
    make("ul.links", titles.map(item)),
  ]);
  const missing =
    stop.offered && !links.length ? " They are not listed, as this site was built without the graph." : "";
  return make(
    "div.inside",
    make("p.note", make("bdi", stop.from), ` offered ${offer}.${missing} `, stepLink(stop, "Link to this step")),
    make("ul.links", links),
    peeks,
    replyList(stop),
  );
}

/** The address lists the open steps as they were opened, or says "all" or "none". A link arrives at the last. */
function pathList(stops, asked) {
  const all = stops.slice(1).map((stop) => stop.number);
  let opened = asked === "all" ? all : asked.split(".").map(Number).filter(Boolean);
  const others = (number) => opened.filter((other) => other !== number);
  const isAllOpen = () => all.every((number) => opened.includes(number));

  const steps = stops.slice(1).map((stop) => {
    const details = make("details", { id: `step-${stop.number}` }, move("summary", stop));
    details.firstChild.onclick = (event) => {
      event.preventDefault();
      setOpen(details.open ? others(stop.number) : [...opened, stop.number]);
    };
    return details;
  });
  const toggle = make("button.more", { onclick: () => setOpen(isAllOpen() ? [] : all) });

  function draw() {
    steps.forEach((details, n) => {
      details.open = opened.includes(n + 1);
      if (details.open && details.children.length === 1) details.append(stepDetails(stops[n + 1]));
    });
    toggle.textContent = isAllOpen() ? "Close all" : "Open all";
  }
  function setOpen(numbers) {
    opened = numbers;
    remember({ step: numbers === all ? "all" : numbers.join(".") || "none" });
    draw();
  }
  function open(number) {
    setOpen([...others(number), number]);
    steps[number - 1]?.scrollIntoView();
  }
  draw();
  const items = [move("div", stops[0]), ...steps].map((step) => make("li", step));
  return { list: make("ol.path", items), toggle, open };
}

/** The way back to the player's list, and on through it, with its filters and its order. */
function gameTrail(place, list, game) {
  const listed = { ...listState(place), split: place.among === "all" ? null : place.split };
  const back = link({ board: place.board, model: game.line.id, ...listed, at: list.key(game) });
  const name = [game.task, repeatOf(game)].filter(Boolean).join(", ");
  const trail = crumbs(make("a", { href: back }, game.line.name), game.row.name, name);
  trail.append(onward(selection(list, listed), game, list.linkOf));
  return trail;
}

function gameNumbers(game) {
  const style = isWon(game) ? "good" : game.outcome === "pending" ? "warn" : "bad";
  return definitions("numbers", {
    Result: make(`span.${style}`, ENDINGS[game.outcome]),
    Steps: game.moves,
    Shortest: game.shortest,
    Revisits: game.revisits,
    Tokens: game.tokens !== 0 && count(game.tokens),
    Cost: game.tokens !== 0 && money(game.cost),
  });
}

/** Why the game was lost, and its first move that led no closer to the target. */
function story(game, stops, wrong, backlinks) {
  const cause = causeOf(game, stops);
  const missed = cause === "missed_target" && stops.find((stop) => stop.before === 1);
  const better = wrong?.links[wrong.closer[0]];
  const quoted = (title) => make("q", make("bdi", title));
  return definitions("facts.story", {
    "Backlinks shown": backlinks?.map((title) => [quoted(title), " "]),
    "Why it lost": CAUSES[cause] && [CAUSES[cause], missed && [" See ", stepLink(missed), "."]],
    "First wrong move": wrong && [
      ["At ", stepLink(wrong), " it went from ", quoted(wrong.from), " to ", quoted(wrong.title)],
      ", which is no closer to the target.",
      better != null && [" ", quoted(better), " would have been closer."],
    ],
  });
}

/** The story, the chart and the two paths, and a way to open a step. */
function replayOf(game, piece, asked) {
  const stops = stopsOf(game, piece);
  const wrong = stops.find((stop) => stop.title != null && (stop.distance ?? Infinity) >= stop.before);
  const best = piece.games[game.index].best.map((id, number) =>
    make("li", move("div", { number, title: piece.titles[id], distance: game.shortest - number })),
  );
  const path = pathList(stops, asked ?? String(wrong?.number ?? 1));
  const reading = "The dashed line is a shortest path. An amber dot is a page that was visited before.";
  const hint = "Each step opens to show the links on offer: green ones lead closer, and the one taken is ringed. ";
  const parts = [
    story(game, stops, wrong, piece.games[game.index].backlinks),
    gameNumbers(game),
    make(
      "figure",
      make("figcaption", make("h3", "Distance to the target, by step"), make("p", reading)),
      chartFrame(STEPS_HEIGHT, (width) => drawDistances(stops, game, path.open, width)),
    ),
    make(
      "div.columns",
      make("div.card.replay", make("h3", "The path taken"), make("p.note", hint, path.toggle), path.list),
      make("div.card.shortest", make("h3", "A shortest path"), make("ol.path", best)),
    ),
  ];
  const step = Number(asked?.split(".").at(-1));
  return { parts, arrive: () => step > 0 && path.open(step) };
}

async function gameView(place) {
  const line = lineOf(groupOf(place.board), place.model, place.split);
  const games = await gamesOn([line], place.among === "all" ? null : place.split);
  const isAsked = ({ row, task, trial, seed }) =>
    row.column === place.split &&
    task === place.task &&
    trial === Number(place.trial ?? 0) &&
    seed === Number(place.seed ?? 0);
  const game = found(games.find(isAsked), "game");
  const list = gameList(line, games, () => ({ ...listState(place), among: place.among }));
  const others = make("a", { href: taskLink(place.board, place.split, game.task) }, "See every player's path");
  const { parts, arrive } = replayOf(game, await load(game.piece), place.step);
  return {
    title: `${game.source} → ${game.target} · ${line.name}`,
    arrive,
    parts: [gameTrail(place, list, game), make("h1", race(game)), make("p.actions", others), parts],
  };
}
