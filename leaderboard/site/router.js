// Shows the view that the address names.

const home = document.getElementById("home");
const view = document.getElementById("view");
const SITE = document.title;
let visits = 0;

function setUpHome() {
  for (const table of home.querySelectorAll("table")) {
    sortable(table, (column, direction) => {
      const value = (row) => {
        const text = row.cells[column].dataset.value;
        return column === 0 ? text : text === "" ? null : Number(text);
      };
      table.tBodies[0].append(...[...table.tBodies[0].rows].sort(ordering(value, direction)));
    });
  }
  for (const plots of home.querySelectorAll(".plots")) {
    const tabs = plots.querySelector(".tabs");
    const splits = [...tabs.children].map((button) => button.value);
    const choose = (split) => {
      press(tabs, split);
      for (const figures of plots.querySelectorAll(".figures")) figures.hidden = figures.dataset.split !== split;
    };
    for (const button of tabs.children) button.onclick = () => (remember({ [plots.id]: button.value }), choose(button.value));
    choose(splits.find((split) => split === here()[plots.id]) ?? splits[0]);
  }
}

async function build(place) {
  try {
    const group = DATA.groups[place.board];
    const line = group?.lines?.[place.model];
    if (!line?.rows) throw new Error("This leaderboard has no such model.");
    return await (place.task == null ? modelView : gameView)(place, group, line);
  } catch (error) {
    return { title: "Not found", parts: [crumbs(), make("h1", "Not found"), make("p.lede", error.message)] };
  }
}

async function show() {
  const [place, visit] = [here(), ++visits];
  const built = place.model == null ? null : await build(place);
  if (visit !== visits) return; // the reader has moved on while this one loaded
  if (!built) setUpHome();
  view.replaceChildren(...(built?.parts ?? []));
  [home.hidden, view.hidden] = [Boolean(built), !built];
  document.title = built ? `${built.title} · ${SITE}` : SITE;
  scrollTo(0, history.state?.top ?? 0);
  built?.arrive?.();
}

// Views are built after the browser would restore the scroll position, so it is kept here.
history.scrollRestoration = "manual";
addEventListener("click", (event) => event.target.closest("a") && history.replaceState({ top: scrollY }, ""), true);
addEventListener("hashchange", show);
home.hidden = here().model != null;
show();
