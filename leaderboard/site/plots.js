// One plot of success, against an axis that the reader chooses.

const FRONT = "The line follows the best buys: no player in this plot wins more for less.";
const wholePercent = (rate) => `${Number((100 * rate).toFixed(1))}%`;

// A price has a log scale, and the Pareto front.
const AXES = {
  cost: { label: "cost per game", reading: FRONT, value: (row) => row.cost_per_game_usd, spell: money, isPrice: true },
  tokens: {
    label: "tokens per step",
    reading: FRONT,
    value: (row) => row.tokens_per_step,
    spell: count,
    isPrice: true,
  },
  loops: {
    label: "games with a loop",
    reading: "A game loops when it comes back to a page.",
    value: (row) => row.loop_rate,
    spell: wholePercent,
  },
  puzzles: {
    label: "puzzles solved",
    reading: "A puzzle is one move. Puzzles also tell apart players that seldom win.",
    value: (row) => row.puzzles?.solved,
    spell: wholePercent,
  },
  knowledge: {
    label: "knowledge of links (F1)",
    reading: "Models one above the other know the links about equally well, so a gap between them points to planning.",
    value: (row) => row.knowledge?.f1,
    interval: (row) => row.knowledge.f1_interval,
    spell: fixed,
  },
};

const PLOT = { height: 320, top: 10, right: 14, bottom: 42, left: 46 };
const REACH = 22; // pixels from a finger to the dots that it means
const LONGEST_NAME = 28;
// Where a name may stand, in pixels from its dot.
const NAME_PLACES = [0, -12, 12].flatMap((down) => [9, -9].map((across) => [across, down]));
const ROOM_FOR_FREE = 0.2; // the share of a log scale that is kept for the players that cost nothing

/** The points that no other beats for less, from the cheapest up. */
function pareto(points) {
  const beats = (a, b) => a.x <= b.x && a.y >= b.y && (a.x < b.x || a.y > b.y);
  return points.filter((point) => !points.some((other) => beats(other, point))).sort((a, b) => a.x - b.x);
}

/** A scale has its ticks, and `share`, which says how far along it a value lies. */
function logScale(values, mostTicks) {
  const paid = values.filter(Boolean);
  const start = paid.length < values.length ? ROOM_FOR_FREE : 0;
  const [low, high] = [Math.min(...paid) / 1.6, Math.max(...paid) * 1.9];
  const share = (value) => (value ? start + ((1 - start) * Math.log(value / low)) / Math.log(high / low) : 0.03);
  const least = Math.floor(Math.log10(low));
  const powers = Array.from({ length: Math.ceil(Math.log10(high)) - least }, (_, n) => 10 ** (least + n));
  const round = powers.flatMap((power) => [power, 2 * power, 5 * power]).filter((tick) => low <= tick && tick <= high);
  const ticks = round.filter((_, n) => n % Math.ceil(round.length / mostTicks) === 0);
  return { share, ticks: start ? [0, ...ticks] : ticks };
}

function rateScale(most) {
  const step = [0.005, 0.01, 0.02, 0.05, 0.1, 0.2].find((step) => most / step <= 5);
  const ticks = Array.from({ length: Math.floor(most / step + 1e-9) + 1 }, (_, n) => n * step);
  return { ticks, share: (rate) => (rate / most + 0.04) / 1.08 };
}

/** Names differ at their ends, so the middle is what a long one loses. */
function shortName(line) {
  const letters = [...line.short_name];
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
    location.hash = modelLink(nearest.line, nearest.row.column);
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
  const values = points.map((point) => point.x);
  const across = axis.isPrice ? logScale(values, Math.floor(width / 85)) : rateScale(1);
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
    const centre = { cx: x(point.x), cy: y(point.y) };
    return { ...point, ...centre, circle: make("circle", centre, { r: 5 }) };
  });
  const marks = dots.map(({ cx, cy, row, line, circle }) => {
    const [y1, y2] = row.success_interval.map(y);
    const [x1, x2] = axis.interval?.(row).map(x) ?? [cx, cx];
    const bars = [make("line", { x1: cx, x2: cx, y1, y2 }), make("line", { x1, x2, y1: cy, y2: cy })];
    return make(`g.dot.${line.player.kind}`, bars, circle);
  });

  const label = `Success against ${axis.label}. The left and right arrow keys name each dot.`;
  const frame = { viewBox: `0 0 ${width} ${PLOT.height}`, role: "img", tabindex: 0, "aria-label": label };
  const room = { left, right: width, top: 0, bottom: bottom + 2 };
  const svg = make("svg.chart.plot", frame, grid, stairs, marks.reverse(), names(dots, room, treads));
  pointable(svg, dots, tell);
  return svg;
}

function plot(axis, points, left) {
  const hint = make("li", "Touch or point at a dot for its name and figures.");
  const reading = make("ul.reading.note", { role: "status" }, hint);
  const describe = ({ line, row, x, y }) =>
    make("li", playerLink(line, row.column), `: ${percent(y)} won, ${axis.label} ${axis.spell(x)}`);
  const tell = (dots) => reading.replaceChildren(...dots.map(describe));
  const grey = points.some(({ line }) => line.player.kind === "baseline") && " Baselines are grey.";
  const unknown = left > 0 && ` It leaves out ${counted(left, "player")} for whom this figure is unknown.`;
  const frame = chartFrame(PLOT.height, (width) => drawPlot(axis, points, width, tell));
  return [frame, reading, make("p.note", axis.reading, grey, unknown)];
}

/** Of the ranked rows of one split. An axis is on offer if any of them is above zero on it. */
function showPlot(figure, group, column) {
  const rows = rowsOn(group, column).filter(({ row }) => row.rank);
  const keys = Object.keys(AXES).filter((key) => rows.some(({ row }) => AXES[key].value(row) > 0));
  figure.hidden = keys.length === 0;
  if (figure.hidden) return;
  const body = make("div");
  function draw() {
    const axis = AXES[keys.find((key) => key === here()[figure.id]) ?? keys[0]];
    const points = rows.map(({ line, row }) => ({ line, row, x: axis.value(row), y: row.success_rate }));
    const known = points.filter(({ x }) => x != null);
    body.replaceChildren(...plot(axis, known, points.length - known.length));
  }
  const choices = keys.map((key) => [key, key]);
  const axes = tabs(figure.id, choices, here()[figure.id], draw);
  axes.ariaLabel = "The axis";
  figure.replaceChildren(make("figcaption.filters", make("h3", "Success against"), axes), body);
  draw();
}
