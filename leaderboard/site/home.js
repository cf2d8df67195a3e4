// The first page. Python has written its tables; this shows the split and the orders that the address names.

const home = document.getElementById("home");
let writtenOrder, writtenLinks;

function readHome() {
  writtenOrder = new Map([...home.querySelectorAll("table")].map((table) => [table, [...table.tBodies[0].rows]]));
  writtenLinks = new Map([...home.querySelectorAll("a[href^='#']")].map((a) => [a, a.getAttribute("href")]));
}
readHome();

function chooseSplit(section, group, column) {
  const bar = section.querySelector(".tabs");
  press(bar, column);
  bar.onclick = (event) => {
    if (!event.target.value) return;
    remember({ [section.id]: event.target.value });
    setUpHome();
  };
  for (const part of section.querySelectorAll("[data-split]")) part.hidden = part.dataset.split !== column;
  for (const part of section.querySelectorAll("[data-score]"))
    part.classList.toggle("other", part.dataset.score !== column);
  section.querySelector(".figures")?.replaceChildren(...plots(group, column));
}

/** It always starts from the written order, so that ties don't depend on earlier clicks. */
function sortTable(table, order) {
  const column = [...table.tHead.rows[0].cells].findIndex((th) => !th.hidden && th.dataset.key === order.key);
  const value = (row) => {
    const text = row.cells[column].dataset.value;
    return column === 0 ? text : text === "" ? null : Number(text);
  };
  const rows = [...writtenOrder.get(table)];
  table.tBodies[0].append(...(column < 0 ? rows : rows.sort(ordering(value, order.direction))));
  showOrder(table, order, setUpHome);
}

function setUpHome() {
  const place = here();
  for (const group of DATA.groups) {
    const section = document.getElementById(`f${group.id}`);
    const asked = group.splits.find((split) => split.column === place[section.id]);
    chooseSplit(section, group, asked?.column ?? group.opening);
  }
  for (const table of writtenOrder.keys()) {
    const split = table.closest("section").querySelector(".tabs [aria-pressed=true]")?.value;
    sortTable(table, orderOf(place[table.id] ?? (split && `won.${split}-descending`)));
  }
  for (const [a, written] of writtenLinks) {
    a.href = link(Object.fromEntries(new URLSearchParams(written.slice(1))));
  }
}
