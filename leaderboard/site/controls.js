// Tabs, sortable headings, charts and downloads.

const alphabet = new Intl.Collator("en", { numeric: true });

/** Unknown values go last either way. */
function ordering(value, direction) {
  return (first, second) => {
    const [a, b] = [value(first), value(second)];
    if (a == null || b == null) return (a == null) - (b == null);
    const order = typeof a === "string" ? alphabet.compare(a, b) : a - b;
    return direction === "ascending" ? order : -order;
  };
}

/** An order stands in the address as "steps-descending". */
function orderOf(text = "") {
  const [, key, direction] = text.match(/^(.+)-(ascending|descending)$/) ?? [];
  return { key, direction };
}

/** Marks the heading of the order, and has a click on any heading put a new order in the address. */
function showOrder(table, { key, direction }, onChange) {
  for (const heading of table.querySelectorAll("th[data-key]")) {
    const isSorted = heading.dataset.key === key;
    if (isSorted) heading.setAttribute("aria-sort", direction);
    else heading.removeAttribute("aria-sort");
    const flipped = direction === "ascending" ? "descending" : "ascending";
    heading.querySelector("button").onclick = () => {
      remember({ [table.id]: `${heading.dataset.key}-${isSorted ? flipped : heading.dataset.first}` });
      onChange();
    };
  }
}

function press(tabs, value) {
  for (const button of tabs.children) button.setAttribute("aria-pressed", button.value === value);
}

/** `choices` are pairs of a value and its name. The one that is chosen stands in the address under `key`. */
function tabs(key, choices, chosen, onChange) {
  const choose = (value) => {
    remember({ [key]: value });
    press(bar, value);
    onChange();
  };
  const buttons = choices.map(([value, name]) =>
    make("button", { id: `${key}-${value}`, value, onclick: () => choose(value) }, name),
  );
  const bar = make("div.tabs", { role: "group", "aria-label": key }, buttons);
  press(bar, choices.some(([value]) => value === chosen) ? chosen : choices[0][0]);
  return bar;
}

/** A chart is drawn anew for each width, so that its letters keep their size. */
function chartFrame(height, draw) {
  const frame = make("div.frame", { style: `height: ${height}px` });
  const redraw = () => frame.clientWidth && frame.replaceChildren(draw(frame.clientWidth));
  new ResizeObserver(redraw).observe(frame);
  return frame;
}

/** A spreadsheet must not take a title for a formula. */
function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  return `"${/^\s*[=+\-@]/.test(value) ? "'" : ""}${value.replaceAll('"', '""')}"`;
}

/** A button that saves, as CSV, the figures that a view has worked out. */
function download(name, label, recordsOf) {
  const onclick = () => {
    const records = recordsOf();
    const rows = [Object.keys(records[0] ?? {}), ...records.map(Object.values)];
    const text = rows.map((row) => `${row.map(csvCell).join(",")}\n`).join("");
    const file = new Blob([text], { type: "text/csv" });
    make("a", { href: URL.createObjectURL(file), download: `${name}.csv` }).click();
  };
  return make("button.more", { onclick }, label);
}
