// The first page. Python has written its tables; this shows the split and the orders that the address names.

const home = document.getElementById("home");
const EXAMPLE_STEPS = 4; // enough to look like a race, and few enough for a phone
let writtenOrder, writtenLinks;

function readHome() {
  const bodies = [...home.querySelectorAll("tbody")];
  writtenOrder = new Map(bodies.map((body) => [body, [...body.querySelectorAll("tr:not(.part)")]]));
  writtenLinks = new Map([...home.querySelectorAll("a[href^='#']")].map((a) => [a, a.getAttribute("href")]));
}
readHome();

/** One game that was won, by the best language model if any has won one. */
async function exampleRace(group) {
  const merit = ({ line: { player }, row }) =>
    (player.kind === "llm" ? 2 : player.sees_graph ? -2 : 0) + row.success_bounds[0];
  const winners = rowsOn(group, group.opening).filter(({ row }) => row.successes > 0);
  const [{ line, row }] = winners.sort(ordering(merit, "descending"));
  const wins = (await gamesOf(line, row)).filter(isWon).sort(shortestFirst);
  const [game] = wins.sort(ordering((game) => Math.abs(game.moves - EXAMPLE_STEPS), "ascending"));
  const piece = await load(game.piece);
  return [
    make("p.note", "One race, won by ", make("bdi", line.short_name), ` in ${counted(game.moves, "step")}`),
    make("p.route", route(piece, piece.games[game.index].path)),
    make(
      "p.actions",
      make("a", { href: gameLink(game) }, "Replay it"),
      make("a", { href: taskLink(group.id, row.column, game.task) }, "See where the others went"),
    ),
  ];
}

function showSplit(group) {
  const section = document.getElementById(`f${group.id}`);
  const column = withKey(group.splits, "column", here()[section.id])?.column ?? group.opening;
  const bar = section.querySelector(".tabs");
  press(bar, column);
  bar.onclick = (event) => {
    if (!event.target.value) return;
    remember({ [section.id]: event.target.value });
    setUpHome();
  };
  for (const part of section.querySelectorAll("[data-split]")) part.hidden = part.dataset.split !== column;
  showPlot(section.querySelector("figure"), group, column);
}

/** It always starts from the written order, so that ties don't depend on earlier clicks. */
function sortRows(body) {
  const table = body.parentElement;
  const order = orderOf(here()[table.id] ?? table.dataset.order);
  const column = [...table.rows[0].cells].findIndex((th) => order.key && th.dataset.key === order.key);
  const value = (row) => {
    const text = row.cells[column].dataset.value;
    return order.key === "model" ? text : text === "" ? null : Number(text);
  };
  const rows = [...writtenOrder.get(body)];
  body.append(...(column < 0 ? rows : rows.sort(ordering(value, order.direction))));
  // The column that gives the order is never hidden.
  for (const row of [table.rows[0], ...rows]) {
    [...row.cells].forEach((cell, n) => cell.classList.toggle("sorted", n === column));
  }
  showOrder(table, order, setUpHome);
}

function setUpHome() {
  DATA.groups.forEach(showSplit);
  for (const body of writtenOrder.keys()) sortRows(body);
  for (const [a, written] of writtenLinks) a.href = link(Object.fromEntries(new URLSearchParams(written.slice(1))));
  const example = document.getElementById("example");
  if (!example) return;
  // A board without a win, or without its replays, has no example.
  exampleRace(DATA.groups[0]).then(
    (parts) => example.firstChild || example.append(...parts),
    () => example.remove(),
  );
}
