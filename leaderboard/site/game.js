// One game, step by step.

/** The pages of a game, each with the step that led to it. The last may be a step without a move. */
function stopsOf(game, piece) {
  const { path, steps } = piece.games[game.index];
  const start = { number: 0, title: piece.titles[path[0]], distance: game.shortest };
  const stops = steps.map(([choice, distance, offered, linkCount, list, closer, replies, peeks = []], n) => ({
    number: n + 1,
    title: piece.titles[path[n + 1]],
    from: piece.titles[path[n]],
    before: n ? steps[n - 1][1] : game.shortest,
    loop: path.slice(0, n + 1).includes(path[n + 1]),
    links: piece.lists[list].map((id) => piece.titles[id]),
    choice,
    distance,
    offered,
    linkCount,
    closer,
    replies,
    peeks,
  }));
  return [start, ...stops];
}

/** It is drawn anew for each width, so that its letters keep their size. */
function distanceChart(stops, game, open) {
  const draw = (width) => drawDistances(stops, game, open, width);
  const frame = make("div", draw(Math.min(innerWidth - 60, 1098)));
  const redraw = () => frame.clientWidth && frame.replaceChildren(draw(frame.clientWidth));
  new ResizeObserver(() => requestAnimationFrame(redraw)).observe(frame);
  return frame;
}

function drawDistances(stops, game, open, width) {
  const known = stops.filter((stop) => stop.title != null && stop.distance != null);
  const height = 150;
  const [last, far] = [Math.max(stops.length - 1, game.shortest), Math.max(1, ...known.map((stop) => stop.distance))];
  const x = (step) => 28 + (step / last) * (width - 38);
  const y = (distance) => 8 + (1 - distance / far) * (height - 32);
  const ticks = (end, most) => [...Array(end + 1).keys()].filter((n) => n % Math.ceil(end / most) === 0);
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
    known.map((stop) =>
      make(
        stop.loop ? "circle.loop" : "circle",
        { cx: x(stop.number), cy: y(stop.distance), r: 5 },
        make("title", stop.title),
      ),
    ),
  );
}

function move(tag, { number, title, distance, before, loop, choice, peeks = [] }) {
  const [now, then] = [distance ?? Infinity, before ?? Infinity];
  const [style, arrow] = before === undefined || now === then ? ["", ""] : now < then ? ["good", "↓ "] : ["bad", "↑ "];
  return make(
    `${tag}.move.${loop ? "again" : ""}`,
    make("span.number", number),
    title == null ? make("span.title.muted", "No move") : make("span.title", title),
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

function stepDetails(stop) {
  const offer =
    stop.offered < stop.linkCount
      ? `${stop.offered} of its ${count(stop.linkCount)} links`
      : counted(stop.offered, "link");
  const links = stop.links.map((title, n) =>
    make(
      `li.${stop.closer.includes(n) ? "closer" : ""}.${title === stop.title && stop.choice !== "back" ? "chosen" : ""}`,
      stop.replies.length > 0 && make("small", n + 1),
      make("bdi", title),
    ),
  );
  const peeks = stop.peeks.map(([page, offered, titles]) => [
    make("p.note", "Peeked at ", make("bdi", page), `, which would offer ${counted(offered, "link")}.`),
    titles.length > 0 &&
      make(
        "ul.links",
        titles.map((title) => make("li", make("bdi", title))),
      ),
  ]);
  const missing =
    stop.offered && !links.length ? " They are not listed, as this site was built without the graph." : "";
  return make(
    "div.inside",
    make("p.note", make("bdi", stop.from), ` offered ${offer}.${missing}`),
    make("ul.links", links),
    peeks,
    replyList(stop),
  );
}

/** The address lists the steps that are open, or says "all" or "none". The first is open unless it says otherwise. */
function pathList(stops, asked = "1") {
  const steps = stops.slice(1).map((stop) => {
    const details = make("details", { id: `step-${stop.number}` }, move("summary", stop));
    details.ontoggle = () => details.children.length > 1 || details.append(stepDetails(stop));
    details.open = asked === "all" || asked.split(".").includes(String(stop.number));
    details.firstChild.onclick = (event) => {
      event.preventDefault();
      setOpen([details], !details.open);
    };
    return details;
  });
  const allOpen = () => steps.every((details) => details.open);
  const toggle = make(
    "button.more",
    { onclick: () => setOpen(steps, !allOpen()) },
    allOpen() ? "Close all" : "Open all",
  );

  function setOpen(some, isOpen) {
    for (const details of some) details.open = isOpen;
    const numbers = steps.flatMap((details, n) => (details.open ? [n + 1] : []));
    remember({ step: allOpen() ? "all" : numbers.join(".") || "none" });
    toggle.textContent = allOpen() ? "Close all" : "Open all";
  }
  function open(number) {
    setOpen(steps.slice(number - 1, number), true);
    steps[number - 1]?.scrollIntoView({ block: "center" });
  }
  const list = make(
    "ol.path",
    make("li", move("div", stops[0])),
    steps.map((details) => make("li", details)),
  );
  return { list, toggle, open };
}

/** The way back to the model's list, and on through it, with its filters and its order. */
function gameTrail(place, list, game) {
  const listed = { ...listState(place), split: place.among === "all" ? null : place.split };
  const back = link({ board: place.board, model: game.line.id, ...listed, at: list.key(game) });
  const name = [game.task, repeatOf(game)].filter(Boolean).join(", ");
  const trail = crumbs(make("a", { href: back }, game.line.name), make("span", game.row.name), make("span", name));
  trail.append(onward(selection(list, listed), game, list.linkOf));
  return trail;
}

function gameNumbers(game) {
  const numbers = [
    [
      "Result",
      make(isWon(game) ? "span.good" : game.outcome === "pending" ? "span.warn" : "span.bad", ENDINGS[game.outcome]),
    ],
    ["Steps", game.moves],
    ["Shortest", game.shortest],
    ["Revisits", game.revisits],
    ...(game.tokens === 0
      ? []
      : [
          ["Tokens", count(game.tokens)],
          ["Cost", money(game.cost)],
        ]),
  ];
  return make(
    "dl.numbers",
    numbers.map(([name, value]) => make("div", make("dt", name), make("dd", value))),
  );
}

/** The chart and the two paths, and a way to open a step. */
function replayOf(game, piece, asked) {
  const stops = stopsOf(game, piece);
  const best = piece.games[game.index].best.map((id, number) => ({
    number,
    title: piece.titles[id],
    distance: game.shortest - number,
  }));
  const path = pathList(stops, asked);
  const reading = "The dashed line is a shortest path. An amber dot is a page that was visited before.";
  const hint = "Each step opens to show the links on offer: green ones lead closer, and the one taken is ringed. ";
  const parts = [
    make(
      "figure",
      make("figcaption", make("h3", "Distance to the target, by step"), make("p", reading)),
      distanceChart(stops, game, path.open),
    ),
    make(
      "div.columns",
      make("div.card.replay", make("h3", "The path taken"), make("p.note", hint, path.toggle), path.list),
      make(
        "div.card.shortest",
        make("h3", "A shortest path"),
        make(
          "ol.path",
          best.map((stop) => make("li", move("div", stop))),
        ),
      ),
    ),
  ];
  return { parts, open: path.open };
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

  const replay = replayOf(game, await load(game.piece), place.step);
  return {
    title: `${game.source} → ${game.target} · ${line.name}`,
    arrive: () => Number(place.step) > 0 && replay.open(Number(place.step)),
    parts: [
      gameTrail(place, list, game),
      make("h1", race(game)),
      make(
        "p.note",
        make("a", { href: taskLink(place.board, place.split, game.task) }, "See every player's path on this task"),
      ),
      gameNumbers(game),
      replay.parts,
    ],
  };
}
