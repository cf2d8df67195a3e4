// The address after the # holds all that is needed to show a view again. Its parts are called a place.

const here = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

function address(place) {
  const given = Object.entries(place).filter(([, value]) => value != null && value !== "");
  return `#${new URLSearchParams(given)}`;
}

/** The first page keeps its splits and orders under the ids of its parts. Every link carries them along. */
function link(place) {
  const kept = Object.entries(here()).filter(([key]) => document.getElementById(key)?.hasAttribute("data-kept"));
  return address({ ...place, ...Object.fromEntries(kept) });
}

/** A change within a view, which Back does not undo. */
const remember = (changes) => history.replaceState(history.state, "", address({ ...here(), ...changes }));

const modelLink = (line, split) => link({ board: line.board, model: line.id, split });
const playerLink = (line, split) => make("a", { href: modelLink(line, split) }, make("bdi", line.name));
const taskLink = (board, split, task) => link({ board, split, task });

/** `more` is the state of the list that the game was opened from. */
function gameLink({ line, row, task, trial, seed }, more = {}) {
  const game = { board: line.board, model: line.id, split: row.column, task, trial: trial || null, seed: seed || null };
  return link({ ...game, ...more });
}

function crumbs(...parts) {
  const first = make("a", { href: link({}) }, "Leaderboard");
  const rest = parts.map((part) => [make("span", { "aria-hidden": "true" }, "/"), make("span", part)]);
  return make("nav.crumbs", { "aria-label": "Where you are" }, first, rest);
}

/** Links to the neighbours of an item in its list. Their ids let the focus stay on them from view to view. */
function onward(items, item, linkOf) {
  const at = items.indexOf(item);
  const [previous, next] = at < 0 ? [] : [items[at - 1], items[at + 1]];
  return make(
    "span.onward",
    previous && make("a", { id: "previous", href: linkOf(previous) }, "← Previous"),
    at >= 0 && make("span", `${count(at + 1)} of ${count(items.length)}`),
    next && make("a", { id: "next", href: linkOf(next) }, "Next →"),
  );
}
