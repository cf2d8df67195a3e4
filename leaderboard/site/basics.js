"use strict";
// What the views share. Text only ever enters the page as a text node.

const DATA = JSON.parse(document.getElementById("data").textContent);
const ENDINGS = {
  reached: "Won",
  step_limit: "Out of steps",
  loop: "Stopped in a loop",
  dead_end: "Dead end",
  no_answer: "No valid answer",
  gave_up: "Gave up",
  blocked: "Blocked by a filter",
  context_full: "Context full",
};

/** make("a.more", {href}, "text", child): an element, with classes, attributes and children. */
function make(name, ...parts) {
  const [tag, ...classes] = name.split(".");
  const isDrawn = ["svg", "g", "line", "polyline", "circle", "text", "title"].includes(tag);
  const element = document.createElementNS(`http://www.w3.org/${isDrawn ? "2000/svg" : "1999/xhtml"}`, tag);
  element.classList.add(...classes.filter(Boolean));
  for (const part of parts.flat(Infinity)) {
    if (part?.constructor === Object) {
      for (const [key, value] of Object.entries(part)) {
        if (typeof value === "function") element[key] = value;
        else element.setAttribute(key, value);
      }
    } else if (part != null && part !== false) element.append(part);
  }
  return element;
}

// Halves go to the even digit, as in the tables that Python writes.
const formats = [];
function rounded(value, digits) {
  const options = { minimumFractionDigits: digits, maximumFractionDigits: digits, roundingMode: "halfEven" };
  formats[digits] ??= new Intl.NumberFormat("en", options);
  return formats[digits].format(value);
}
const percent = (rate) => (rate == null ? "–" : `${rounded(100 * rate, rate === 1 ? 0 : 1)}%`);
const count = (value) => (value == null ? "unknown" : rounded(value, 0));
const fixed = (value) => (value == null ? "–" : rounded(value, 2));
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** Two significant digits at least: a game may cost a hundredth of a cent. */
function money(cost) {
  if (!cost) return cost == null ? "unknown" : "$0";
  return `$${rounded(cost, Math.min(20, Math.max(2, 1 - Math.floor(Math.log10(cost)))))}`;
}

const sum = (values) => values.reduce((total, value) => total + value, 0);
const isWon = (game) => game.outcome === "reached";

/** The items in lists, by their key. */
function grouped(items, keyOf) {
  const lists = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!lists.has(key)) lists.set(key, []);
    lists.get(key).push(item);
  }
  return lists;
}

const ending = (outcome) => make(`span.tag.${outcome === "reached" ? "good" : "bad"}`, ENDINGS[outcome]);
const race = ({ source, target }) => [make("bdi", source), make("span.muted", " → "), make("bdi", target)];
const route = (piece, pages) => pages.map((id, n) => [n > 0 && " → ", make("bdi", piece.titles[id])]);
const tagsOf = (line) =>
  [...line.tags, ...(line.partial ? ["partial"] : [])].map((tag) => [" ", make("span.tag", tag)]);

/** Pairs of a name and a value. One without a value is left out. */
function definitions(style, pairs) {
  const given = Object.entries(pairs).filter(([, value]) => value || value === 0);
  return make(
    `dl.${style}`,
    given.map(([name, value]) => make("div", make("dt", name), make("dd", value))),
  );
}

/** An address that names something which this leaderboard lacks. */
class NotFound extends Error {}

function found(thing, kind) {
  if (!thing) throw new NotFound(`This leaderboard has no such ${kind}.`);
  return thing;
}

const withKey = (items, key, value) => items.find((item) => item[key] === value);
const groupOf = (id) => found(withKey(DATA.groups, "id", id), "board");
const splitOf = (group, column) => found(withKey(group.splits, "column", column), "split");
const rowOf = (line, column) => withKey(line.rows, "column", column);
const rowsOn = (group, column) =>
  group.lines.map((line) => ({ line, row: rowOf(line, column) })).filter(({ row }) => row);
const limitNote = (group) => group.limit && make("p.note", group.limit);

/** A player's rows move between its ranked and its partial line, as games end or the limit changes. */
function lineOf(group, id = "", column = null) {
  const player = (id) => id.replace(/-partial$/, "");
  const its = group.lines.filter((line) => player(line.id) === player(id));
  const holding = its.filter((line) => rowOf(line, column));
  const lines = holding.length ? holding : its;
  return found(withKey(lines, "id", id) ?? lines[0], "player");
}
