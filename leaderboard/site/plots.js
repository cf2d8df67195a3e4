// Success against tokens, cost, loops, puzzles and knowledge. A plot is drawn at the width that it is seen at.

const FRONT = "The line is the Pareto front: no other player wins more for less.";
const wholePercent = (rate) => `${Number((100 * rate).toFixed(1))}%`;

// A price has a log scale, and the Pareto front.
const AXES = [
  {
    title: "Success against tokens",
    reading: FRONT,
    label: "tokens per step",
    value: (row) => row.tokens_per_step || null,
    spell: count,
    isPrice: true,
  },
  {
    title: "Success against cost",
    reading: `${FRONT} Free and unpriced players are left out.`,
    label: "cost per game",
    value: (row) => row.cost_per_game_usd || null,
    spell: money,
    isPrice: true,
  },
  {
    title: "Success against loops",
    reading: "A game loops when it comes back to a page. The further right a dot is, the more of its games do.",
    label: "games with a loop",
    value: (row) => row.loop_rate,
    spell: wholePercent,
  },
  {
    title: "Success against puzzles",
    reading: "A puzzle is one move, with three tries. Puzzles also tell apart players that seldom win.",
    label: "puzzles solved",
    value: (row) => row.puzzles?.solved,
    spell: wholePercent,
  },
  {
    title: "The planning gap",
    reading: "Models one above the other know the links about equally well: a gap between them points to planning.",
    label: "knowledge of links (F1)",
    value: (row) => row.knowledge?.f1,
    interval: (row) => row.knowledge.f1_interval,
    spell: fixed,
  },
];

const PLOT = { height: 300, top: 10, right: 14, bottom: 42, left: 46 };
const REACH = 22; // pixels from a finger to the dots that it means
const LONGEST_NAME = 28;
// Where a name may stand, in pixels from its dot.
const NAME_PLACES = [
  [9, 0],
  [-9, 0],
  [6, -12],
  [-6, -12],
  [6, 12],
  [-6, 12],
];

/** From the cheapest up. A player that sees the graph is in no race with the others. */
function pareto(points) {
  const racing = points.filter((point) => !point.line.player.sees_graph).sort((a, b) => a.x - b.x || b.y - a.y);
  const front = [];
  for (const point of racing) {
    const last = front.at(-1);
    if (!last || point.y > last.y || (point.x === last.x && point.y === last.y)) front.push(point);
  }
  return front;
}

/** A scale has its ticks, and `share`, which says how far along it a value lies. */
function logScale(values, mostTicks) {
  const [low, high] = [Math.log10(Math.min(...values) / 1.6), Math.log10(Math.max(...values) * 1.9)];
  const powers = Array.from({ length: Math.ceil(high - low) + 1 }, (_, n) => 10 ** (Math.floor(low) + n));
  const share = (value) => (Math.log10(value) - low) / (high - low);
  const isInside = (tick) => share(tick) >= 0 && share(tick) <= 1;
  const ticksAt = (steps) => powers.flatMap((power) => steps.map((step) => step * power)).filter(isInside);
  const sparse = ticksAt([1]).filter((_, n, all) => n % Math.ceil(all.length / mostTicks) === 0);
  return {
    share,
    ticks:
      [
        [1, 2, 3, 5, 7],
        [1, 2, 5],
        [1, 3],
      ]
        .map(ticksAt)
        .find((ticks) => ticks.length <= mostTicks) ?? sparse,
  };
}

function rateScale(most) {
  const step = [0.005, 0.01, 0.02, 0.05, 0.1, 0.2].find((step) => most / step <= 5);
  const ticks = Array.from({ length: Math.floor(most / step + 1e-9) + 1 }, (_, n) => n * step);
  return { ticks, share: (rate) => (rate / most + 0.04) / 1.08 };
}

/** Names differ at their ends, so the middle is what a long one loses. */
function shortName({ plain_name: name }) {
  const letters = [...name.replace(/^[^? ]*\//, "")];
  if (letters.length > LONGEST_NAME) letters.splice(LONGEST_NAME - 10, letters.length - LONGEST_NAME + 1, "…");
  return letters.join("");
}

const ruler = document.createElement("canvas").getContext("2d");
const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

const around = ({ cx, cy }, reach) => ({ left: cx - reach, right: cx + reach, top: cy - reach, bottom: cy + reach });

/** Each name goes in the first free place by its dot. Where there is none, pointing at the dot shows it. */
function names(dots, room, lines) {
  ruler.font = `12px ${getComputedStyle(document.body).fontFamily}`;
  const taken = [...lines];
  return dots.map((dot) => {
    const name = shortName(dot.line);
    const length = ruler.measureText(name).width;
    const boxes = NAME_PLACES.map(([dx, dy]) => {
      const left = dot.cx + dx - (dx < 0 ? length : 0);
      return { left, right: left + length, top: dot.cy + dy - 6, bottom: dot.cy + dy + 6 };
    });
    // A name that comes as near to another dot could be read as that one's.
    const inTheWay = [...taken, ...dots.filter((other) => other !== dot).map((other) => around(other, 8))];
    const isInside = (box) =>
      box.left > room.left && box.right < room.right && box.top > room.top && box.bottom < room.bottom;
    const box = boxes.find((box) => isInside(box) && !inTheWay.some((other) => overlap(box, other)));
    if (!box) return null;
    taken.push(box);
    return make(`text.name.${dot.line.player.kind}`, { x: box.left, y: box.bottom - 2 }, name);
  });
}

/** A finger or the mouse picks the dots near it, the arrow keys pick each in turn, and `tell` names them. A click opens one. */
function pointable(svg, dots, tell) {
  const pick = (picked) => {
    for (const dot of dots) dot.circle.classList.toggle("picked", picked.includes(dot));
    tell(picked);
  };
  const near = (event) => {
    const { left, top } = svg.getBoundingClientRect();
    const away = (dot) => Math.hypot(left + dot.cx - event.clientX, top + dot.cy - event.clientY);
    return dots.filter((dot) => away(dot) <= REACH).sort((a, b) => away(a) - away(b));
  };
  let pointer;
  svg.onpointermove = svg.onpointerdown = (event) => {
    pointer = event.pointerType;
    if (near(event).length > 0) pick(near(event));
  };
  svg.onclick = (event) => {
    const [nearest] = near(event);
    if (!nearest || pointer !== "mouse") return;
    history.replaceState({ top: scrollY }, "");
    location.hash = modelLink(nearest.line);
  };
  const byX = [...dots].sort((a, b) => a.cx - b.cx);
  let at = -1;
  svg.onkeydown = (event) => {
    const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    at = Math.min(Math.max(at + step, 0), byX.length - 1);
    pick([byX[at]]);
  };
}

function drawPlot(axis, points, width, tell) {
  const [left, right, top, bottom] = [PLOT.left, width - PLOT.right, PLOT.top, PLOT.height - PLOT.bottom];
  const across = axis.isPrice
    ? logScale(
        points.map((point) => point.x),
        width / 75,
      )
    : rateScale(1);
  const up = rateScale(Math.max(...points.map((point) => point.row.success_interval[1])));
  const x = (value) => left + across.share(value) * (right - left);
  const y = (rate) => bottom - up.share(rate) * (bottom - top);

  const grid = [
    across.ticks.map((tick) => [
      make("line", { x1: x(tick), x2: x(tick), y1: top, y2: bottom }),
      make("text", { x: x(tick), y: bottom + 16, "text-anchor": "middle" }, axis.spell(tick)),
    ]),
    up.ticks.map((tick) => [
      make("line", { x1: left, x2: right, y1: y(tick), y2: y(tick) }),
      make("text", { x: left - 6, y: y(tick) + 4, "text-anchor": "end" }, wholePercent(tick)),
    ]),
    make("text", { x: (left + right) / 2, y: PLOT.height - 6, "text-anchor": "middle" }, axis.label),
  ];
  const front = axis.isPrice ? pareto(points) : [];
  const treads = front.map((point, n) => {
    const end = front[n + 1] ? x(front[n + 1].x) : right;
    return { left: x(point.x), right: end, top: y(point.y), bottom: y(point.y) };
  });
  const stairs = make("polyline.front", {
    points: treads.flatMap((tread) => [tread.left, tread.top, tread.right, tread.top]),
  });

  // Those that come first get the places for their names.
  const isBaseline = (point) => point.line.player.kind === "baseline";
  const inTurn = [...points].sort(
    (a, b) => front.includes(b) - front.includes(a) || isBaseline(a) - isBaseline(b) || b.y - a.y,
  );
  const dots = inTurn.map((point) => {
    const [cx, cy] = [x(point.x), y(point.y)];
    return {
      ...point,
      cx,
      cy,
      circle: make(point.line.player.sees_graph ? "circle.hollow" : "circle", { cx, cy, r: 5 }),
    };
  });
  const marks = dots.map(({ cx, cy, row, line, circle }) => {
    const [y1, y2] = row.success_interval.map(y);
    const [x1, x2] = axis.interval?.(row).map(x) ?? [cx, cx];
    const bars = [make("line", { x1: cx, x2: cx, y1, y2 }), make("line", { x1, x2, y1: cy, y2: cy })];
    return make(`g.dot.${line.player.kind}`, bars, circle);
  });

  const label = `${axis.title}. The left and right arrow keys name each dot.`;
  const frame = { viewBox: `0 0 ${width} ${PLOT.height}`, role: "img", tabindex: 0, "aria-label": label };
  const room = { left, right: width, top: 0, bottom: bottom + 2 };
  const svg = make("svg.chart.plot", frame, grid, stairs, marks.reverse(), names(dots, room, treads));
  pointable(svg, dots, tell);
  return svg;
}

function plot(axis, points, split) {
  const reading = make(
    "ul.reading.note",
    { role: "status" },
    make("li", "Touch or point at a dot for its name and figures."),
  );
  const describe = ({ line, x, y }) => [
    make("a", { href: modelLink(line) }, line.name),
    `: ${percent(y)} won, ${axis.label} ${axis.spell(x)}`,
  ];
  const tell = (dots) => reading.replaceChildren(...dots.map((dot) => make("li", describe(dot))));
  const frame = make("div.frame", { style: `min-height: ${PLOT.height}px` });
  const redraw = () => frame.clientWidth && frame.replaceChildren(drawPlot(axis, points, frame.clientWidth, tell));
  new ResizeObserver(() => requestAnimationFrame(redraw)).observe(frame);
  const caption = make("figcaption", make("h3", axis.title, " ", make("span.tag", split)), make("p", axis.reading));
  return make("figure", caption, frame, reading);
}

/** Of the ranked rows of one split. An empty plot is left out, and one with a single dot goes last. */
function plots(group, column) {
  const rows = group.lines.map((line) => ({ line, row: rowOf(line, column) })).filter(({ row }) => row && !row.partial);
  const pointsOn = (axis) =>
    rows.map(({ line, row }) => ({ line, row, x: axis.value(row), y: row.success_rate })).filter(({ x }) => x != null);
  return AXES.map((axis) => ({ axis, points: pointsOn(axis) }))
    .filter(({ points }) => points.length > 0)
    .sort((a, b) => (a.points.length === 1) - (b.points.length === 1))
    .map(({ axis, points }) => plot(axis, points, splitOf(group, column).name));
}
