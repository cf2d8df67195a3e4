// A list of games or tasks that can be filtered, searched, sorted and saved. It is described by:
//   noun, items   what it lists
//   columns       each with a key, a title and a value, and maybe a way to show it; text is set to the left
//   filters       by key in the address, the choices: each a value, a name and a test
//   key, record   an item's name in the address, and its row in the download

const SHOWN_AT_ONCE = 200;

/** What a list keeps in the address. A link to one of its items carries this along. */
const listState = ({ result, find, sort }) => ({ result, find, sort });

/** The shortest tasks come first, since a short game is the easiest to follow. */
const shortestFirst = (a, b) => a.shortest - b.shortest || alphabet.compare(a.task, b.task);

const baseLetters = new Intl.Collator("en", { sensitivity: "base" });
const PLAIN_LETTERS = [..."abcdefghijklmnopqrstuvwxyz", "ae", "oe", "ss"];

/** A text without capitals and accents, so that "bjorn" finds both Björn and Bjørn. */
function plain(text) {
  const bare = text
    .toLowerCase()
    .normalize("NFKD")
    .replace(/\p{Mark}/gu, "");
  const base = (letter) => PLAIN_LETTERS.find((other) => baseLetters.compare(letter, other) === 0) ?? letter;
  return bare.replace(/(?![a-z])\p{Script=Latin}/gu, base);
}

/** The items that a place asks for, in its order. Ties keep the list's own order. */
function selection(list, place) {
  const tests = Object.entries(list.filters).map(
    ([key, choices]) => choices.find(([value]) => value === place[key])?.[2],
  );
  const words = plain(place.find ?? "").split(/\s+/);
  const hasWords = (text) => words.every((word) => text.includes(word));
  const isFound = (item) => !place.find || hasWords(plain(`${item.task} ${item.source} ${item.target}`));
  const wanted = list.items.filter((item) => tests.every((test) => !test || test(item)) && isFound(item));
  const { key, direction } = orderOf(place.sort);
  const column = withKey(list.columns, "key", key);
  return column ? wanted.sort(ordering(column.value, direction)) : wanted;
}

function listRow(list, item, isCurrent) {
  const cells = list.columns.map(({ key, isText, value, show = value }) =>
    make(`td.${key}.${isText ? "text" : ""}`, show(item)),
  );
  const onclick = (event) => event.target.closest("a") || row.querySelector("a").click();
  const row = make("tr", { onclick }, isCurrent && { "aria-current": "true" }, cells);
  return row;
}

/** `at` in the address names the item that the reader has come back from. `controls` go before the filters. */
function listing(list, controls = []) {
  const headings = list.columns.map(({ key, title, isText }) => {
    const attributes = { scope: "col", "data-key": key, "data-first": isText ? "ascending" : "descending" };
    return make(`th.${key}.${isText ? "text" : ""}`, attributes, make("button", title));
  });
  const body = make("tbody");
  const table = make("table", { id: "sort" }, make("thead", make("tr", headings)), body);
  const status = make("span", { role: "status" });
  const more = make("button.more", { onclick: showMore }, "Show more");

  function fill() {
    const place = here();
    const wanted = selection(list, place);
    const current = wanted.findIndex((item) => list.key(item) === place.at);
    const shown = wanted.slice(0, Math.max(SHOWN_AT_ONCE, Number(place.shown) || 0, current + 1));
    body.replaceChildren(...shown.map((item, n) => listRow(list, item, n === current)));
    status.textContent = `${count(shown.length)} of ${counted(wanted.length, list.noun)}.`;
    more.hidden = shown.length === wanted.length;
    showOrder(table, orderOf(place.sort), fill);
  }
  function showMore() {
    const before = body.rows.length;
    remember({ shown: before + 4 * SHOWN_AT_ONCE });
    fill();
    body.rows[before].querySelector("a").focus();
  }
  function search(event) {
    remember({ find: event.target.value });
    fill();
  }

  fill();
  const filters = Object.entries(list.filters).map(
    ([key, choices]) => choices.length > 1 && tabs(key, [["", "all"], ...choices], here()[key], fill),
  );
  const box = { id: "find", type: "search", placeholder: "Find a page or a task", "aria-label": "Find" };
  const save = download(`${list.noun}s`, `Save these ${list.noun}s as CSV`, () =>
    selection(list, here()).map(list.record),
  );
  return [
    make("div.filters", controls, filters, make("input", box, { value: here().find ?? "", oninput: search })),
    make("div.table.games", table),
    make("p.note.actions", status, more, save),
  ];
}

/** The first column of a list. A click anywhere in a row follows its link. */
function taskColumn(linkOf, name = (item) => item.task) {
  const show = (item) => make("a", { href: linkOf(item) }, name(item));
  return { key: "task", title: "Task", isText: true, value: name, show };
}

/** A column of one field of the items. */
function fieldColumn(key, title, field, spell = count) {
  return { key, title, value: (item) => item[field], show: (item) => spell(item[field]) };
}

const RACE = { key: "race", title: "Race", isText: true, value: (item) => item.source, show: race };
const SHORTEST = fieldColumn("shortest", "Shortest", "shortest");
